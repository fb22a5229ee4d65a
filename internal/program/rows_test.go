package program

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/inmemory"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A rowJob reads JSON Lines, of which each string is one input, and writes them.
type rowJob struct {
	inputs            []string
	steps             []*model.Step
	splitSize, memory int64
}

// input is a source that run fills in with the splits of that input.
func input(index int32) *model.Source {
	return &model.Source{FirstSplit: index, Rows: &model.RowReading{AllColumns: true}}
}

func by(names ...string) (columns []*model.SortColumn) {
	for _, name := range names {
		name, reverse := strings.CutSuffix(name, ":r")
		columns = append(columns, &model.SortColumn{Name: name, Reverse: reverse})
	}
	return columns
}

// run returns the rows of all the parts, and the results of each stage.
func (j rowJob) run(t *testing.T) (rows []string, stages [][]inmemory.Output, err error) {
	spec := &model.Spec{Steps: j.steps, Memory: cmp.Or(j.memory, 8<<20), Writing: &model.Writing{Format: "jsonl"}}
	plan, files := &model.Plan{}, inmemory.Files{}
	var firsts []int32
	for i, content := range j.inputs {
		file := &model.File{Path: fmt.Sprintf("%d.jsonl", i), Size: int64(len(content))}
		files[file.Path] = content
		splits := testkit.Must(split.Splitter{
			Files: []*model.File{file}, Format: format.For(spec, input(0).Rows), Open: files.Opener, Size: cmp.Or(j.splitSize, 1<<30),
		}.Splits(math.MaxInt32))
		for _, s := range splits {
			for _, piece := range s.Pieces {
				piece.File = int32(i)
			}
		}
		firsts = append(firsts, int32(len(plan.Splits)))
		plan.Files, plan.Splits = append(plan.Files, file), append(plan.Splits, splits...)
	}
	firsts = append(firsts, int32(len(plan.Splits)))
	for _, step := range j.steps {
		step.WritesRows = true
		for _, source := range step.Sources {
			if i := source.FirstSplit; source.Step == 0 {
				source.FirstSplit, source.Splits = firsts[i], firsts[i+1]-firsts[i]
			}
		}
	}
	spec.Stages = model.LayOut(j.steps, len(plan.Splits), 100)
	program := func(*model.Step) child.Program { return commands{} }
	stages, err = inmemory.Job{Spec: spec, Plan: plan, Input: files, Program: program, Directory: t.TempDir()}.Run(t.Context())
	if err != nil {
		return nil, nil, err
	}
	for _, part := range stages[len(stages)-1] {
		rows = slices.AppendSeq(rows, strings.Lines(string(part.Data)))
	}
	return rows, stages, nil
}

// An item's key is null if it is negative.
type item struct{ key, n, serial int }

func (i item) keyText() string {
	if i.key < 0 {
		return "null"
	}
	return fmt.Sprint(i.key)
}

// String has a newline and the byte that a step's output escapes in the encoding of serial, now and then.
func (i item) String() string {
	return fmt.Sprintf(`{"k":%s,"n":%d,"serial":%d}`+"\n", i.keyText(), i.n, i.serial)
}

func randomItems(random *rand.Rand) (items []item, text string) {
	keys := 1 + random.IntN(12)
	for serial := range random.IntN(200) {
		items = append(items, item{random.IntN(keys+1) - 1, random.IntN(9) - 4, serial})
		text += items[serial].String()
	}
	return items, text
}

