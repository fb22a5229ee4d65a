package sim

import (
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// counter is the one that every attempt adds to.
const counter = "sim.n"

// A checker keeps its own account of the store's history and of what workers did. It trusts nothing that the
// scheduler says, not even a change's verb.
type checker struct {
	w *world

	// What the store holds, or has held.
	jobs    map[string]*jobHistory
	members map[string]*member
	claims  map[string]*claim
	// newest is the last attempt that was claimed.
	newest string
	// fleetChanges counts the workers that have joined, and those that have departed.
	fleetChanges int

	// What workers did, by attempt, and which process had each id.
	attempts   map[string]*attempt
	workerByID map[string]*worker

	// idle is the last slot that was seen idle beside a task, and idleSince when it first was.
	idle      missedAssignment
	idleSince time.Duration
}

// A jobHistory is what has been stored about a job.
type jobHistory struct {
	*model.Job
	// specs holds the spec of each revision.
	specs     map[int32]*model.Spec
	tasks     [][]task
	endedAt   time.Duration
	collected bool
	// purging is set once the records of a job that succeeded begin to go, which is before it is marked as purged.
	purging bool
	// writes counts its changes, and losses its attempts that were unfit and its files that were lost.
	writes, losses int
	// failedOn holds the workers on which an attempt has gone wrong, and whether one was ever unfit.
	failedOn map[string]bool
	// mayExclude says that some worker has failed to reach another.
	mayExclude bool
	// invalidatedFiles says that an invalidation has dropped a winner with files.
	invalidatedFiles bool
	// survivedAlone says that a task has lost a worker that ran nothing else, and has then won.
	survivedAlone bool
	// mayAwaitConfirmation says that a leader may have had to ask workers whether they run attempts without claims.
	mayAwaitConfirmation bool
	// overtakings counts how often other jobs have gone first during the wait.
	overtakings map[overtaking]int
	wait        wait
}

type task struct {
	claims [2]*claim
	winner *model.Outcome
	// failed counts the failures of the job's present revision, and unreachable its attempts that could not reach their input.
	failed, unreachable int32
	// died holds the attempts of that revision that were lost with their workers, since the last win. Those from
	// before it count again if the win is invalidated.
	died, diedBeforeWin []*model.Claim
}

type member struct {
	*model.Worker
	claims []*claim
}

// A claim is one that was stored, and what has become of it.
type claim struct {
	*model.Claim
	fence int64
	// held says that it is still stored, and orphaned that it went with its lease.
	held, orphaned bool
	// report is what its worker has sent.
	report *model.Outcome
	// won and inFailures say that it has had a record among the winners, and among the failures.
	won, inFailures bool
	// fetchFailed says that a reader could not get its file, and discarded that its worker has deleted that.
	fetchFailed, discarded bool
}

func newChecker(w *world) *checker {
	return &checker{
		w: w, jobs: map[string]*jobHistory{}, members: map[string]*member{}, claims: map[string]*claim{},
		attempts: map[string]*attempt{}, workerByID: map[string]*worker{},
	}
}

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation{fmt.Errorf(format, args...)})
	}
}

func (b *jobHistory) running() bool { return b.State == model.State_STATE_RUNNING }

func (b *jobHistory) task(at model.TaskID) *task { return &b.tasks[at.Stage][at.Task] }

// commit returns the index of the commit stage.
func (b *jobHistory) commit() int32 { return int32(len(b.tasks) - 2) }

// won reports whether every task of the stage has had a winner, and whole whether none of those is lost.
func (b *jobHistory) won(stage int32) (won, whole bool) {
	whole = true
	for _, t := range b.tasks[stage] {
		if t.winner == nil {
			return false, false
		}
		whole = whole && !t.winner.Lost
	}
	return true, whole
}

// ready reports whether a stage may run: all earlier tasks have won, and nothing that it reads is lost.
func (b *jobHistory) ready(stage int32) bool {
	for _, read := range b.Spec.Stages[stage].Reads {
		if _, whole := b.won(read); !whole {
			return false
		}
	}
	return b.allWon(stage)
}

// needed reports whether the stage is the first with a task that never had a winner, or has lost output that a needed
// stage reads.
func (b *jobHistory) needed(stage int32) bool {
	if won, whole := b.won(stage); !won || whole {
		return !won && b.allWon(stage)
	}
	for reader := stage + 1; int(reader) < len(b.tasks); reader++ {
		for _, read := range b.Spec.Stages[reader].Reads {
			if read == stage && b.needed(reader) {
				return true
			}
		}
	}
	return false
}

// allWon reports whether every task before the stage has had a winner.
func (b *jobHistory) allWon(stage int32) bool {
	for earlier := range stage {
		if won, _ := b.won(earlier); !won {
			return false
		}
	}
	return true
}
