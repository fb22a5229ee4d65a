package worker

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func (j *testJob) wantOutput(t *testing.T, want string) {
	t.Helper()
	got, err := os.ReadFile(filepath.Join(j.spec.Output, "part-00000"))
	testkit.Check(t, err)
	names, err := filepath.Glob(filepath.Join(j.spec.Output, "_*"))
	testkit.Check(t, err)
	if string(got) != want || len(names) != 1 || filepath.Base(names[0]) != "_SUCCESS" {
		t.Errorf("the output is %q with %v, want %q with _SUCCESS", got, names, want)
	}
}

func TestAJobRunsToItsEndAndIsForgotten(t *testing.T) {
	l, w := setUp(t, 3)
	j := l.accept(newJob(t, "echo noise >&2", "oats barley", "rye", "", "millet"))
	for _, o := range l.runStage(j, mapStage) {
		if o.Stderr != "noise\n" || o.WorkerName != "tester" || o.StartedAt == 0 || o.EndedAt <= o.StartedAt {
			t.Errorf("reported %v", o)
		}
	}
	backup := l.assign(j, reduceStage, 0)
	l.runStage(j, reduceStage)
	l.ends(backup, success, "")
	l.runStage(j, commitStage)
	l.runStage(j, cleanUpStage)
	j.wantOutput(t, "barley millet oats rye")
	l.change(func() {
		if l.reads != 4 {
			t.Errorf("%d reads, want the spec, two pages of maps and one of reduces", l.reads)
		}
		delete(l.jobs, j.id)
	})
	l.await("the job is forgotten", func() bool { return len(l.last.Jobs) == 0 && len(w.inScratch("*")) == 0 })
	w.close()
	if !regexp.MustCompile(`^.*INFO.*starting: name=tester.*\n.*INFO.*joined: id=.*\n$`).Match(w.log.Bytes()) {
		t.Errorf("logged %s", &w.log)
	}
}

func TestAGoJobRunsItsOwnBinary(t *testing.T) {
	l, w := setUp(t, 2)
	j := newJob(t, `echo "$VIA" >&2`, "a", "b")
	j.spec.Steps[0].Binary = j.blob(fmt.Appendf(nil, "#!/bin/sh\nVIA=binary exec '%s'", w.config.Self))
	for _, o := range l.runStage(l.accept(j), mapStage) {
		if o.Stderr != "binary\n" {
			t.Errorf("printed %q", o.Stderr)
		}
	}
	if copies := w.inScratch("*/sheaf-job-*"); len(copies) != 1 {
		t.Errorf("fetched %v", copies)
	}
}

func TestAFailureCostsOneAttemptAndLeavesNoFile(t *testing.T) {
	for message, failure := range map[string]string{
		"exit status 3":  "exit 3 # " + strings.Repeat("é", model.MaxMessage),
		"signal: killed": "kill -9 $PPID",
	} {
		l, _ := setUp(t, 1)
		j := l.accept(newJob(t, fmt.Sprintf("mkdir '%s/once' || exit 0; echo why >&2; %s", t.TempDir(), failure), "a"))
		o := l.ends(l.assign(j, mapStage, 0), model.Problem_CLASS_FAILED, message)
		if text := o.Problem.Message; len(text) > model.MaxMessage || !utf8.ValidString(text) || o.Stderr != "why\n" {
			t.Errorf("reported %v", o)
		}
		if path := j.fileOf(o.Claim); path != "" {
			t.Errorf("left %s", path)
		}
		l.runStage(j, mapStage)
	}
}

func TestInputThatChangesFailsTheJob(t *testing.T) {
	l, _ := setUp(t, 1)
	j := newJob(t, "", "a")
	path := j.plan.Files[0].Path
	j.spec.Steps[0].Mapper = fmt.Sprintf("echo ran >&2; echo more >>'%s'", path)
	l.accept(j)
	during := l.ends(l.assign(j, mapStage, 0), model.Problem_CLASS_PERMANENT, path)
	before := l.ends(l.assign(j, mapStage, 0), model.Problem_CLASS_PERMANENT, path)
	if during.Stderr != "ran\n" || before.Stderr != "" {
		t.Errorf("got %v, then %v", during, before)
	}
}

func TestLostInputNamesItsWinner(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"missing":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 5) },
		"corrupt": func(path string) error {
			data, err := os.ReadFile(path)
			testkit.Check(t, err)
			return os.WriteFile(path, []byte(strings.Replace(string(data), "barley", "parley", 1)), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, _ := setUp(t, 1)
			j := l.accept(newJob(t, "", "oats", "barley"))
			winner := l.runStage(j, mapStage)[1].Claim
			testkit.Check(t, damage(j.fileOf(winner)))
			if o := l.ends(l.assign(j, reduceStage, 0), model.Problem_CLASS_INPUT_LOST, ""); !proto.Equal(o.Problem.LostSource, winner) {
				t.Errorf("blamed %v, want %v", o.Problem.LostSource, winner)
			}
			l.ends(l.assign(j, mapStage, 1), success, "")
			j.inputs++
			l.runStage(j, reduceStage)
		})
	}
}

func TestAWorkerThatCannotSeeTheJobIsUnfit(t *testing.T) {
	l, _ := setUp(t, 1)
	j := l.accept(newJob(t, "", "a"))
	l.runStage(j, mapStage)
	testkit.Check(t, os.Rename(j.spec.Output, j.spec.Output+".unmounted"))
	l.ends(l.assign(j, reduceStage, 0), model.Problem_CLASS_UNFIT, j.spec.Output)
	l.ends(l.assign(j, mapStage, 0), model.Problem_CLASS_UNFIT, j.spec.Output)
	testkit.Check(t, os.Remove(j.plan.Files[0].Path))
	l.ends(l.assign(j, mapStage, 0), model.Problem_CLASS_UNFIT, j.plan.Files[0].Path)
}

