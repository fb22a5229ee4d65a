package ui

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// blockTasks is how many tasks are read, and sent to the page, as one.
	blockTasks = 500
	// readFor bounds one refresh. What is left is read by the next.
	readFor       = 300 * time.Millisecond
	timelinesKept = 8
)

// timelines holds those of the jobs that were last looked at.
type timelines struct {
	mu     sync.Mutex
	recent []*timeline
	// clock orders the changes of all, so that a page can tell when its timeline has been made anew.
	clock atomic.Int64
}

func (all *timelines) of(id string) *timeline {
	all.mu.Lock()
	defer all.mu.Unlock()
	t := &timeline{id: id, clock: &all.clock}
	if i := slices.IndexFunc(all.recent, func(t *timeline) bool { return t.id == id }); i >= 0 {
		t = all.recent[i]
		all.recent = slices.Delete(all.recent, i, i+1)
	}
	all.recent = append(all.recent[max(0, len(all.recent)+1-timelinesKept):], t)
	return t
}

// A timeline mirrors a job's attempts. A status counts those that have ended, so it is read only until it has as many.
type timeline struct {
	id    string
	clock *atomic.Int64

	mu sync.Mutex
	// listed is the job's listing before the last read, if that was asked for.
	status, listed *model.Status
	running        []*model.Running
	stages         []stage
	workers        names
	// born is the clock when it was last empty, and behind says that a read ran out of time.
	born   int64
	behind bool
}

type stage struct {
	blocks []block
	// known counts the attempts in blocks, and gone those that a status counts but whose records were deleted.
	known, gone int64
	// queue is what is left of a pass over the blocks, which began when goal attempts had ended.
	queue []int
	goal  int64
}

type block struct {
	version int64
	rows    []row
	// settled says that each of its tasks has a winner.
	settled bool
}

func (t *timeline) current(listed *model.Status) bool {
	return listed != nil && !runs(listed) && !t.behind && proto.Equal(listed, t.listed)
}

func (t *timeline) read(ctx context.Context, job *client.Handle) error {
	status, running, err := job.Running(ctx)
	if err != nil {
		return err
	}
	// A job that goes on may have other stages, and what was counted as gone may be back.
	if t.status == nil || status.Revision != t.status.Revision || t.status.Interrupted && !status.Interrupted {
		t.stages, t.workers, t.born = make([]stage, len(status.Stages)), names{}, t.clock.Add(1)
		for i, st := range status.Stages {
			t.stages[i].blocks = make([]block, (st.Tasks+blockTasks-1)/blockTasks)
		}
	}
	t.status, t.running, t.behind = status, running, true
	deadline := time.Now().Add(readFor)
	for i, counts := range status.Stages {
		st, ended := &t.stages[i], counts.Attempts-counts.Running
		for st.known+st.gone < ended && len(st.blocks) > 0 {
			if len(st.queue) == 0 {
				st.beginPass(ended)
			}
			if err := t.readBlock(ctx, job, i, st.queue[0]); err != nil {
				return err
			}
			st.queue = st.queue[1:]
			if len(st.queue) == 0 {
				st.gone = max(0, st.goal-st.known)
			}
			if time.Now().After(deadline) {
				return nil
			}
		}
		st.queue = nil
	}
	t.behind = false
	return nil
}

// beginPass puts settled blocks last: they change only when a winner's file is lost.
func (st *stage) beginPass(ended int64) {
	st.goal = ended
	for _, settled := range []bool{false, true} {
		for i, b := range st.blocks {
			if b.settled == settled {
				st.queue = append(st.queue, i)
			}
		}
	}
}

func (t *timeline) readBlock(ctx context.Context, job *client.Handle, stageIndex, blockIndex int) error {
	from := int32(blockIndex * blockTasks)
	to := min(from+blockTasks, int32(t.status.Stages[stageIndex].Tasks))
	var outcomes []*model.Outcome
	wonAt := map[int32]int64{}
	for o, err := range job.Outcomes(ctx, int32(stageIndex), from, to) {
		if err != nil {
			return err
		}
		outcomes = append(outcomes, o)
		if kindOf(o) == won {
			wonAt[o.Claim.Task] = o.EndedAt
		}
	}
	var rows []row
	for _, o := range outcomes {
		rows = append(rows, t.endedRow(o, wonAt[o.Claim.Task]))
	}
	st := &t.stages[stageIndex]
	if b := &st.blocks[blockIndex]; !slices.Equal(rows, b.rows) {
		st.known += int64(len(rows) - len(b.rows))
		*b = block{version: t.clock.Add(1), rows: rows, settled: len(wonAt) == int(to-from)}
	}
	return nil
}
