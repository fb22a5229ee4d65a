package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/inmemory"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
)

// run returns the outputs of the last stage and of the one before it.
func run(t *testing.T, job programtest.Config, input string) (parts []string, maps []inmemory.Output, err error) {
	job.Program, job.Directory = commands{}, t.TempDir()
	if job.Input == nil {
		job.Input = map[string]string{"/in/x": input}
	}
	stages, err := job.Run(t.Context())
	if err != nil {
		return nil, nil, err
	}
	for _, output := range stages[len(stages)-1] {
		parts = append(parts, string(output.Data))
	}
	return parts, stages[max(len(stages)-2, 0)], nil
}

const awkSum = `awk -F'\t' '{n[$1] += $2} END {for (k in n) print k "\t" n[k]}'`

func TestResults(t *testing.T) {
	long := strings.Repeat("x", 10<<20) + "\n"
	for name, c := range map[string]struct {
		step        *model.Step
		input, want string
	}{
		"tabs stay as written": {&model.Step{Mapper: "cat", Combiner: "cat", Reducer: "cat"}, "b\t\na\n\n\tc\n", "\n\tc\na\nb\t\n"},
		"no commands":          {&model.Step{}, "b\t\na\n", "a\nb\t\n"},
		"no input":             {&model.Step{Mapper: "cat", Reducer: "wc -l | tr -d ' '"}, "", "0\n"},
		"a long line":          {&model.Step{Mapper: "cat", Reducer: "cat"}, long, long},
		"no final newline":     {&model.Step{Mapper: "printf a", Reducer: "tr -d '\\n'"}, "x\n", "a\n"},
		"stops reading":        {&model.Step{Mapper: "head -n 200000", Reducer: "head -n 1"}, strings.Repeat("line\n", 1e6), "line\n"},
		"two key fields":       {&model.Step{Key: "2,1", Reducer: "cat"}, "b\t1\na\t2\na\t1\n", "a\t1\nb\t1\na\t2\n"},
		"count":                {&model.Step{Aggregate: "count"}, "a\tx\nb\na\n", "a\t2\nb\t1\n"},
		"count by two fields":  {&model.Step{Aggregate: "count", Key: "3,1"}, "a\t1\tz\na\t2\tz\nb\t1\ty\n", "y\tb\t1\nz\ta\t2\n"},
		"sum":                  {&model.Step{Aggregate: "sum"}, "a\t1.5\na\t-2\na\t1e3\n", "a\t999.5\n"},
		"sum past 2^53":        {&model.Step{Aggregate: "sum"}, "a\t9007199254740993\na\t2\n", "a\t9007199254740995\n"},
		"sum past int64":       {&model.Step{Aggregate: "sum"}, strings.Repeat("a\t9223372036854775807\n", 2), "a\t18446744073709551614\n"},
		"min":                  {&model.Step{Aggregate: "min"}, "a\t10\na\t9.5\n", "a\t9.5\n"},
		"max":                  {&model.Step{Aggregate: "max"}, "a\t10\na\t9.5\n", "a\t10\n"},
		"first":                {&model.Step{Aggregate: "first"}, "a\tz\ty\na\tb\n", "a\tz\ty\n"},
		"first, then by":       {&model.Step{Aggregate: "first", ThenBy: "2nr"}, "a\t9\na\t10\na\t1\n", "a\t10\n"},
		"environment": {
			&model.Step{Mapper: `echo "$SHEAF_INPUT_FILE $SHEAF_TASK $SHEAF_ATTEMPT $LC_ALL $A"`, Reducer: `cat; echo "$SHEAF_TASK $A"`, Env: map[string]string{"A": "b c"}},
			"x\n", "/in/x map/0 1-1 C b c\nreduce/0 b c\n",
		},
	} {
		parts, _, err := run(t, programtest.Config{Step: c.step}, c.input)
		if err != nil || !slices.Equal(parts, []string{c.want}) {
			t.Errorf("%s: got %.200q, %v; want %.200q", name, parts, err, c.want)
		}
	}
}

