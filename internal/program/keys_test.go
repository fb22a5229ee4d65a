package program

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
)

func TestAFieldThatNoLineHasFailsTheJob(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, c := range []struct {
		step        *model.Step
		input, want string
	}{
		{&model.Step{Key: "2", Aggregate: "first"}, "a,x\nb,y\n", `no line has field 2, which --key names`},
		{&model.Step{Key: "2", Aggregate: "count"}, "a,x\nb,y\n", `one line is "a,x"`},
		{&model.Step{Key: "2"}, long, `one line is "` + long[:60] + `"…`},
		{&model.Step{Key: "4,2,3"}, "a\nb\tc\nd\n", `no line has field 3, which --key names`},
		{&model.Step{Key: "2r", TotalOrder: true, Reducers: 3}, "a x\nb y\n", `no line has field 2`},
		{&model.Step{ThenBy: "2"}, "a x\nb y\n", `no line has field 2, which --then-by names`},
		{&model.Step{Key: "2", Mapper: "cut -f1"}, "a\tx\n", `no line has field 2`},
		{&model.Step{Key: "2n"}, "a,1\n", `the line "a,1" has no field 2`},
		{&model.Step{Key: "2", Aggregate: "sum"}, "a,x,1\n", `the line "a,x,1" has no field 2`},
		{&model.Step{Aggregate: "max"}, "a 1\n", `the line "a 1" has no number after its key`},
	} {
		for _, splitSize := range []int64{0, 2} {
			_, _, err := run(t, programtest.Config{Step: c.step, SplitSize: splitSize}, c.input)
			p, _ := errors.AsType[*model.Problem](err)
			if p.GetClass() != model.Problem_CLASS_PERMANENT || !strings.Contains(p.Message, c.want) ||
				!strings.Contains(p.Message, "fields are separated by tabs") {
				t.Errorf("%v: got %v", c.step, err)
			}
		}
	}
}

func TestSomeLinesMayLackAField(t *testing.T) {
	for name, c := range map[string]struct {
		step        *model.Step
		input, want string
	}{
		"one line has it":      {&model.Step{Key: "2", Aggregate: "count"}, "a\nb\tx\nc\n", "\t2\nx\t1\n"},
		"it is empty":          {&model.Step{Key: "2"}, "a\nb\t\n", "a\nb\t\n"},
		"no input":             {&model.Step{Key: "2"}, "", ""},
		"no map output":        {&model.Step{Key: "2", Mapper: "true"}, "a\n", ""},
		"blank lines in a sum": {&model.Step{Key: "2", Aggregate: "sum"}, "\n\n", ""},
		"a combiner drops it":  {&model.Step{Key: "2", Combiner: "grep -v x"}, "a\nb\tx\n", "a\n"},
	} {
		for _, splitSize := range []int64{0, 2} {
			parts, _, err := run(t, programtest.Config{Step: c.step, SplitSize: splitSize}, c.input)
			if err != nil || !slices.Equal(parts, []string{c.want}) {
				t.Errorf("%s: got %q, %v; want %q", name, parts, err, c.want)
			}
		}
	}
}

func sortedLines(parts ...string) []string {
	return slices.Sorted(strings.Lines(strings.Join(parts, "")))
}

