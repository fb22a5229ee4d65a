package sched

import (
	"container/list"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A stage holds the tasks of one stage of a running job, with counts that spare most decisions a walk over them.
type stage struct {
	*model.Stage
	index int32
	tasks []task
	// needs is what each task needs of its worker, or nil, and amounts the part of that which a task uses up.
	needs   *model.Resources
	amounts model.Amounts
	// claims holds the stage's claims, in the order in which they were observed.
	claims list.List

	// Every task that needs a worker is at or after next, or in requeued. Both may also hold tasks that need none.
	next     int32
	requeued []int32
	// suspects holds the tasks that must run isolated, and perhaps some that have won since.
	suspects []*task

	// winners counts the tasks that have a winner, and lost those of them whose file is gone.
	winners, lost int32
	// filesIn counts the winners that are not lost, by shuffle directory.
	filesIn map[string]int32
	// lastUse is the index of the last stage for which the files are kept.
	lastUse int32
	// toDelete holds, by shuffle directory, the winners whose files no worker has been told to delete yet.
	// It is nil while the files are needed.
	toDelete map[string][]model.PackedOutcome
	// winnersVersion is the highest modRevision of a winner.
	winnersVersion int64
	// failureRecords counts the stored attempts that did not win, and codeFailures those that were the code's fault.
	failureRecords, codeFailures int64
	startedAt                    int64
	totals                       totals
	// failedPeak is the most that an attempt of this revision held when it was ended for its memory.
	failedPeak int64
	// counterBytes is what the winners' counters take in the store.
	counterBytes int64
	// offeredAt is when this leader first offered the stage's tasks to a worker.
	offeredAt int64
	// reofferedAt is when they were last offered to the workers that had declined. It is 0 if a task was requeued since.
	reofferedAt int64
	// recalledAt is when other jobs' prefetched claims were last recalled for them.
	recalledAt int64
	// stoppedPrefetch says that claims which were prefetched after reused tasks have waited long.
	stoppedPrefetch bool
	// meeting is how many workers met the needs at countedAt.
	meeting   int
	countedAt int64
}

func (st *stage) noteStart(c *model.Claim) {
	if st.startedAt == 0 || c.ClaimedAt < st.startedAt {
		st.startedAt = c.ClaimedAt
	}
}

// requeue puts a task that needs a worker ahead of the fresh ones, so that a job that must fail does so soon.
func (st *stage) requeue(n int32) {
	t := &st.tasks[n]
	if t.needsWorker() && !t.requeued {
		t.requeued = true
		st.requeued = append(st.requeued, n)
		st.reofferedAt = 0
	}
}

// unclaimed is about how many tasks need a worker. It is too low by one for each backup attempt.
func (st *stage) unclaimed() int { return int(st.Tasks-st.winners+st.lost) - st.claims.Len() }

// hasWork reports whether a task needs a worker. It drops those that need none from the front of both lists.
func (st *stage) hasWork() bool {
	for len(st.requeued) > 0 && !st.tasks[st.requeued[0]].needsWorker() {
		st.tasks[st.requeued[0]].requeued = false
		st.requeued = st.requeued[1:]
	}
	for st.next < st.Tasks && (!st.tasks[st.next].needsWorker() || st.tasks[st.next].requeued) {
		st.next++
	}
	return st.mayHaveWork()
}

// mayHaveWork is hasWork while a batch is being filled, when a task may have a claim that is not stored yet.
func (st *stage) mayHaveWork() bool { return len(st.requeued) > 0 || st.next < st.Tasks }

// takeRequeued removes and returns the first requeued task that needs a worker and that the caller wants. It drops the
// tasks that already have a change in the batch, since storing that change requeues them if need be.
func (st *stage) takeRequeued(b *batch, wanted func(*task) bool) (int32, bool) {
	for i := 0; i < len(st.requeued); {
		n := st.requeued[i]
		t := &st.tasks[n]
		available := t.needsWorker() && !b.tasks[t]
		if available && !wanted(t) {
			i++
			continue
		}
		// Moving the few entries before i is cheaper than moving the many after it.
		copy(st.requeued[1:i+1], st.requeued[:i])
		st.requeued = st.requeued[1:]
		t.requeued = false
		if available {
			return n, true
		}
	}
	return 0, false
}

// takeFresh returns the next task that needs a worker, is not requeued, and has no change in the batch.
func (st *stage) takeFresh(b *batch) (int32, bool) {
	for st.next < st.Tasks {
		t := &st.tasks[st.next]
		st.next++
		if t.needsWorker() && !t.requeued && !b.tasks[t] {
			return st.next - 1, true
		}
	}
	return 0, false
}

func (st *stage) putWinner(winner *model.Outcome, packed model.PackedOutcome, modRevision int64) {
	t := &st.tasks[winner.Claim.Task]
	if t.winner.Exists() {
		st.count(t.winner.Unpack(), -1)
	}
	t.setWinner(packed, winner.Lost, modRevision)
	st.count(winner, +1)
	st.toDelete = nil
	st.winnersVersion = max(st.winnersVersion, modRevision)
	st.noteStart(winner.Claim)
	st.requeue(winner.Claim.Task)
}

// count adds a winner to the stage's counts, or with a sign of -1 takes it out.
func (st *stage) count(winner *model.Outcome, sign int32) {
	st.winners += sign
	if winner.Lost {
		st.lost += sign
	} else if winner.Location != nil {
		st.filesIn[winner.Location.ShuffleDir] += sign
	}
	st.counterBytes += int64(sign) * counterBytes(winner.Result)
	st.totals.add(winner, int64(sign))
}
