package ui

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// What became of an attempt. static/attempts.js has the same numbers.
const (
	won = iota
	failed
	lost
	outrun
	running
	cancelled
	stopped
)

// A row is an attempt: task, kind, copy, worker, start, length, bytes in, bytes out.
// Its times are microseconds from the job's submission, without its pauses, and its worker is an index into the timeline's.
type row [8]int64

type timelineView struct {
	// The page sends Version as `since` in its next request.
	// Anew tells it to drop the attempts that it has, and More to ask again at once.
	Version    int64
	Anew, More bool
	Workers    []string
	// Blocks replace those of the same stage and index. Running attempts come whole each time, by stage.
	Blocks  []blockView
	Running [][]row
}

type blockView struct {
	Stage, Index int
	Rows         []row
}

// A nameTable numbers workers' names, so that a row holds only numbers.
type nameTable struct {
	list  []string
	index map[string]int64
}

func (n *nameTable) of(name string) int64 {
	if _, known := n.index[name]; !known {
		n.index[name] = int64(len(n.list))
		n.list = append(n.list, terminal.Escape(name))
	}
	return n.index[name]
}

var attemptKinds = map[display.AttemptState]int64{
	display.Succeeded: won, display.Failed: failed, display.Lost: lost,
	display.Outrun: outrun, display.Cancelled: cancelled, display.Stopped: stopped,
}

func attemptKind(o *model.Outcome) int64 { return attemptKinds[display.StateOf(o)] }

func (t *timeline) row(c *model.Claim, kind int64, worker string, start, end, in, out int64) row {
	from := t.status.TimeAt(start)
	length := max(t.status.TimeAt(end)-from, 0)
	return row{int64(c.Task), kind, int64(c.Copy), t.workers.of(worker), from.Microseconds(), length.Microseconds(), in, out}
}

// endedRow gives no length to an attempt whose end nobody saw.
func (t *timeline) endedRow(o *model.Outcome) row {
	start := cmp.Or(o.StartedAt, o.Claim.ClaimedAt)
	stats := o.Result.GetStats()
	return t.row(o.Claim, attemptKind(o), o.WorkerName, start, o.EndedAt, stats.GetBytesIn(), stats.GetBytesOut())
}

func (t *timeline) runningRow(r *model.Running, now int64) row {
	start := display.StartedAt(r).UnixNano()
	return t.row(r.Claim, running, r.WorkerName, start, now, r.Progress.GetBytesIn(), r.Progress.GetBytesOut())
}

func (t *timeline) view(since int64) timelineView {
	v := timelineView{Version: t.clock.Load(), Anew: since < t.resetAt, More: t.incomplete, Blocks: []blockView{}, Running: [][]row{}}
	for i, st := range t.stages {
		v.Running = append(v.Running, []row{})
		for k, b := range st.blocks {
			if b.version > since {
				v.Blocks = append(v.Blocks, blockView{i, k, append([]row{}, b.rows...)})
			}
		}
	}
	now := time.Now().UnixNano()
	for _, r := range t.running {
		c := r.Claim
		// It may have won between the status and the reading of its block.
		isWinner := func(ended row) bool { return ended[0] == int64(c.Task) && ended[1] == won }
		if !slices.ContainsFunc(t.stages[c.Stage].blocks[c.Task/blockTasks].rows, isWinner) {
			v.Running[c.Stage] = append(v.Running[c.Stage], t.runningRow(r, now))
		}
	}
	v.Workers = append([]string{}, t.workers.list...)
	return v
}
