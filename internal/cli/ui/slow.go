package ui

import (
	"io"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// Attempts that are younger than longRunningAge come and go too quickly to be read.
const longRunningAge = 3 * time.Second

// A straggler is a task that has held the job up.
type straggler struct {
	Stage, Task int32
	// Headline and Detail are sentences.
	Headline, Detail string
	Time             timeSplit
}

// viewStragglers has the same words as `sheaf status`.
func (d *Dashboard) viewStragglers(status *model.Status) []straggler {
	tasks := []straggler{}
	for i, stage := range status.Stages {
		if slowest := stage.SlowestTask; slowest != nil {
			headline, detail := d.printer(io.Discard).Straggler(stage)
			tasks = append(tasks, straggler{
				Stage: int32(i), Task: slowest.Task, Headline: terminal.Escape(headline), Detail: terminal.Escape(detail),
				Time: viewTimeSplit(slowest.Stats),
			})
		}
	}
	return tasks
}

// A runningTask is an attempt that has been running for a while.
type runningTask struct {
	Stage, Task, Copy int32
	// Input, Key and Status are as in model.Progress.
	Worker, Input, Key, Status string
	Age                        float64
	BytesIn, BytesTotal        int64
	Time                       timeSplit
}

// viewLongRunning takes the oldest attempts, which come first.
func viewLongRunning(running []*model.Running, now time.Time) []runningTask {
	tasks := []runningTask{}
	for _, r := range running[:min(len(running), display.LongestShown)] {
		age := display.Age(r, now)
		if age < longRunningAge {
			break
		}
		progress := r.Progress
		tasks = append(tasks, runningTask{
			Stage: r.Claim.Stage, Task: r.Claim.Task, Copy: r.Claim.Copy, Worker: terminal.Escape(r.WorkerName),
			Input: terminal.Escape(progress.GetInput()), Key: terminal.Escape(progress.GetKey()), Status: terminal.Escape(progress.GetStatus()),
			Age: milliseconds(int64(age)), BytesIn: progress.GetBytesIn(), BytesTotal: progress.GetBytesTotal(),
			Time: viewTimeSplit(progress.GetStats()),
		})
	}
	return tasks
}