func TestGroupingAgreesWithAPlainProgram(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		items, text := randomItems(random)
		limit := 1 + random.IntN(4)
		groups := map[string][]item{}
		for _, i := range items {
			groups[i.keyText()] = append(groups[i.keyText()], i)
		}
		var sums, firsts, tops []string
		for key, group := range groups {
			sum := 0
			for _, i := range group {
				sum += i.n
			}
			sums = append(sums, fmt.Sprintf(`{"k":%s,"count":%d,"sum":%d}`+"\n", key, len(group), sum))
			firsts = append(firsts, group[0].String())
			slices.SortStableFunc(group, func(a, b item) int { return b.n - a.n })
			for _, i := range group[:min(limit, len(group))] {
				tops = append(tops, i.String())
			}
		}
		aggregates := []*model.Aggregate{
			{Name: "count", Function: model.Aggregate_FUNCTION_COUNT}, {Name: "sum", Function: model.Aggregate_FUNCTION_SUM, Column: "n"},
		}
		for _, c := range []struct {
			step *model.Step
			want []string
		}{
			{&model.Step{Grouping: &model.Grouping{Key: by("k"), Aggregates: aggregates}}, sums},
			{&model.Step{Grouping: &model.Grouping{Key: by("k"), First: true}}, firsts},
			{&model.Step{Grouping: &model.Grouping{Key: by("k"), ThenBy: by("n:r")}, Top: int64(limit)}, tops},
		} {
			c.step.Reducers = 1 + random.Int32N(3)
			c.step.Sources = []*model.Source{{Step: 1, Rows: input(0).Rows}}
			steps := []*model.Step{{Sources: []*model.Source{input(0)}}, c.step}
			got, _, err := rowJob{inputs: []string{text}, steps: steps, splitSize: 500 + random.Int64N(5000)}.run(t)
			testkit.Check(t, err)
			testkit.Equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(c.want)))
		}
	}
}

func TestATotalOrderOfRowsIsStableAndHasNullsLast(t *testing.T) {
	items, text := randomItems(rand.New(rand.NewPCG(3, 0)))
	slices.SortStableFunc(items, func(a, b item) int { return b.key - a.key })
	var want []string
	for _, i := range items {
		want = append(want, i.String())
	}
	step := &model.Step{Sources: []*model.Source{input(0)}, Grouping: &model.Grouping{Key: by("k:r")}, Reducers: 3, TotalOrder: true}
	got, _, err := rowJob{inputs: []string{text}, steps: []*model.Step{step}, splitSize: 300}.run(t)
	testkit.Check(t, err)
	testkit.Equal(t, got, want)
}

func joinStep(how model.Join_How, reducers int32) []*model.Step {
	return []*model.Step{{
		Sources: []*model.Source{input(0), input(1)}, Reducers: reducers,
		Grouping: &model.Grouping{Key: by("k"), Join: &model.Join{How: how, RightKey: by("id")}},
	}}
}

func TestAJoinAgreesWithNestedLoops(t *testing.T) {
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 1))
		left, leftText := randomItems(random)
		right, _ := randomItems(random)
		right = right[:len(right)/10]
		var rightText string
		for _, r := range right {
			rightText += fmt.Sprintf(`{"id":%s,"other":%d}`+"\n", r.keyText(), r.serial)
		}
		var matched, unmatched []string
		for _, l := range left {
			before := len(matched)
			for _, r := range right {
				if l.key == r.key && l.key >= 0 {
					matched = append(matched, strings.Replace(l.String(), "}", fmt.Sprintf(`,"other":%d}`, r.serial), 1))
				}
			}
			if len(matched) == before {
				unmatched = append(unmatched, l.String())
			}
		}
		for how, want := range map[model.Join_How][]string{
			model.Join_HOW_UNSPECIFIED: matched, model.Join_HOW_LEFT: slices.Concat(matched, unmatched), model.Join_HOW_ANTI: unmatched,
		} {
			got, _, err := rowJob{inputs: []string{leftText, rightText}, steps: joinStep(how, 1+int32(seed%3)), splitSize: 900}.run(t)
			testkit.Check(t, err)
			testkit.Equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
		}
	}
}

