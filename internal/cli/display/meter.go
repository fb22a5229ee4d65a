package display

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// noticeable is how long a wait, or a stage that runs no code, must last before it is shown,
// and how long a stage must run before its remaining time is estimated.
const noticeable = time.Second

// A stageProgress is one stage's progress at one moment, formatted for display.
type stageProgress struct {
	name     string
	fraction float64
	finished bool
	tasks    string // "12/40"
	amount   string // "1.5 GiB", in place of tasks for an upload
	rate     string // "120 MiB/s", if known
	time     string // "3s left" or "in 5s", if known
}

// A meter measures a job from the moment at which watching began, so that neither the work of an earlier run
// nor the time for which the job stood still distorts a rate.
type meter struct {
	since  time.Time
	before []*model.StageStatus
}

// read returns the stage's progress, and whether it is worth showing yet.
func (m meter) read(index int, stage *model.StageStatus, now time.Time) (stageProgress, bool) {
	before := &model.StageStatus{}
	if index < len(m.before) {
		before = m.before[index]
	}
	r := stageProgress{name: terminal.Escape(stage.Name), fraction: stage.Fraction, finished: stage.Done == stage.Tasks, tasks: doneOf(stage, "/")}
	if r.finished {
		r.fraction = 1
	}
	if stage.EndedAt != 0 {
		now = time.Unix(0, stage.EndedAt)
	}
	var elapsed time.Duration
	if stage.StartedAt != 0 {
		elapsed = now.Sub(time.Unix(0, max(stage.StartedAt, m.since.UnixNano())))
	}
	if read := stage.Stats.GetBytesIn() - before.Stats.GetBytesIn(); read > 0 && elapsed > 0 {
		r.rate = size(int64(float64(read)/elapsed.Seconds())) + "/s"
	}
	gained := r.fraction - before.Fraction
	switch {
	case before.Done == stage.Tasks:
		r.time = "earlier"
	case r.finished:
		r.time = "in " + duration(elapsed)
	case gained >= 0.001 && r.fraction < 1 && elapsed >= noticeable:
		r.time = timeLeft(elapsed, gained, 1-r.fraction)
	}
	if !stage.Kind.RunsCode() {
		return r, elapsed >= noticeable
	}
	return r, stage.Attempts > 0
}

// timeLeft assumes that what is left goes as fast as what was gained.
func timeLeft(elapsed time.Duration, gained, left float64) string {
	estimate := time.Duration(float64(elapsed) * left / gained)
	return max(estimate.Round(time.Second), time.Second).String() + " left"
}

// percent never rounds unfinished work up to 100%.
func (r stageProgress) percent() string {
	if r.finished {
		return "100%"
	}
	return fmt.Sprintf("%d%%", min(int(r.fraction*100), 99))
}

func doneOf(stage *model.StageStatus, separator string) string {
	return humanize.Comma(stage.Done) + separator + humanize.Comma(stage.Tasks)
}
