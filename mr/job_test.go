package mr_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

const permanent, failed = model.Problem_CLASS_PERMANENT, model.Problem_CLASS_FAILED

func wantProblem(t *testing.T, err error, class model.Problem_Class, text string) {
	t.Helper()
	if p, _ := errors.AsType[*model.Problem](err); p.GetClass() != class || !strings.Contains(p.GetMessage(), text) {
		t.Errorf("got %v (%v), want %v with %q", err, p.GetClass(), class, text)
	}
}

func firstPart([]byte, int) int { return 0 }

func TestDescribeRefusesFlagsByName(t *testing.T) {
	job := oneStep(mr.Step{Partition: firstPart})
	for want, flags := range map[string]*model.Step{
		"--mapper": {Mapper: "cat"}, "--combiner": {Combiner: "cat"}, "--reducer": {Reducer: "cat"},
		"--aggregate": {Aggregate: "sum"}, "--ok-exit": {OkExits: []string{"diff=1"}},
		"--key": {Key: "2"}, "--then-by": {ThenBy: "2"}, "--total-order": {TotalOrder: true},
		`--param "x"`: {Params: map[string]string{"x": ""}},
	} {
		_, err := task.GoProgram(job).Describe(flags)
		wantProblem(t, err, permanent, want)
	}
}

func TestDescribeRefusesJobsThatContradictThemselves(t *testing.T) {
	for want, job := range map[string]mr.Job{
		"no Name":                       {Steps: []mr.Step{{}}},
		"none has no step 1":            {Name: "none"},
		"two: step 2: Step.Reducers":    {Name: "two", Steps: []mr.Step{{}, {Reducers: -1}}},
		"needs --param p=VALUE":         {Name: "j", Steps: []mr.Step{{}}, Params: []mr.Param{{Name: "p", Required: true}}},
		`lists "p" twice`:               {Name: "j", Steps: []mr.Step{{}}, Params: []mr.Param{{Name: "p"}, {Name: "p"}}},
		"Reducers is -1":                oneStep(mr.Step{Reducers: -1}),
		"Combine needs a Reduce":        oneStep(mr.Step{Combine: mr.Sum}),
		"MapOnly excludes":              oneStep(mr.Step{MapOnly: true, Reduce: mr.Sum}),
		"TotalOrder excludes Partition": oneStep(mr.Step{TotalOrder: true, Partition: firstPart}),
		"Fields excludes":               oneStep(mr.Step{Fields: &mr.Fields{}, Partition: firstPart}),
		`"x" is not a field`:            oneStep(mr.Step{Fields: &mr.Fields{Key: "x"}}),
	} {
		_, err := task.GoProgram(job).Describe(&model.Step{})
		wantProblem(t, err, permanent, want)
	}
}

func TestFailuresHaveAClassAndAPlace(t *testing.T) {
	broken := errors.New("broken")
	fail := func(*mr.Task, []byte, iter.Seq[[]byte]) error { return broken }
	for _, c := range []struct {
		step  mr.Step
		class model.Problem_Class
		want  string
		cause error
	}{
		{mr.Step{Map: func(*mr.Task, mr.Record) error { return broken }}, failed, `broken, at the line "k v" of in.txt:1`, broken},
		{mr.Step{Map: func(*mr.Task, mr.Record) error { panic("oops") }}, failed, `panic: oops, at the line "k v"`, nil},
		{mr.Step{Blocks: true, Map: func(*mr.Task, mr.Record) error { return mr.Permanent(broken) }}, permanent, "broken, in in.txt", broken},
		{mr.Step{Setup: func(*mr.Task) error { return broken }}, failed, "setup: broken", broken},
		{mr.Step{Flush: func(*mr.Task) error { return mr.Permanent(broken) }}, permanent, "flush: broken", broken},
		{mr.Step{Map: cutAtSpace, Reduce: fail}, failed, `broken, at the key "k"`, broken},
		{mr.Step{Map: cutAtSpace, Combine: fail, Reduce: join}, failed, `broken, at the key "k"`, broken},
		{mr.Step{Map: cutAtSpace, Reduce: mr.Sum}, permanent, `"v" is not a number`, nil},
		{mr.Step{Map: cutAtSpace, Reduce: wrappedSum}, permanent, `"v" is not a number, at the key "k"`, nil},
		{mr.Step{Partition: func([]byte, int) int { return 2 }}, permanent, `chose 2 for the key "k v"`, nil},
		{mr.Step{Partition: func([]byte, int) int { panic(broken) }}, failed, `panic: broken, in the partitioner, at the key "k v"`, broken},
		{mr.Step{Setup: func(t *mr.Task) error { t.Param("typo"); return nil }}, permanent, `"typo" is not in Job.Params`, nil},
		{mr.Step{Reduce: join, Combine: func(t *mr.Task, _ []byte, _ iter.Seq[[]byte]) error {
			t.Emit([]byte("other"), nil)
			return nil
		}}, permanent, `changed its key, in the line "other", at the key "k v"`, nil},
	} {
		_, err := mrtest.Run(t.Context(), oneStep(c.step), mrtest.Config{Input: lines("k v\nk v\n"), Reducers: 2})
		wantProblem(t, err, c.class, c.want)
		if c.cause != nil && !errors.Is(err, c.cause) {
			t.Errorf("%v has lost its cause", err)
		}
	}
}