func TestOneKeyOfAJoinMayBeLargerThanMemory(t *testing.T) {
	const rows = 10_000
	padding := strings.Repeat("x", 1000)
	var right strings.Builder
	for i := range rows {
		fmt.Fprintf(&right, `{"id":1,"other":%d,"padding":"%s"}`+"\n", i, padding)
	}
	right.WriteString(`{"id":2,"other":-1}`)
	steps := joinStep(model.Join_HOW_UNSPECIFIED, 1)
	steps[0].Grouping.Join.Columns = []string{"n", "other"}
	left := `{"k":1,"n":0}` + "\n" + `{"k":1,"n":1}` + "\n" + `{"k":2,"n":2}`
	got, _, err := rowJob{inputs: []string{left, right.String()}, steps: steps, memory: 1 << 20}.run(t)
	testkit.Check(t, err)
	var want []string
	for i := range 2 * rows {
		want = append(want, fmt.Sprintf(`{"n":%d,"other":%d}`+"\n", i/rows, i%rows))
	}
	testkit.Equal(t, got, append(want, `{"n":2,"other":-1}`+"\n"))
}

func TestAJoinRefusesAColumnThatBothRowsHave(t *testing.T) {
	_, _, err := rowJob{inputs: []string{`{"k":1,"name":"a"}`, `{"id":1,"name":"b"}`}, steps: joinStep(model.Join_HOW_LEFT, 1)}.run(t)
	testkit.ErrorHas(t, err, `"name"`, "leave it out of one table")
}

func TestTopDropsMostRowsInTheMap(t *testing.T) {
	const rows = 150_000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, `{"n":%d}`+"\n", i*7919%rows)
	}
	step := &model.Step{Sources: []*model.Source{input(0)}, Grouping: &model.Grouping{ThenBy: by("n")}, Top: 2, Reducers: 1}
	got, stages, err := rowJob{inputs: []string{text.String()}, steps: []*model.Step{step}, memory: 64 << 20}.run(t)
	testkit.Check(t, err)
	testkit.Equal(t, got, []string{`{"n":0}` + "\n", `{"n":1}` + "\n"})
	if shuffled := stages[0][0].Result.Stats.RecordsOut; shuffled > 4 {
		t.Errorf("the map wrote %d rows", shuffled)
	}
}

func TestARequiredColumnNeedsOnlyOneRowToHaveIt(t *testing.T) {
	for _, reducers := range []int32{0, 1} {
		run := func(text string) error {
			source := input(0)
			source.Rows.Required = map[string]int32{"a": 0, "b.c": 1}
			step := &model.Step{Sources: []*model.Source{source}, RequiredColumns: []string{`"a"`, `"b.c"`}, Reducers: reducers}
			if reducers > 0 {
				step.Grouping = &model.Grouping{}
			}
			_, _, err := rowJob{inputs: []string{text}, steps: []*model.Step{step}, splitSize: 8}.run(t)
			return err
		}
		testkit.Check(t, run(`{"a":1}`+"\n"+`{"b":{"c":null}}`+"\n"))
		testkit.Check(t, run(""))
		testkit.ErrorHas(t, run(`{"a":1}`+"\n"+`{"b":{"d":1}}`+"\n"), `no row has the column "b.c"`, `one row has "a"`)
	}
}

func TestLearntColumnsReachTheMapAndTheReduce(t *testing.T) {
	steps := []*model.Step{
		{Sources: []*model.Source{input(0)}, Describing: &model.Describing{}, Reducers: 1},
		{Sources: []*model.Source{input(0)}, ColumnsFrom: 1, Grouping: &model.Grouping{Key: by("k")}, Reducers: 2, TotalOrder: true},
	}
	got, _, err := rowJob{inputs: []string{`{"k":2}` + "\n" + `{"late":true,"k":1}` + "\n"}, steps: steps, splitSize: 5}.run(t)
	testkit.Check(t, err)
	testkit.Equal(t, got, []string{`{"k":1,"late":true}` + "\n", `{"k":2,"late":null}` + "\n"})
}
