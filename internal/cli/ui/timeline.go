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
	// refreshTimeLimit bounds one refresh. What is left is read by the next.
	refreshTimeLimit = 300 * time.Millisecond
	timelinesKept    = 8
)

// timelines caches the timelines of the jobs that were looked at most recently.
type timelines struct {
	mu     sync.Mutex
	recent []*timeline
	// clock numbers the changes to all timelines, so that a page can tell that its timeline was evicted or reset.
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

// A timeline is a copy of a job's attempts. The job's status says how many have ended,
// so a refresh reads outcomes only until the copy has that many.
type timeline struct {
	id    string
	clock *atomic.Int64

	mu sync.Mutex
	// listed is the job's entry in the list of jobs before the last read, or nil if the list was not read.
	status, listed *model.Status
	spec           *model.Spec
	running        []*model.Running
	stages         []stage
	workers        nameTable
	// resetAt is the clock when the timeline was last emptied, and incomplete says that a read ran out of time.
	resetAt    int64
	incomplete bool
}

type stage struct {
	blocks []block
	// known counts the attempts in blocks, and deleted those that a status counts but whose records were deleted.
	known, deleted int64
	// queue holds the blocks that the current pass has yet to read. passTarget attempts had ended when the pass began.
	queue      []int
	passTarget int64
}

type block struct {
	version int64
	rows    []row
	// complete says that each of its tasks has a winner.
	complete bool
}

func (t *timeline) upToDate(listed *model.Status) bool {
	return listed != nil && !isLive(listed) && !t.incomplete && proto.Equal(listed, t.listed)
}

func (t *timeline) read(ctx context.Context, job *client.Handle) error {
	status, running, err := job.Running(ctx)
	if err != nil {
		return err
	}
	if t.spec == nil || hasGoneOn(t.status, status) {
		stored, err := job.Read(ctx, &model.ReadJobRequest{})
		if err != nil {
			return err
		}
		if stored.Revision != status.Revision { // It went on again between the two calls.
			return t.read(ctx, job)
		}
		t.reset(stored.Spec, status)
	}
	t.status = status
	t.running = running
	t.incomplete = true
	deadline := time.Now().Add(refreshTimeLimit)
	for i, counts := range status.Stages {
		st := &t.stages[i]
		ended := counts.Attempts - counts.Running
		for st.known+st.deleted < ended && len(st.blocks) > 0 {
			if len(st.queue) == 0 {
				st.beginPass(ended)
			}
			if err := t.readBlock(ctx, job, i, st.queue[0]); err != nil {
				return err
			}
			st.queue = st.queue[1:]
			if len(st.queue) == 0 {
				st.deleted = max(0, st.passTarget-st.known)
			}
			if time.Now().After(deadline) {
				return nil
			}
		}
		st.queue = nil
	}
	t.incomplete = false
	return nil
}

// showLastKnown takes the last status of a job that does not answer. Its spec and its ended attempts cannot be read,
// so the timeline has them only if it had them already.
func (t *timeline) showLastKnown(status *model.Status) {
	if t.spec == nil || hasGoneOn(t.status, status) {
		t.reset(nil, status)
	}
	t.status = status
	t.running = nil
	t.incomplete = false
}

// hasGoneOn reports whether the job was resumed between two statuses. It may then have other stages, and what was
// counted as deleted may be back.
func hasGoneOn(before, now *model.Status) bool {
	return now.Revision != before.Revision || now.History.ResumedAt() != before.History.ResumedAt() || before.Interrupted && !now.Interrupted
}

func (t *timeline) reset(spec *model.Spec, status *model.Status) {
	t.spec = spec
	t.stages = make([]stage, len(status.Stages))
	t.workers = nameTable{index: map[string]int64{}}
	t.resetAt = t.clock.Add(1)
	for i, st := range status.Stages {
		t.stages[i].blocks = make([]block, (st.Tasks+blockTasks-1)/blockTasks)
	}
}

// beginPass puts complete blocks last: they change only when a winner's file is lost.
func (st *stage) beginPass(ended int64) {
	st.passTarget = ended
	var last []int
	for i, b := range st.blocks {
		if b.complete {
			last = append(last, i)
		} else {
			st.queue = append(st.queue, i)
		}
	}
	st.queue = append(st.queue, last...)
}

func (t *timeline) readBlock(ctx context.Context, job *client.Handle, stageIndex, blockIndex int) error {
	from := int32(blockIndex * blockTasks)
	to := min(from+blockTasks, int32(t.status.Stages[stageIndex].Tasks))
	var rows []row
	var winners int32
	for o, err := range job.Outcomes(ctx, int32(stageIndex), from, to) {
		if err != nil {
			return err
		}
		rows = append(rows, t.endedRow(o))
		if attemptKind(o) == won {
			winners++
		}
	}
	st := &t.stages[stageIndex]
	b := &st.blocks[blockIndex]
	if !slices.Equal(rows, b.rows) {
		st.known += int64(len(rows) - len(b.rows))
		*b = block{version: t.clock.Add(1), rows: rows, complete: winners == to-from}
	}
	return nil
}
