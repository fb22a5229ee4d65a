package dataset

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// tables are what inspecting the input of each name finds.
var tables = map[string]*format.Inspection{
	"sales":  typed("region=text,amount=int32,customer=int"),
	"people": typed("id=int,name=text,region=text"),
	"log":    {Schema: model.SchemaOf("user", "url")},
}

func typed(list string) *format.Inspection {
	return &format.Inspection{Schema: &model.Schema{Columns: testkit.Must(types.Parse(list))}, Known: format.ColumnTypes}
}

// jobOf reads nodes with | between them, such as "join <0,1 on=k". A node reads the one before it unless it says, and
// is at the line of its number. A word such as >name makes it a result, as the last always is.
func jobOf(text string) *model.PythonJob {
	job := &model.PythonJob{}
	for i, words := range strings.Split(text, "|") {
		op, rest, _ := strings.Cut(strings.TrimSpace(words), " ")
		n := &model.PythonNode{Op: model.PythonNode_Op(model.PythonNode_Op_value["OP_"+strings.ToUpper(op)]), Position: fmt.Sprint("job.py:", i)}
		if n.Op > opFiles {
			n.Reads = []int32{int32(i - 1)}
		}
		result := &model.PythonResult{Node: int32(i)}
		for word := range strings.FieldsSeq(rest) {
			setArgument(n, result, word)
		}
		job.Nodes = append(job.Nodes, n)
		if result.Name != "" || i == strings.Count(text, "|") {
			job.Results = append(job.Results, result)
		}
	}
	return job
}

func setArgument(n *model.PythonNode, result *model.PythonResult, word string) {
	name, value, isPair := strings.Cut(word, "=")
	switch {
	case word[0] == '<':
		n.Reads = nil
		for read := range strings.SplitSeq(word[1:], ",") {
			n.Reads = append(n.Reads, int32(testkit.Must(strconv.Atoi(read))))
		}
	case word[0] == '>':
		result.Name = word[1:]
	case name == "format":
		result.Format = value
	case name == "partition_by":
		result.PartitionBy = []string{value}
	case name == "types":
		column, typ, _ := strings.Cut(value, "=")
		result.Types = append(result.Types, &model.PythonPair{Name: column, Value: typ})
	case name == "needs":
		n.Needs = value
	case name == "on":
		n.On = []string{value}
	case name == "then_by":
		n.ThenBy = []string{value}
	case name == "n" && n.Op == opTop:
		n.Top = int64(testkit.Must(strconv.Atoi(value)))
	case isPair:
		n.Pairs = append(n.Pairs, &model.PythonPair{Name: name, Value: value})
	case strings.HasSuffix(word, "()"):
		n.Function = strings.TrimSuffix(word, "()")
	case n.Op <= opFiles || n.Op == opWithSource || n.Op == opKey:
		n.Name = word
	default:
		n.Columns, n.DropsKey = append(n.Columns, word), word == "hidden"
	}
}

func build(text string) (*Built, error) { return buildWith(&graph.Builder{InputBytes: 1 << 30}, text) }

func buildWith(b *graph.Builder, text string) (*Built, error) {
	job, err := Parse(jobOf(text))
	if err != nil {
		return nil, err
	}
	for _, in := range job.Inputs {
		if in.Rows {
			in.Files = []graph.File{{Path: in.Parameter, Inspection: tables[in.Parameter]}}
		}
	}
	built, err := job.Build(b, Options{
		Settings: &model.Step{Builtin: "python", Python: &model.PythonStep{}}, Output: graph.Output{Format: format.TableNamed(AnyRows).Info()},
	})
	if err == nil {
		for _, in := range job.Inputs {
			built.SetSplits(in.Input, 0, 1)
		}
	}
	return built, err
}

// show lists the steps, with | between them: what each reads, its stages, and what it writes.
func show(b *Built) string {
	var steps []*model.Step
	for _, step := range b.Steps {
		steps = append(steps, step.Step)
	}
	stages := model.LayOut(steps, 1, 1)
	b.NameStages(stages)
	var shown []string
	for i, step := range steps {
		var words []string
		for _, source := range step.Sources {
			words = append(words, showSource(source))
		}
		for _, stage := range stages {
			if int(stage.Step) != i || !stage.Kind.RunsCode() {
				continue
			}
			shaping := map[model.Stage_Kind]*model.RowReading{model.Stage_KIND_MAP: step.MapOutput, model.Stage_KIND_REDUCE: step.ReduceOutput}
			words = append(words, stage.Name+showReading(shaping[stage.Kind]))
			if stage.WritesParts {
				words = append(words, ">"+step.Output.GetName())
			}
		}
		shown = append(shown, strings.Join(words, " "))
	}
	return strings.ReplaceAll(strings.Join(shown, " | "), "\x00", "_")
}