// A key is partitioned some time after its line, so the current line is not at fault.
func TestAPartitionersFailureNamesNoOtherLine(t *testing.T) {
	input := "fine\nbad\n"
	for i := range 10_000 {
		input += fmt.Sprintln(i)
	}
	_, err := mrtest.Run(t.Context(), oneStep(mr.Step{Map: cutAtSpace, Partition: func(key []byte, _ int) int {
		return strings.Count(string(key), "bad")
	}}), mrtest.Config{Input: lines(input), Reducers: 1})
	if want := `chose 1 for the key "bad", but parts go from 0 to 0`; !strings.HasSuffix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want it to end with %s", err, want)
	}
}

func TestCancellingStopsTheTask(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	const size = 1 << 20
	seen := 0
	_, err := mrtest.Run(ctx, oneStep(mr.Step{Map: func(*mr.Task, mr.Record) error {
		seen++
		cancel()
		return nil
	}}), mrtest.Config{Input: lines(strings.Repeat("x\n", size))})
	wantProblem(t, err, model.Problem_CLASS_ABANDONED, "canceled")
	if seen == size {
		t.Error("the task read all its input")
	}
}

func TestEveryTaskIsSetUpAndFlushedWithFreshState(t *testing.T) {
	var calls []string
	note := func(what string) func(*mr.Task) error {
		return func(t *mr.Task) error {
			calls = append(calls, fmt.Sprint(what, " ", t.Name(), " ", t.Stage(), " ", t.State))
			t.State = "set"
			t.Count("calls", what, 1)
			return nil
		}
	}
	job := oneStep(mr.Step{Setup: note("setup"), Flush: note("flush"), TotalOrder: true, Reducers: 2})
	result, err := mrtest.Run(t.Context(), job, mrtest.Config{})
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, name := range []string{"sample/0 1", "map/0 2", "reduce/0 3", "reduce/1 3"} {
		want = append(want, "setup "+name+" <nil>", "flush "+name+" set")
	}
	if !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
	if n := result.Counters["calls.setup"]; n != 3 {
		t.Errorf("counted %d setups, want 3, without the sample's", n)
	}
}

func TestCountersPastTheLimitAreDropped(t *testing.T) {
	var input strings.Builder
	for i := range 300 {
		fmt.Fprintf(&input, "%03d\n%03d\n", 299-i, i)
	}
	job := oneStep(mr.Step{Map: func(t *mr.Task, rec mr.Record) error {
		t.Count("g", string(rec.Value), 1)
		t.Count("a", strings.Repeat("x", model.MaxCounterName), 1)
		return nil
	}})
	for _, splitSize := range []int64{0, 400} {
		result, err := mrtest.Run(t.Context(), job, mrtest.Config{Input: lines(input.String()), SplitSize: splitSize})
		if err != nil {
			t.Fatal(err)
		}
		if len(result.Counters) != model.MaxCounters || !result.CountersDropped {
			t.Errorf("kept %d counters, dropped: %v", len(result.Counters), result.CountersDropped)
		}
		for i := range model.MaxCounters {
			if n := result.Counters[fmt.Sprintf("g.%03d", i)]; n != 2 {
				t.Fatalf("counter %d is %d, want 2", i, n)
			}
		}
	}
}

// With this little memory, sorting the pairs would spill.
func TestSumFoldsInTheTable(t *testing.T) {
	for _, c := range []struct {
		step   mr.Step
		spills bool
	}{
		{mr.Step{Reduce: mr.Sum}, false},
		{mr.Step{Combine: mr.Sum, Reduce: wrappedSum}, false},
		{mr.Step{Reduce: wrappedSum}, true},
	} {
		c.step.Map = cutAtSpace
		stages, err := programtest.Config{
			Program: task.GoProgram(oneStep(c.step)), Step: &model.Step{}, Directory: t.TempDir(),
			Input: lines(strings.Repeat("k 1\nk 0.5\n", 100_000)), Memory: 1 << 20,
		}.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if stats, got := stages[0][0].Result.Stats, string(stages[1][0].Data); stats.Spills > 0 != c.spills || got != "k\t150000.0\n" {
			t.Errorf("got %q with %v, want spills: %v", got, stats, c.spills)
		}
	}
}

func TestJobBinariesStaySmall(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.Lines(string(out)) {
		if strings.Contains(name, "etcd") || strings.Contains(name, "connectrpc") || name == "net/http\n" {
			t.Errorf("package mr depends on %s", name)
		}
	}
}
