package graph

import (
	"fmt"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// The tests of package chain cover all that flags can ask for. These are of graphs that are no chain.

var csv = format.TableInfo{Name: "csv", Suffixes: []string{".csv"}, Needs: format.ColumnNames}

func table(names ...string) *Input {
	found := &format.Inspection{Schema: model.SchemaOf(names...), Known: format.ColumnNames}
	return &Input{Name: "table", Rows: true, Files: []File{{Path: "table", Inspection: found}}}
}

func TestAResultMayHaveSeveralReaders(t *testing.T) {
	b := &Builder{}
	in := table("k", "v", "unused")
	k, v := Name{Text: "k"}, Name{Text: "v"}
	rows := b.Copy(testkit.Must(b.Select(Read(in), []Name{k, v})))
	b.Copy(rows) // Nothing reads this one.
	sum := Aggregate{Function: model.Aggregate_FUNCTION_SUM, Of: v}
	totals := testkit.Must(b.Group(rows, Grouping{Key: []SortKey{{Name: Name{Text: "K"}}}, Aggregates: []Aggregate{sum}}))
	g := testkit.Must(b.Write(Output{Result: testkit.Must(b.Join(rows, totals, Join{On: []Pair{{k, k}}})), Format: csv}))
	g.SetSplits(in, 3, 2)

	var got []string
	for _, s := range g.Steps {
		for _, source := range s.Sources {
			got = append(got, fmt.Sprint(s.Name, " ", source.Step, source.FirstSplit, source.Splits, source.Rows.Columns))
		}
	}
	testkit.Equal(t, got, []string{"copy 0 3 2 [k v]", "aggregate 1 0 0 [k v]", "join 1 0 0 [k v]", "join 2 0 0 [k sum_v]"})
	testkit.Equal(t, g.Writing.Columns.Names(), []string{"k", "v", "sum_v"})
	testkit.Equal(t, g.Used(in), []string{"k", "v"})
}

func TestAResultThatIsPublishedAndReadIsComputedOnce(t *testing.T) {
	b := &Builder{}
	key := []SortKey{{Name: Name{Text: "k"}}}
	firsts := testkit.Must(b.Group(Read(table("k", "v")), Grouping{Key: key, First: true}))
	top := testkit.Must(b.Group(firsts, Grouping{ThenBy: key, Top: 1}))
	g := testkit.Must(b.Write(
		Output{Name: "plain", Result: firsts, Format: csv},
		Output{Name: "packed", Result: firsts, Format: csv, Writing: &model.Writing{Compression: "gzip"}},
		Output{Result: top, Format: csv},
	))
	var got []string
	for _, s := range g.Steps {
		got = append(got, fmt.Sprintf("%s %d %v %s%s", s.Name, s.Sources[0].Step, s.Output != nil, s.Output.GetName(), s.Output.GetWriting().GetSuffix()))
	}
	testkit.Equal(t, got, []string{"first 0 false ", "top 1 true ", "write 1 true plain.csv", "write 1 true packed.csv.gz"})
	testkit.Equal(t, g.Writing.Suffix, ".csv")
}

func TestNamesOfResultsStayInTheOutputAndInSight(t *testing.T) {
	for _, names := range [][]string{{".."}, {"a/b"}, {"_x"}, {".x"}, {"k=v"}, {"part-00000"}, {"a", "A"}, {"", ""}} {
		var outputs []Output
		for _, name := range names {
			outputs = append(outputs, Output{Name: name, Result: Read(table("k")), Format: csv})
		}
		if _, err := new(Builder).Write(outputs...); err == nil {
			t.Errorf("results may be named %q", names)
		}
	}
}

func TestOperationsLeaveTheirArgumentsAlone(t *testing.T) {
	b := &Builder{}
	rows := Read(table("k", "v"))
	testkit.Must(b.Select(rows, []Name{{Text: "K"}}))
	testkit.Must(Cast(rows, []*model.Column{{Name: "v", Type: &model.Type{Kind: model.Type_KIND_DATE}}}))
	testkit.Equal(t, rows.Schema().String(), model.SchemaOf("k", "v").String())
}

func TestUninspectedFilesMayHaveOtherColumns(t *testing.T) {
	in := table("k")
	testkit.Equal(t, Read(in).Lacks("late"), true)
	in.Uninspected = true
	testkit.Equal(t, Read(in).Lacks("late"), false)
}
