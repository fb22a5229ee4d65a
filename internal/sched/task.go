package sched

import "github.com/sheaf-mr/sheaf/internal/model"

// A taskState is where a task stands, according to the store. Only the four methods below change it:
//
//	addClaim      pending -> running        lost -> rerunning
//	removeClaim   running -> pending        rerunning -> lost        (when the last claim goes)
//	setWinner     pending, lost -> done     done -> lost             (if the record says that the file is gone)
//	clearWinner   done, lost -> pending
//
// The change that stores a winner first deletes the task's claims, so a task that succeeds passes through pending or
// lost on its way to done. There is no failed state: the task is pending again, or else its whole job ends.
type taskState uint8

const (
	// taskPending has no winner, and waits for a worker.
	taskPending taskState = iota
	// taskRunning has no winner, and is claimed by one or two attempts.
	taskRunning
	// taskDone has a winner, whose output is taken to exist.
	taskDone
	// taskLost has a winner whose file is gone, and waits for a worker. The winner is kept so that its digest can be
	// compared with that of the next.
	taskLost
	// taskRerunning is a lost task that is claimed again.
	taskRerunning
)

// A task is kept small, since the leader has one for every task of every running job.
type task struct {
	// claims holds the first attempt and the backup attempt, by Claim.Copy.
	claims [2]*claim
	winner model.PackedOutcome
	// modRevision is that of the winner's record, or 0.
	modRevision int64
	// history is nil unless an attempt has gone wrong.
	history *failureHistory
	state   taskState
	// requeued says that the task is in its stage's list of that name.
	requeued bool
}

func (t *task) addClaim(c *claim) {
	t.claims[c.Copy] = c
	switch t.state {
	case taskPending:
		t.state = taskRunning
	case taskLost:
		t.state = taskRerunning
	}
}

func (t *task) removeClaim(c *claim) {
	t.claims[c.Copy] = nil
	switch {
	case t.otherAttempt(c) != nil:
	case t.state == taskRunning:
		t.state = taskPending
	case t.state == taskRerunning:
		t.state = taskLost
	}
}

func (t *task) setWinner(winner model.PackedOutcome, lost bool, modRevision int64) {
	t.winner, t.modRevision = winner, modRevision
	switch {
	case !lost:
		t.state = taskDone
	case t.isClaimed(): // A new leader may load the claim before the winner.
		t.state = taskRerunning
	default:
		t.state = taskLost
	}
}

func (t *task) clearWinner() {
	if t.winner.Exists() && t.history != nil {
		t.history.deaths = nil // The task has won since, so it did not kill those workers.
	}
	t.winner, t.modRevision = model.PackedOutcome{}, 0
	if t.isClaimed() {
		t.state = taskRunning
	} else {
		t.state = taskPending
	}
}

func (t *task) needsWorker() bool { return t.state == taskPending || t.state == taskLost }

func (t *task) isClaimed() bool { return t.state == taskRunning || t.state == taskRerunning }

// otherAttempt returns the claim that runs beside c, or nil.
func (t *task) otherAttempt(c *claim) *claim { return t.claims[1-c.Copy] }
