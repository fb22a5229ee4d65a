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
)

// A row is an attempt: task, kind, copy, worker, start, length, bytes in, bytes out.
// Its times are microseconds from the job's submission, and its worker is an index into the timeline's.
type row [8]int64

type timelineView struct {
	// Version is the next request's since. Anew has the page drop what it has, and More has it ask again at once.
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

type names struct {
	list  []string
	index map[string]int64
}

func (n *names) of(name string) int64 {
	i, known := n.index[name]
	if !known {
		if n.index == nil {
			n.index = map[string]int64{}
		}
		i = int64(len(n.list))
		n.index[name], n.list = i, append(n.list, terminal.Escape(name))
	}
	return i
}

func kindOf(o *model.Outcome) int64 {
	switch verdict := display.Verdict(o); {
	case verdict == "succeeded":
		return won
	case verdict == "failed":
		return failed
	case o.Problem.GetClass() == model.Problem_CLASS_ABANDONED:
		return outrun
	}
	return lost
}

func (t *timeline) row(c *model.Claim, kind int64, worker string, start, end, in, out int64) row {
	return row{int64(c.Task), kind, int64(c.Copy), t.workers.of(worker), (start - t.status.SubmittedAt) / 1000, max(end-start, 0) / 1000, in, out}
}

// endedRow guesses the times of an attempt whose worker never reported: one that was outrun ran until its task was won.
func (t *timeline) endedRow(o *model.Outcome, wonAt int64) row {
	kind, end, stats := kindOf(o), o.EndedAt, o.Result.GetStats()
	if kind == outrun {
		end = cmp.Or(end, wonAt)
	}
	return t.row(o.Claim, kind, o.WorkerName, cmp.Or(o.StartedAt, o.Claim.ClaimedAt), end, stats.GetBytesIn(), stats.GetBytesOut())
}

func (t *timeline) view(since int64) timelineView {
	v := timelineView{Version: t.clock.Load(), Anew: since < t.born, More: t.behind, Blocks: []blockView{}}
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
		if !slices.ContainsFunc(t.stages[c.Stage].blocks[c.Task/blockTasks].rows, func(r row) bool { return r[0] == int64(c.Task) && r[1] == won }) {
			v.Running[c.Stage] = append(v.Running[c.Stage], t.row(c, running, r.WorkerName, c.ClaimedAt, now, r.Progress.GetBytesIn(), r.Progress.GetBytesOut()))
		}
	}
	v.Workers = append([]string{}, t.workers.list...)
	return v
}