func showSource(source *model.Source) string {
	text := fmt.Sprint("<", source.Step)
	if source.Result > 0 {
		text += fmt.Sprint(".", source.Result)
	}
	if source.FilePaths {
		text += "files"
	}
	return text + showReading(source.Rows)
}

func showReading(r *model.RowReading) string {
	if r == nil {
		return ""
	}
	words := r.Columns
	if r.AllColumns {
		words = []string{"*"}
	}
	text := strings.Join(words, ",")
	for _, cast := range r.Types {
		text += ";" + cast.Name + "=" + types.String(cast.Type)
	}
	if r.SourceColumn != "" {
		text += ";+" + r.SourceColumn
	}
	return "[" + text + "]" + showReading(r.Then)
}

func TestSteps(t *testing.T) {
	for _, c := range [][2]string{
		// Functions fuse with each other, and with the grouping after them.
		{"lines in | map f() | filter g() | flat_map lambda()", "f+g+flat_map >"},
		{"rows log | map f() | aggregate k n=count", "<0[*] f aggregate >"},
		{"rows log | filter f() | key hidden g() | distinct hidden", "<0[*] f+g distinct >"},
		{"rows log | map f() | reduce k r() | map g()", "<0[*] f r+g >"},
		{"rows log | reduce user r()", "<0[*] r-map r >"},
		{"rows log | map f() | sort k", "<0[*] sort-sample f sort >"},
		{"rows log | distinct url | map f()", "<0[*] distinct-map distinct | <1[*] f >"},
		// A GPU or a label cuts, except where files would have to cross. Memory and cores do not.
		{"rows log | map f() | map m() needs=memory=1GiB | map g() needs=cores=2", "<0[*] f+m+g >"},
		{"rows log | map f() | map m() needs=gpu=1 | map f()", "<0[*] f | <1[*] m | <2[*] f.2 >"},
		{"rows log | map m() needs=gpu=1 | sort k", "<0[*] m | <1[*] sort-sample sort-map sort >"},
		{"rows log | reduce user r() needs=ssd | map g()", "<0[*] r-map r | <1[*] g >"},
		{"files in | filter f() | map m() needs=gpu=1", "<0files f+m >"},
		// What is used twice is computed once.
		{"rows log | split f() | branch >a | branch <1 | map g() >b", "<0[*] f+g | <1[*] write >a | <1.1[*] write.2 >b"},
		{"rows log | split f() | branch | distinct url", "<0[*] f distinct >"},
		{"rows log | map f() >all | aggregate n=count >n", "<0[*] f | <1[] aggregate-map aggregate >n | <1[*] write >all"},
		{"rows log | map f() | union <1,1", "<0[*] f | <1[*] <1[*] write >"},
		{"rows log | map f() | select a | select <1 b | join <2,3 on=a=b", "<0[*] f | <1[a] <1[b] join-map join >"},
		// Columns reach the reader.
		{"rows sales | select amount | cast amount=float | map f()", "<0[amount;amount=float] f >"},
		{"rows log | aggregate user n=count s=sum(size)", "<0[user,size] aggregate-map aggregate >"},
		{"rows log | rows sales | union <0,1 | aggregate region n=count", "<0[region] <0[region] aggregate-map aggregate >"},
		{"rows log | distinct url | select user", "<0[url,user] distinct-map distinct[user] >"},
		{"rows sales | rows people | join <0,1 on=customer=id | select name amount", "<0[customer,amount] <0[id,name] join-map join[name,amount] >"},
		{"rows log | with_source at | select at url", "<0[at,url;+at] write >"},
		{"rows sales | cast amount=float | cast amount=text | select amount", "<0[region,amount,customer;amount=float][amount;amount=text] write >"},
		// After a function they cost no pass.
		{"rows log | map f() | select a format=csv", "<0[*] f[a] >"},
		{"rows log | map f() | cast a=int | aggregate k s=sum(a)", "<0[*] f[k,a;a=int] aggregate >"},
		{"rows log | reduce user r() types=a=date", "<0[*] r-map r[*;a=date] >"},
		// Only a table that must know its columns costs more.
		{"rows log | map f() format=parquet", "<0[*] f | <1[*] learn-columns-map learn-columns | <1[*] write >"},
		{"rows log | map f() partition_by=k", "<0[*] f | <1[*] partition-map partition >"},
		{"lines in | distinct", "<0[_item] distinct-map distinct >"},
		{"lines in | with_source at", "<0[line,at;+at] write >"},
		// Input order is restored only for a later distinct.
		{"rows log | distinct url | filter f() | distinct user",
			"<0[*] distinct-map distinct | <1[*] reorder-sample reorder-map reorder | <2[*] f distinct.2 >"},
		{"rows log | distinct url | aggregate user n=count | distinct n",
			"<0[url,user] distinct-map distinct | <1[user] aggregate-map aggregate | <2[user,n] distinct-map.2 distinct.2 >"},
		// A total order samples one source, and the plan has a sample of one input.
		{"lines a | sort >a | lines b | sort >b",
			"<0[_item] sort-sample sort-map sort >a | <0[_item] copy | <2[_item] sort-sample.2 sort-map.2 sort.2 >b"},
	} {
		built, err := build(c[0])
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
		} else if got := show(built); got != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestAStageNeedsTheMemoryOfAllItsFunctionsAndTheCoresOfOne(t *testing.T) {
	built := testkit.Must(build("rows log | map f() needs=memory=1GiB,cores=2 | map g() | map h() needs=memory=2GiB,cores=3"))
	testkit.Equal(t, built.NeedsOf(&model.Stage{Kind: model.Stage_KIND_MAP}).Text(), "memory=3GiB,cores=3")
}

func TestMistakes(t *testing.T) {
	for _, c := range [][2]string{
		{"rows sales | select regoin", `job.py:1: select() names the column "regoin", which the input sales does not have: it has "region"`},
		{"rows sales | distinct region | select x", `job.py:2: select() names the column "x"`},
		{"rows sales | rows people | join <0,1 on=customer=id", `job.py:2: both the input sales and the input people have "region": add to on=`},
		{"rows sales | top region n=1 then_by=x:nr", `job.py:1: then_by= names the column "x"`},
		{"rows sales | aggregate region n=median(amount)", `job.py:1: aggregate(n="median(amount)"): use "count"`},
		{"rows sales | aggregate region n=count then_by=amount", `job.py:1: then_by= cannot change a count`},
		{"rows sales | cast amount=money", `job.py:1: cast(): the column "amount": "money" is not a type`},
		{"rows log | map f() | select a | sort b", `job.py:3: sort() names the column "b", which is not among those that are read`},
		{"rows sales partition_by=day", `job.py:0: output(partition_by=) names the column "day"`},
		{"rows sales format=xml", `output(format="xml") is unknown`},
		{"rows sales | with_source Region", `job.py:1: the input sales has a column "Region" already`},
		{"rows log | filter f() | with_source at", `job.py:2: with_source() must come before any function`},
		{"lines in | filter f() | distinct url", `job.py:2: distinct() names columns, and its items are strings`},
		{"lines in format=csv", `these items are strings`},
		{"files in | sort", `job.py:1: sort() cannot take files`},
		{"files in | lines more | union <0,1 | map f()", `job.py:2: union() cannot mix files`},
		{"files in", `a result cannot be files`},
		{"rows log | map f() needs=gpu=x", `job.py:1: needs="gpu=x"`},
		{"rows log | map f() needs=memory", `job.py:1: needs="memory"`},
		{"rows log | map <1", errMalformed.Error()},
		{"rows log" + doublings(10), "job.py:10: a union may have up to 1000 members"},
	} {
		_, err := build(c[0])
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "--") {
			t.Errorf("%s:\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func doublings(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf(" | union <%d,%d", i, i)
	}
	return text
}

func TestColumnsRememberTheirTypesThroughFunctions(t *testing.T) {
	built := testkit.Must(build("rows sales | select amount region | cast region=bytes | map f() | distinct k | map g() format=parquet"))
	var former []string
	for _, step := range built.Steps {
		for _, c := range step.Describing.GetFormer().GetColumns() {
			former = append(former, c.Name+"="+types.String(c.Type))
		}
	}
	if got, want := strings.Join(former, ","), "amount=int32,region=bytes"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnIncrementalJobKeepsFunctionsOutOfMapsThatSeldomLast(t *testing.T) {
	for _, c := range [][2]string{
		{"rows log | map f() | sort k", "<0[*] f | <1[*] sort-sample sort-map sort >"},
		{"rows log | map f() | distinct url", "<0[*] f distinct >"},
		{"rows log | map f() | distinct url | distinct user",
			"<0[*] f | <1[*] distinct-map distinct | <2[*] reorder-sample reorder-map reorder | <3[*] distinct-map.2 distinct.2 >"},
	} {
		if got := show(testkit.Must(buildWith(&graph.Builder{InputBytes: 1 << 30, Incremental: true}, c[0]))); got != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}
