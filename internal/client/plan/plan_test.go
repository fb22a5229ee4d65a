package plan

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// TestMain lets the test binary stand in for `sheaf __child [BUILTIN]`.
func TestMain(m *testing.M) {
	if child.Launched() {
		program.Serve(strings.Join(os.Args[2:], ""))
	}
	os.Exit(m.Run())
}

// enter moves to a new directory with these files and in/a, each of which holds its own name.
func enter(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range append(names, "in/a") {
		write(t, name, name)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	testkit.Check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	testkit.Check(t, os.WriteFile(name, []byte(text), 0o666))
}

// request is a job of one step on the directory "in", unless the step has other inputs.
func request(step Step) Request {
	step.Settings = cmp.Or(step.Settings, &model.Step{})
	if step.Inputs == nil {
		step.Inputs = paths("in")
	}
	return Request{Steps: []Step{step}}
}

func paths(names ...string) []Input { return []Input{{Paths: names}} }

// with gives a request its one step.
func with(r Request, step Step) Request {
	r.Steps = request(step).Steps
	return r
}

func try(t *testing.T, r Request, target Target) (*Planned, error) {
	t.Helper()
	p, err := Make(t.Context(), r, target)
	if err == nil {
		t.Cleanup(p.Close)
	}
	return p, err
}

func planned(t *testing.T, r Request) *Planned {
	t.Helper()
	p, err := try(t, r, Target{})
	testkit.Check(t, err)
	return p
}

func refused(t *testing.T, r Request, text string) {
	t.Helper()
	if _, err := try(t, r, Target{}); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func blob(t *testing.T, p *Planned, digest string) []byte {
	t.Helper()
	content, err := p.Blobs[slices.IndexFunc(p.Blobs, func(b storage.Blob) bool { return b.Digest == digest })].Open()
	testkit.Check(t, err)
	defer content.Close()
	data, err := io.ReadAll(content)
	testkit.Check(t, err)
	testkit.Equal(t, storage.BlobOf(data).Digest, digest)
	return data
}

// outline writes each stage as NAME TASKS READS, with a star on the one that writes parts.
func outline(p *Planned) string {
	var stages []string
	for _, s := range p.Spec.Stages {
		stages = append(stages, fmt.Sprint(s.Name, s.Tasks, s.Reads, map[bool]string{true: "*"}[s.WritesParts]))
	}
	return strings.ReplaceAll(strings.Join(stages, ","), " ", "")
}

func TestStages(t *testing.T) {
	const mapOnly, oneReducer = "map1[]*,commit1[0],cleanup1[]", "map1[],reduce1[0]*,commit1[1],cleanup1[]"
	const twoReducers = "map1[],reduce2[0]*,commit1[1],cleanup1[]"
	enter(t)
	write(t, "empty", "")
	write(t, "big", "")
	testkit.Check(t, os.Truncate("big", 1<<30+5))
	pattern := map[string]string{"pattern": "x"}
	for _, c := range []struct {
		request Request
		want    string
	}{
		{request(Step{Program: "wordcount"}), oneReducer},
		{request(Step{Program: "wordcount", Inputs: paths("empty")}), oneReducer},
		{request(Step{Program: "sort"}), oneReducer},
		{request(Step{Program: "sort", Inputs: paths("big")}), "sample1[],map17[0],reduce8[1]*,commit1[2],cleanup1[]"},
		{request(Step{Program: "sort", Inputs: paths("empty"), Reducers: new(3)}), "sample1[],map1[0],reduce3[1]*,commit1[2],cleanup1[]"},
		{request(Step{Program: "grep", Settings: &model.Step{Params: pattern}}), mapOnly},
		{request(Step{Program: "grep", Settings: &model.Step{Params: pattern}, Reducers: new(2)}), twoReducers},
		{request(Step{Program: "grep", Settings: &model.Step{Params: pattern, TotalOrder: true}}), oneReducer},
		{request(Step{Settings: &model.Step{Mapper: "no-such-command"}}), oneReducer},
		{request(Step{Settings: &model.Step{Mapper: "cat"}, Reducers: new(0)}), mapOnly},
		{request(Step{Settings: &model.Step{Reducer: "cat"}}), twoReducers},
		{request(Step{Settings: &model.Step{Reducer: "cat"}, Reducers: new(1)}), oneReducer},
	} {
		if got := outline(planned(t, c.request)); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.request, got, c.want)
		}
	}
}