func TestAWorkerWithoutScratchSpaceIsUnfit(t *testing.T) {
	l, w := setUp(t, 1)
	l.await("it has joined", func() bool { return l.last != nil })
	testkit.Check(t, os.WriteFile(filepath.Join(w.inScratch("")[0], "job-1"), nil, 0o600))
	l.ends(l.assign(l.accept(newJob(t, "", "a")), mapStage, 0), model.Problem_CLASS_UNFIT, w.config.Scratch)
	l.runStage(l.accept(newJob(t, "", "a")), mapStage)
}

func TestClaimsThatMakeNoSense(t *testing.T) {
	l, _ := setUp(t, 4)
	j, newer := l.accept(newJob(t, "", "a")), newJob(t, "", "a")
	newer.spec.Format++
	l.ends(l.assign(j, 9, 0), model.Problem_CLASS_PERMANENT, "no stage 9")
	l.ends(l.assign(j, mapStage, 9), model.Problem_CLASS_PERMANENT, "no split for task 9")
	l.ends(l.assign(j, reduceStage, 0), model.Problem_CLASS_ABANDONED, "no winner")
	l.ends(l.assign(newer, mapStage, 0), model.Problem_CLASS_ABANDONED, "no such job")
	l.ends(l.assign(l.accept(newer), mapStage, 0), model.Problem_CLASS_UNFIT, "format 2")
}

func TestEachAttemptHasAFreshDirectory(t *testing.T) {
	l, w := setUp(t, 1)
	j := newJob(t, "{ ls; cat sub/table; } >&2; mkdir -p litter/deep; chmod 0 litter", "", "")
	for _, o := range l.runStage(l.accept(j.ship(t, "sub/table", "shipped")), mapStage) {
		if o.Stderr != "sub\nshipped" {
			t.Errorf("saw %q", o.Stderr)
		}
	}
	if left := w.inScratch("*/child-*/*/*"); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestShippedNamesStayInside(t *testing.T) {
	l, _ := setUp(t, 1)
	for _, name := range []string{"../up", "a/../../up", filepath.Join(t.TempDir(), "absolute"), ".", ""} {
		l.ends(l.assign(l.accept(newJob(t, "", "").ship(t, name, "x")), mapStage, 0), model.Problem_CLASS_PERMANENT, "cannot ship")
	}
}

func TestAChangedShippedFileReachesNoLaterAttempt(t *testing.T) {
	l, _ := setUp(t, 1)
	script := fmt.Sprintf("mkdir '%s/once' 2>&- && chmod +w table && printf bad >table; cat table >&2", t.TempDir())
	j := l.accept(newJob(t, script, "").ship(t, "table", "old"))
	l.ends(l.assign(j, mapStage, 0), model.Problem_CLASS_FAILED, `changed the shipped file "table"`)
	if got := l.runStage(j, mapStage)[0].Stderr; got != "old" {
		t.Errorf("read %q", got)
	}
}

func TestAShippedFileThatTheWorkerHasLostIsNotTheTasksFault(t *testing.T) {
	b := testkit.Must(writeBlob(t.TempDir(), strings.NewReader("code"), 0o400))
	testkit.Check(t, os.Remove(b.path))
	problem := model.AsProblem(shippedFiles{"job.py": b}.check(), model.Problem_CLASS_FAILED)
	testkit.Equal(t, problem.Class, model.Problem_CLASS_UNFIT)
}

func TestAWorkerDoesNotSweepItsOwnDirectoryAfterThatWasMadeAgain(t *testing.T) {
	s := testkit.Must(newScratch(t.TempDir(), defaultScratchPrefix))
	defer s.dir.Close()
	testkit.Check(t, os.Remove(s.dir.Name()))
	testkit.Check(t, os.Mkdir(s.dir.Name(), 0o700))
	s.removeDead(hclog.NewNullLogger(), func(string) bool { return false })
	_, err := os.Stat(s.dir.Name())
	testkit.Check(t, err)
}

func TestNewExecutablesAreNeverBusy(t *testing.T) {
	t.Parallel()
	l, w := setUp(t, 16)
	var jobs []*testJob
	for i := range 200 {
		j := newJob(t, "./tool", "").ship(t, "tool", fmt.Sprint("#!/bin/sh\n#", i))
		j.spec.Steps[0].Binary = j.blob(fmt.Appendf(nil, "#!/bin/sh\nexec '%s'", w.config.Self))
		jobs = append(jobs, l.accept(j))
	}
	var claims []*model.Claim
	for _, j := range jobs {
		claims = append(claims, l.assign(j, mapStage, 0))
	}
	for _, claim := range claims {
		l.ends(claim, success, "")
	}
}

func TestCountersPastTheLimitsAreDropped(t *testing.T) {
	r := &model.Result{Counters: map[string]int64{strings.Repeat("0", model.MaxCounterName+1): 1}}
	var names []string
	for i := range model.MaxCounters + 1 {
		names = append(names, fmt.Sprintf("g.%04d", i))
		r.Counters[names[i]] = 1
	}
	truncateResult(r)
	if !r.CountersDropped || !slices.Equal(slices.Sorted(maps.Keys(r.Counters)), names[:model.MaxCounters]) {
		t.Errorf("kept %v", r)
	}
}

func BenchmarkEmptyTasks(b *testing.B) {
	l, _ := setUp(b, 2)
	j := l.accept(newJob(b, "", make([]string, b.N)...))
	b.ResetTimer()
	l.runStage(j, mapStage)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
	b.StopTimer()
}
