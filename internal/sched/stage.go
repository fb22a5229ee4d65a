package sched

import (
	"cmp"
	"container/list"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

type task struct {
	claims [2]*claim
	winner *model.Outcome
	// stored is the revision of the winner's record.
	stored   int64
	setbacks *setbacks
	// queued says that the stage's again holds the task.
	queued bool
}

func (t *task) pending() bool {
	return t.claims == [2]*claim{} && (t.winner == nil || t.winner.Lost)
}

type stage struct {
	*model.Stage
	index int32
	tasks []task
	// claims holds the stage's claims, in the order in which they were mirrored.
	claims list.List

	// Every pending task is at or after next, or in again. Both may also hold tasks that are no longer pending.
	next  int32
	again []int32
	// suspects holds the tasks that must run alone, and perhaps some that have won since.
	suspects []*task

	// winners includes those that are lost.
	winners, lost int32
	// held counts the winners that are not lost, by Location.holder.
	held map[string]int32
	// unswept holds, by holder, the winners whose files are in no sweep yet. It is nil while they are needed.
	unswept map[string][]*model.Claim
	// changed is the last revision that wrote a winner.
	changed          int64
	failures, failed int64
	startedAt        int64
	totals           totals
	// counterBytes is what the winners' counters take in the store.
	counterBytes int64
	// offeredAt is when this leader first offered its tasks.
	offeredAt int64
	// passedAt is when the workers that have passed were last offered them, and 0 if there are new ones since.
	passedAt int64
}

func (st *stage) began(c *model.Claim) {
	st.startedAt = min(cmp.Or(st.startedAt, c.ClaimedAt), c.ClaimedAt)
}

// requeue offers a task that may have become pending before the fresh ones, so that a job that must fail does so soon.
func (st *stage) requeue(n int32) {
	if t := &st.tasks[n]; t.pending() && !t.queued {
		t.queued, st.passedAt = true, 0
		st.again = append(st.again, n)
	}
}

// unclaimed is about how many tasks are pending.
func (st *stage) unclaimed() int { return int(st.Tasks-st.winners+st.lost) - st.claims.Len() }

func (st *stage) mayHavePending() bool { return len(st.again) > 0 || st.next < st.Tasks }

// takeAgain removes and returns the first requeued task that is pending and suits. Like takeFresh, it drops those
// that are taken: the change that has one requeues it.
func (st *stage) takeAgain(taken, suits func(*task) bool) (int32, bool) {
	for i := 0; i < len(st.again); i++ {
		n := st.again[i]
		t := &st.tasks[n]
		free := t.pending() && !taken(t)
		if free && !suits(t) {
			continue
		}
		copy(st.again[1:i+1], st.again[:i])
		st.again, t.queued = st.again[1:], false
		if free {
			return n, true
		}
		i--
	}
	return 0, false
}

// takeFresh removes and returns the next pending task that is neither requeued nor taken.
func (st *stage) takeFresh(taken func(*task) bool) (int32, bool) {
	for st.next < st.Tasks {
		t := &st.tasks[st.next]
		st.next++
		if t.pending() && !t.queued && !taken(t) {
			return st.next - 1, true
		}
	}
	return 0, false
}

func (st *stage) putWinner(winner *model.Outcome, revision int64) {
	t := &st.tasks[winner.Claim.Task]
	if t.winner != nil {
		st.count(t.winner, -1)
	}
	t.winner, t.stored, st.unswept = winner, revision, nil
	st.count(winner, +1)
	st.changed = max(st.changed, revision)
	st.began(winner.Claim)
	st.requeue(winner.Claim.Task)
}

func (st *stage) count(winner *model.Outcome, sign int32) {
	st.winners += sign
	if winner.Lost {
		st.lost += sign
	} else if at := winner.Location; at != nil {
		st.held[at.ShuffleDir] += sign
	}
	st.counterBytes += int64(sign) * counterBytes(winner.Result)
	st.totals.add(winner, int64(sign))
}

// setbacks is what has gone wrong with a task in its job's present revision. It is nil for most tasks.
type setbacks struct {
	// cutOff counts those of the lost attempts that could not reach their input.
	failed, lost, cutOff int32
	// workers are those that should leave the task to others.
	workers []string
	// died holds the attempts that were lost with their workers.
	died []*model.Claim
}

func (b *setbacks) with(failure *model.Outcome) *setbacks {
	next := *cmp.Or(b, &setbacks{})
	class := failure.Problem.GetClass()
	switch {
	case blamesCode(failure):
		next.failed++
	case class == model.Problem_CLASS_WORKER_LOST:
		next.died = append(slices.Clip(next.died), failure.Claim)
	case failure.Lost && !failure.LossNotCounted, class == model.Problem_CLASS_UNFIT:
		next.lost++
		if failure.Problem.GetUnreachable() {
			next.cutOff++
		}
	}
	if (blamesCode(failure) || class == model.Problem_CLASS_UNFIT) && !next.shuns(failure.Claim.Worker) {
		next.workers = append(slices.Clip(next.workers), failure.Claim.Worker)
	}
	return &next
}

func (b *setbacks) shuns(worker string) bool { return b != nil && slices.Contains(b.workers, worker) }

func blamesCode(o *model.Outcome) bool {
	class := o.Problem.GetClass()
	return class == model.Problem_CLASS_FAILED || class == model.Problem_CLASS_PERMANENT
}