func TestFailures(t *testing.T) {
	const permanent, failed = model.Problem_CLASS_PERMANENT, model.Problem_CLASS_FAILED
	sum := &model.Step{Aggregate: "sum"}
	for _, c := range []struct {
		step                 *model.Step
		input, want, command string
		class                model.Problem_Class
	}{
		{sum, "a\t1\na\t1,5\n", `"a\t1,5"`, "", permanent},
		{sum, "a\tN/A\n", `"a\tN/A"`, "", permanent},
		{sum, "a\t\n", `"a\t"`, "", permanent},
		{sum, "a\t1e308\na\t1e308\n", `too large for a float, at the key "a"`, "", permanent},
		{&model.Step{Mapper: "cat", ThenBy: "2n"}, "a\tx\n", `the line "a\tx"`, "cat", permanent},
		{&model.Step{Mapper: "printf %0200d 1"}, "a\n", "the mapper's output: the line at offset 0", "printf %0200d 1", permanent},
		{&model.Step{Mapper: "cat", Combiner: "cat /dev/zero"}, "a\na\n", "the combiner's output: the line at offset 0", "cat /dev/zero", permanent},
		{&model.Step{Reducer: "echo a; cat /dev/zero"}, "a\n", "the reducer's output: the line at offset 2", "echo a; cat /dev/zero", permanent},
		{&model.Step{Mapper: "exit 3"}, "a\n", "exit status 3", "exit 3", failed},
		{&model.Step{Mapper: "cat", Combiner: "exit 4"}, "a\na\n", "exit status 4", "exit 4", failed},
		{&model.Step{Reducer: "exit 5"}, "a\n", "exit status 5", "exit 5", failed},
		{&model.Step{Mapper: "cat |"}, "", "--mapper: ", "", permanent},
		{&model.Step{Aggregate: "mean"}, "", `--aggregate "mean" is unknown`, "", permanent},
		{&model.Step{Aggregate: "sum", Reducer: "cat"}, "", "--aggregate is a combiner and a reducer", "", permanent},
		{&model.Step{Aggregate: "sum", ThenBy: "2"}, "", "--then-by", "", permanent},
		{&model.Step{Params: map[string]string{"a": "b"}}, "", "--param", "", permanent},
		{&model.Step{OkExits: []string{"diff=1"}}, "", "--ok-exit", "", permanent},
	} {
		_, _, err := run(t, programtest.Config{Step: c.step, MaxRecord: 100}, c.input)
		p, _ := errors.AsType[*model.Problem](err)
		if p.GetClass() != c.class || strings.Count(p.GetMessage(), c.want) != 1 || p.GetCommand() != c.command || c.input != "" && p.Input == "" {
			t.Errorf("%v: got %v, %q, command %q, input %q", c.step, p.GetClass(), p.GetMessage(), p.GetCommand(), p.GetInput())
		}
	}
}

func TestValuesKeepInputOrderAtEverySplitSize(t *testing.T) {
	const input = "k\t3\nj\tz\nk\t1\nk\nj\ta\nk\t2\n"
	for size := range int64(len(input)) {
		parts, _, err := run(t, programtest.Config{Step: &model.Step{Reducer: "cat"}, SplitSize: size + 1}, input)
		if want := "j\tz\nj\ta\nk\t3\nk\t1\nk\nk\t2\n"; err != nil || parts[0] != want {
			t.Fatalf("split size %d: got %q, %v", size+1, parts, err)
		}
	}
}

func TestThenByKeepsAKeyInOnePart(t *testing.T) {
	var input strings.Builder
	for _, n := range []int{10, 9, 100} {
		for key := range 40 {
			fmt.Fprintf(&input, "<%d>\t%d\n", key, n)
		}
	}
	step := &model.Step{Key: "1", ThenBy: "2n", Reducers: 4, Reducer: "cat"}
	parts, _, err := run(t, programtest.Config{Step: step, SplitSize: 100}, input.String())
	if err != nil || slices.Contains(parts, "") {
		t.Fatalf("got %q, %v", parts, err)
	}
	for key := range 40 {
		if want := fmt.Sprintf("<%[1]d>\t9\n<%[1]d>\t10\n<%[1]d>\t100\n", key); !strings.Contains(strings.Join(parts, "--"), want) {
			t.Errorf("no part holds %q", want)
		}
	}
}

// This combiner writes its keys in no order, and runs while the mapper is still writing.
func TestCombinerShrinksEachBufferful(t *testing.T) {
	const keys, each = 50, 2000
	var input, want strings.Builder
	for i := range keys * each {
		fmt.Fprintf(&input, "%02d\t1\n", i%keys)
	}
	for i := range keys {
		fmt.Fprintf(&want, "%02d\t%d\n", i, each)
	}
	step := &model.Step{Mapper: "cat", Combiner: awkSum, Reducer: awkSum + " | sort", Reducers: 2, TotalOrder: true}
	parts, maps, err := run(t, programtest.Config{Step: step, Memory: 1 << 20}, input.String())
	if err != nil || strings.Join(parts, "") != want.String() {
		t.Fatalf("got %q, %v", parts, err)
	}
	if stats := maps[0].Result.Stats; stats.RecordsIn != keys*each || stats.RecordsOut > keys*each/10 || stats.RecordsOut <= keys {
		t.Errorf("the map task's statistics are %v", stats)
	}
}

func TestAMapperRunsOnceForEachFile(t *testing.T) {
	parts, maps, err := run(t, programtest.Config{
		Step:    &model.Step{Mapper: `sed "s|^|$SHEAF_INPUT_FILE |"; echo reporter:counter:g,runs,1 >&2`},
		MapOnly: true, Input: map[string]string{"/a": "2\n1", "/b": "0\n"},
	}, "")
	if err != nil || !slices.Equal(parts, []string{"/a 2\n/a 1\n/b 0\n"}) || maps[0].Result.Counters["g.runs"] != 2 {
		t.Errorf("got %q, %v, %v", parts, maps, err)
	}
}
