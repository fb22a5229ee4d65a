package display

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/sheaf-mr/sheaf/internal/model"
)

var start = time.Unix(1_000_000, 0)

func written(write func(*Printer)) string {
	var text strings.Builder
	write(New(&text))
	return text.String()
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mapStage(done int64, bytesIn int64) *model.StageStatus {
	return &model.StageStatus{
		Name: "map", Kind: model.Stage_KIND_MAP, Tasks: 40, Done: done, Attempts: done + 1, Fraction: float64(done) / 40,
		StartedAt: start.UnixNano(), Stats: &model.Stats{BytesIn: bytesIn},
	}
}

func TestFailureReport(t *testing.T) {
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	status := &model.Status{Stages: []*model.StageStatus{mapStage(41, 0)}, CauseCount: 4, Cause: &model.Outcome{
		Claim: &model.Claim{Task: 12}, WorkerName: "worker-3", Stderr: "Traceback:\r\n" + strings.Repeat("  frame\n", 30) + "KeyError: 'user'\n",
		Problem: &model.Problem{
			Class: model.Problem_CLASS_FAILED, Command: "python3 map.py", Message: "exit status 1",
			Input: filepath.Join(dir, "logs/03.log") + ", bytes 0-10",
		},
	}}
	const frame = "             frame\n"
	same(t, written(func(p *Printer) { p.Failure(status, filepath.Join(dir, "my out")) }), `sheaf: job failed: map task 12 failed 4 times
  command  python3 map.py  (exit status 1, on worker-3)
  input    logs/03.log, bytes 0-10
  stderr   Traceback:
`+strings.Repeat(frame, 3)+"           …\n"+strings.Repeat(frame, 9)+`           KeyError: 'user'
If a few bad records are the cause, --max-bad-records N sets them aside.
See it again with `+"`sheaf replay 'my out' map/12`"+`. After your fix, run the same command;
add --keep-finished if the 41 finished map tasks are still right.
`)
}

func TestOnlyFailedAttemptsAreCalledFailures(t *testing.T) {
	for class, want := range map[model.Problem_Class]string{
		model.Problem_CLASS_UNFIT:       "cannot run on any worker",
		model.Problem_CLASS_WORKER_LOST: "lost its worker 6 times",
		model.Problem_CLASS_INPUT_LOST:  "lost its input 6 times",
	} {
		status := &model.Status{
			Stages: []*model.StageStatus{mapStage(0, 0)}, CauseCount: 6, Cause: &model.Outcome{Problem: &model.Problem{Class: class}},
		}
		headline, _, _ := strings.Cut(written(func(p *Printer) { p.OnCluster(""); p.Failure(status, "j") }), "\n")
		same(t, headline, "sheaf: job failed: map task 0 "+want)
	}
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\r\u009b\u202e\xff"
	outcome := &model.Outcome{Stderr: hostile, WorkerName: hostile, Problem: &model.Problem{Message: hostile, Command: hostile, Input: hostile}}
	status := &model.Status{
		Name: hostile, Output: hostile, Waiting: hostile, Counters: map[string]int64{hostile: 1}, State: model.State_STATE_FAILED,
		Cause: outcome, StderrSample: outcome, Stages: []*model.StageStatus{mapStage(1, 1)},
	}
	for name, write := range map[string]func(*Printer){
		"error":    func(p *Printer) { p.Error(errors.New(hostile)) },
		"plan":     func(p *Printer) { p.DryRun(&model.Spec{Name: hostile}, 1, []*model.Shipped{{Name: hostile}}) },
		"summary":  func(p *Printer) { p.Summary(status, hostile, time.Second) },
		"warnings": func(p *Printer) { p.Warnings(status, hostile) },
		"attempt":  func(p *Printer) { p.Attempt(status, outcome) },
		"status":   func(p *Printer) { p.Status(status, start) },
		"jobs":     func(p *Printer) { p.Jobs([]*model.Status{status}, start) },
	} {
		text := written(write)
		if strings.ContainsAny(text, "\x1b\r\u009b\u202e") || !utf8.ValidString(text) || !strings.Contains(text, `a\x1b[2J\r\u009b\u202e\xff`) {
			t.Errorf("%s wrote %q", name, text)
		}
	}
}

func TestArgumentCanBePastedIntoAShell(t *testing.T) {
	for path, want := range map[string]string{"out/é-1": "out/é-1", "-o": "./-o", "$(x)": "'$(x)'", "it's": `'it'\''s'`} {
		same(t, New(nil).Argument(path), want)
	}
}

func TestPlainProgressIsSparse(t *testing.T) {
	same(t, written(func(p *Printer) {
		progress := p.Progress(nil, start)
		defer progress.Close()
		for done := range int64(41) {
			status := &model.Status{Stages: []*model.StageStatus{
				mapStage(done, done<<20), {Name: "reduce", Tasks: 2}, {Name: "commit", Kind: model.Stage_KIND_COMMIT, Tasks: 1, Attempts: 1},
			}}
			progress.Update(status, start.Add(time.Duration(done)*time.Second/4))
		}
	}), "map: 50%, 20/40 tasks, 4.0 MiB/s, 5s left\nmap: 100%, 40/40 tasks, 4.0 MiB/s, in 10s\n")
}

func TestAResumedJobIsMeasuredFromItsResumption(t *testing.T) {
	resumed := start.Add(time.Hour)
	m := meter{since: resumed, before: []*model.StageStatus{mapStage(20, 1<<30)}}
	r, _ := m.read(0, mapStage(30, 1<<30+20<<20), resumed.Add(10*time.Second))
	same(t, r.percent()+", "+r.rate+", "+r.time, "75%, 2.0 MiB/s, 10s left")
}

func TestALongWaitIsExplainedOnce(t *testing.T) {
	same(t, written(func(p *Printer) {
		progress := p.Progress(nil, start)
		for second, why := range []string{"a moment", "disk full", "disk full", "disk full", ""} {
			progress.Update(&model.Status{Waiting: why}, start.Add(time.Duration(second)*time.Second))
		}
	}), "Waiting: disk full\n")
}

func TestABarFitsEveryWidth(t *testing.T) {
	bar := &stageBar{gauge: mpb.BarStyle().Build()}
	bar.latest.Store(&stageProgress{name: "map", fraction: 0.999, tasks: "1,199/1,200", rate: "120 MiB/s", time: "1m20s left"})
	for width := 1; width < 200; width++ {
		var text strings.Builder
		if err := bar.Fill(&text, decor.Statistics{AvailableWidth: width}); err != nil {
			t.Fatal(err)
		}
		line := strings.TrimPrefix(text.String(), "\r")
		if len([]rune(line)) >= width || width >= 30 && (!strings.Contains(line, " 99%") || !strings.HasSuffix(line, "1m20s left")) {
			t.Errorf("at width %d: %q", width, line)
		}
	}
}
