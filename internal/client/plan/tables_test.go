package plan

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// enterTables moves to a new directory whose sales/ and people.csv have some 4,000 bytes each.
func enterTables(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "sales/a.csv", "id,amount\n"+strings.Repeat("1,2\n", 1000))
	write(t, "people.csv", "id,age\n"+strings.Repeat("1,3\n", 1000))
}

func onSales(settings *model.Step, table TableFlags) Request {
	return request(Step{Settings: settings, Table: table, Inputs: paths("sales")})
}

var withPeople = TableFlags{Join: []string{"people.csv"}, On: "id"}

// piecesOf describes what one of a step's sources reads.
func piecesOf(p *Planned, source *model.Source) (pieces []string) {
	for _, split := range p.input.Splits[source.FirstSplit : source.FirstSplit+source.Splits] {
		for _, piece := range split.Pieces {
			pieces = append(pieces, fmt.Sprint(filepath.Base(p.input.Files[piece.File].Path), "@", piece.Offset, " ", piece.Sampled))
		}
	}
	return pieces
}

func TestAJoinedTableIsOneMoreInput(t *testing.T) {
	enterTables(t)
	r := onSales(nil, withPeople)
	r.SplitSize = 3000
	p := planned(t, r)
	testkit.Equal(t, p.Spec.InputFiles, 2)
	testkit.Equal(t, piecesOf(p, p.Spec.Steps[0].Sources[0]), []string{"a.csv@0 false", "a.csv@3000 false"})
	testkit.Equal(t, piecesOf(p, p.Spec.Steps[0].Sources[1]), []string{"people.csv@0 false", "people.csv@3000 false"})

	r.Excerpt = 128
	p = planned(t, r)
	testkit.Equal(t, piecesOf(p, p.Spec.Steps[0].Sources[0]), []string{"a.csv@0 true", "a.csv@2005 true"})
	testkit.Equal(t, piecesOf(p, p.Spec.Steps[0].Sources[1]), []string{"people.csv@0 false", "people.csv@3000 false"})
}

func TestOnlyRowsGetTheColumnsOfDirectories(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "top=1/year=2024/plain/day=3/a=b.csv", "k\n1\n")
	for input, want := range map[string]string{
		"top=1": "year=2024 day=3", "top=1/*/plain/**/*.csv": "year=2024 day=3", "top=1/year=2024/*": "day=3",
		"top=1/year=2024/plain/day=3/a=b.csv": "",
	} {
		p := planned(t, request(Step{Inputs: paths(input), Table: TableFlags{Columns: "k"}}))
		testkit.Equal(t, strings.Join(p.input.Files[0].Partitions, " "), want)
	}
	testkit.Equal(t, len(planned(t, request(Step{Inputs: paths("top=1")})).input.Files[0].Partitions), 0)
}

func TestOutputFormat(t *testing.T) {
	enter(t)
	write(t, "a.json", `[{"k":1}]`)
	write(t, "empty.tsv", "")
	k := TableFlags{Columns: "k"}
	for want, r := range map[string]Request{
		"jsonl .jsonl":     request(Step{Inputs: paths("empty.tsv", "a.json"), Table: k}),
		"tsv .tsv":         request(Step{Table: TableFlags{OutputColumns: "k"}}),
		"tsv .tsv.gz":      with(Request{Writing: &model.Writing{Compression: "gzip"}}, Step{Inputs: paths("empty.tsv"), Table: k}),
		"parquet .parquet": with(Request{Writing: &model.Writing{Format: "parquet", Compression: "gzip"}}, Step{Inputs: paths("a.json"), Table: k}),
		" ":                request(Step{Inputs: paths("a.json"), Table: k, Settings: &model.Step{Mapper: "cat"}}),
	} {
		w := planned(t, r).Spec.Writing
		testkit.Equal(t, w.Format+" "+w.Suffix, want)
	}
}

func TestColumnsAreLearntIfTheyDoNotFitTheSpec(t *testing.T) {
	t.Chdir(t.TempDir())
	var names []string
	for i := range 3000 {
		names = append(names, fmt.Sprintf("a column with a rather long name %d", i))
	}
	write(t, "sales/a.csv", strings.Join(names, ",")+"\n")
	sorted := planned(t, onSales(&model.Step{Key: names[7]}, TableFlags{}))
	testkit.Equal(t, sorted.Spec.StepNames, []string{"learn columns", "sort"})
	counted := planned(t, onSales(&model.Step{Key: names[7], Aggregate: "count"}, TableFlags{}))
	testkit.Equal(t, counted.Columns.Read[0].Known, format.ColumnTypes)
	testkit.Equal(t, counted.Columns.Read[0].Used, names[7:8])
}

func TestColumnsAreLearntIfFilesAreMany(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range maxInspected {
		write(t, fmt.Sprintf("sales/%04d.csv", i), "k\n")
	}
	write(t, "sales/empty.csv", "")
	r := onSales(&model.Step{Key: "late"}, TableFlags{})
	refused(t, r, `"late", which the input does not have`)
	write(t, "sales/last.csv", "k,late\n")
	testkit.Equal(t, planned(t, r).Spec.StepNames, []string{"learn columns", "sort"})
}

func TestWhatAStageOnRowsDependsOn(t *testing.T) {
	enterTables(t)
	sum := &model.Step{Key: "id", Aggregate: "sum(amount)"}
	reduce := &model.Step{Key: "id", Reducer: "cat"}
	format := func(name string) func(*Request) {
		return func(r *Request) { r.Writing = &model.Writing{Format: name} }
	}
	for _, c := range []struct {
		settings      *model.Step
		table         TableFlags
		change        func(*Request)
		changed, kept string
	}{
		{sum, TableFlags{}, format("jsonl"), "--format", "map"},
		{sum, TableFlags{}, format("parquet"), "--format, the steps", "map"},
		{sum, withPeople, format("tsv"), "--format", "map reduce map2"},
		{sum, TableFlags{}, func(r *Request) { r.Steps[0].Settings = &model.Step{Key: "id", Aggregate: "max(amount)"} }, "--aggregate", ""},
		{sum, TableFlags{}, func(r *Request) { r.Steps[0].Table.Types = "amount=int" }, "--types", ""},
		{sum, TableFlags{}, func(r *Request) { r.Reading = &model.Reading{DecimalComma: true} }, "--decimal-comma", ""},
		{reduce, withPeople, func(r *Request) { r.Steps[0].Settings = &model.Step{Key: "id", Reducer: "tac"} }, "--reducer of step 2", "map reduce map2"},
		{reduce, TableFlags{OutputColumns: "a"}, func(r *Request) { r.Steps[0].Table.OutputColumns = "a,b" }, "--output-columns", "map"},
		{nil, withPeople, func(r *Request) { r.Steps[0].Table.How = "left" }, "--how", ""},
		{nil, withPeople, func(r *Request) { r.Steps[0].Table.On = "amount=id" }, "--on", ""},
		{nil, TableFlags{Columns: "id"}, func(r *Request) { r.Steps[0].Table.Columns = "amount" }, "the columns that are read", ""},
	} {
		r := onSales(c.settings, c.table)
		was := planned(t, r)
		c.change(&r)
		diff := revised(was, planned(t, r), Keep{})
		testkit.Equal(t, []string{strings.Join(diff.Changed, ", "), kept(diff)}, []string{c.changed, c.kept})
	}
}