func TestDefaults(t *testing.T) {
	enter(t)
	p := planned(t, with(Request{Output: "out/"}, Step{Settings: &model.Step{Mapper: "awk '\n  " + strings.Repeat("é", 50) + "'"}}))
	here, err := os.Getwd()
	testkit.Check(t, err)
	testkit.Equal(t, p.Spec.Output, here+"/out")
	testkit.Equal(t, p.Spec.Name, "awk ' "+strings.Repeat("é", 39)+"...")
	testkit.Equal(t, []int64{p.Spec.Memory, p.Spec.MaxRecord, int64(p.Spec.Policy.MaxAttempts), p.SplitSize, p.Spec.InputFiles, p.Spec.InputBytes},
		[]int64{256 << 20, 64 << 20, 4, 2 << 20, 1, 4})
	var plan model.Plan
	testkit.Check(t, proto.Unmarshal(blob(t, p, p.Spec.Plan), &plan))
	testkit.Equal(t, plan.Files[0].Path, here+"/in/a")
	if _, err := os.Stat("out"); err == nil {
		t.Error("planning made the output")
	}
}

func TestRefusals(t *testing.T) {
	enter(t, "huge", "script.sh")
	testkit.Check(t, os.Truncate("huge", 1<<30))
	for text, r := range map[string]Request{
		"no input":                       request(Step{Inputs: paths()}),
		"the input gone does not exist":  request(Step{Inputs: paths("gone")}),
		"is or holds":                    with(Request{Output: "."}, Step{}),
		"only on files":                  with(Request{Output: "gs://bucket/out"}, Step{}),
		"(grep, sort, wordcount)":        request(Step{Program: "wc"}),
		"script.sh is not executable":    request(Step{Program: "script.sh"}),
		"takes no --mapper":              request(Step{Program: "sort", Settings: &model.Step{Mapper: "cat"}}),
		"sort needs a reduce stage":      request(Step{Program: "sort", Reducers: new(0)}),
		"syntax error":                   request(Step{Settings: &model.Step{Reducer: "cat |"}}),
		"cannot go with --aggregate":     request(Step{Settings: &model.Step{Aggregate: "sum"}, Reducers: new(0)}),
		"cannot go with --then-by":       request(Step{Settings: &model.Step{ThenBy: "2"}, Reducers: new(0)}),
		"--reducers is -1":               request(Step{Reducers: new(-1)}),
		"--reducers is 100001":           request(Step{Reducers: new(model.MaxReducers + 1)}),
		"cannot be negative":             with(Request{SplitSize: -1}, Step{}),
		"the 1,999,990 map tasks":        with(Request{SplitSize: 1}, Step{Inputs: paths("huge")}),
		"the 100,000 map tasks":          with(Request{SplitSize: 10_000}, Step{Inputs: paths("huge"), Reducers: new(0)}),
		"ship large values with --file":  request(Step{Settings: &model.Step{Env: map[string]string{"X": strings.Repeat("x", model.MaxSpecBytes)}}}),
		"--file gone.txt: cannot read /": with(Request{Files: []string{"gone.txt"}}, Step{}),
	} {
		refused(t, r, text)
	}
}

func TestFingerprint(t *testing.T) {
	enter(t, "map.py")
	env := map[string]string{"A": "1", "B": "2", "C": "3", "D": "4"}
	r := with(Request{Output: "in/out"}, Step{Settings: &model.Step{Mapper: "python3 map.py", Env: env}})
	first := planned(t, r).Fingerprint
	testkit.Equal(t, r.Steps[0].Settings.Reducers, 0)

	write(t, "in/out/part-00000", "half a commit")
	testkit.Check(t, os.Chtimes("map.py", time.Time{}, time.Unix(1, 0)))
	r.Steps[0].Inputs, r.Policy = paths("./in/"), &model.Policy{MaxAttempts: 9}
	testkit.Equal(t, planned(t, r).Fingerprint, first)
	testkit.Check(t, os.RemoveAll("in/out"))
	r.Output = ""
	testkit.Equal(t, planned(t, r).Fingerprint, first)

	seen := []string{first}
	for i, change := range []func(){
		func() { write(t, "map.py", "edited") },
		func() { testkit.Check(t, os.Chtimes("in/a", time.Time{}, time.Unix(1, 0))) },
		func() { write(t, "in/empty", "") },
		func() { env["A"] = "0" },
		func() { r.SplitSize = 1 },
		func() { r.Memory = 1 << 20 },
		func() { r.NoSplit = true },
		func() { r.Headers = []Header{{Lines: 1}} },
		func() { r.Reading = &model.Reading{SkipBadFiles: true} },
		func() { r.Writing = &model.Writing{Compression: "zstd"} },
	} {
		change()
		next := planned(t, r).Fingerprint
		if slices.Contains(seen, next) {
			t.Errorf("change %d kept the fingerprint", i)
		}
		seen = append(seen, next)
	}
}