func TestAReducerGetsAllTheLinesThatStartWithAWord(t *testing.T) {
	const (
		sumInTable = `awk '{n[$1] += $2} END {for (k in n) print k, n[k]}'`
		sumInOrder = `awk 'NR > 1 && $1 != k {print k, n; n = 0} {k = $1; n += $2} END {if (NR) print k, n}'`
	)
	for name, c := range map[string]struct {
		step    *model.Step
		indents []string
	}{
		"by hash":                    {&model.Step{Reducer: sumInOrder, Reducers: 2}, []string{""}},
		"indented":                   {&model.Step{Reducer: sumInTable, Reducers: 7}, []string{"", " ", "   "}},
		"with a combiner":            {&model.Step{Combiner: sumInTable, Reducer: sumInOrder, Reducers: 5}, []string{""}},
		"with --then-by":             {&model.Step{Reducer: sumInOrder, ThenBy: "0r", Reducers: 5}, []string{""}},
		"in total order":             {&model.Step{Reducer: sumInOrder, TotalOrder: true, Reducers: 9}, []string{""}},
		"in total order, indented":   {&model.Step{Reducer: sumInOrder, TotalOrder: true, Reducers: 4}, []string{"  "}},
		"in total order, everything": {&model.Step{Combiner: sumInTable, Reducer: sumInOrder, ThenBy: "0", TotalOrder: true, Reducers: 4}, []string{""}},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		var input strings.Builder
		sums := map[string]int{}
		for range 400 {
			word, n := pick("a", "a!", "a0", "ab", "b", "c", "cc", "é"), r.IntN(100)
			sums[word] += n
			fmt.Fprintf(&input, "%s%s%s%d\n", pick(c.indents...), word, pick(" ", " ", "  ", "\t", " \t"), n)
		}
		var want []string
		for word, sum := range sums {
			want = append(want, fmt.Sprintln(word, sum))
		}
		parts, _, err := run(t, programtest.Config{Step: c.step, SplitSize: 1000}, input.String())
		if err != nil || !slices.Equal(sortedLines(parts...), sortedLines(want...)) || slices.Contains(parts, strings.Join(parts, "")) {
			t.Errorf("%s: got %q, %v; want %q in several parts", name, parts, err, want)
		}
	}
}

func TestAReducerGetsAllTheLinesThatStartWithACell(t *testing.T) {
	for _, separator := range []string{",", ";", "|"} {
		var input, want strings.Builder
		for _, cell := range []string{"", "New Delhi", "New York", "a", "a!", "b"} {
			for n := range 5 {
				fmt.Fprintf(&input, "%s%s%d\n", cell, separator, n)
			}
			fmt.Fprintln(&want, cell, 10)
		}
		reducer := `awk -F'` + separator + `' '{n[$1] += $2} END {for (k in n) print k, n[k]}'`
		for _, totalOrder := range []bool{false, true} {
			step := &model.Step{Reducer: reducer, Reducers: 4, TotalOrder: totalOrder}
			parts, _, err := run(t, programtest.Config{Step: step}, input.String())
			if err != nil || !slices.Equal(sortedLines(parts...), sortedLines(want.String())) {
				t.Errorf("%v: got %q, %v", step, parts, err)
			}
		}
	}
}

func TestATotalOrderKeepsAWordTogetherWhateverItsIndent(t *testing.T) {
	step := &model.Step{Reducer: `awk '{n[$1] += $2} END {for (k in n) print k, n[k]}'`, TotalOrder: true, Reducers: 3}
	parts, _, err := run(t, programtest.Config{Step: step}, "a 1\n a 2\nb 1\n b 1\na 3\n  a 4\n")
	if err != nil || !slices.Equal(sortedLines(parts...), []string{"a 10\n", "b 2\n"}) {
		t.Errorf("got %q, %v", parts, err)
	}
}

func TestFirstWordsKeepATotalOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var keys []string
	for range 500 {
		key := make([]byte, r.IntN(5))
		for i := range key {
			key[i] = "\x01\x1f  !,ab\xff"[r.IntN(9)]
		}
		keys = append(keys, string(key))
	}
	// Keys that differ only in their indent would all go to one part.
	keys = slices.DeleteFunc(keys, func(key string) bool { return key != "" && key[0] <= ' ' })
	step := &model.Step{Reducer: "cat", TotalOrder: true, Reducers: 12}
	parts, _, err := run(t, programtest.Config{Step: step}, strings.Join(keys, "\n")+"\n")
	slices.Sort(keys)
	if want := strings.Join(keys, "\n") + "\n"; err != nil || strings.Join(parts, "") != want {
		t.Errorf("got %q, %v", parts, err)
	}
}

func TestOtherJobsPartitionByTheWholeKey(t *testing.T) {
	var input strings.Builder
	for i := range 40 {
		fmt.Fprintf(&input, "GET /%d\t1\n", i)
	}
	for _, step := range []*model.Step{
		{Reducer: "cat", Key: "1", Reducers: 2},
		{Reducer: "cat", Key: "1", Reducers: 2, TotalOrder: true},
		{Aggregate: "sum", Reducers: 2},
		{Reducers: 2},
	} {
		parts, _, err := run(t, programtest.Config{Step: step}, input.String())
		if err != nil || slices.Contains(parts, "") {
			t.Errorf("%v: got %q, %v", step, parts, err)
		}
	}
}
