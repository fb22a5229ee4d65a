package sim

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// drainTimeout is short, so that it sometimes runs out.
const drainTimeout = 3 * time.Second

// A disk is a scratch directory, which may outlast its worker.
type disk struct {
	holder string
	// server is the last worker that had it.
	server *worker
	// files holds the attempts that have written one, and kept the jobs that it keeps them for.
	files []*attempt
	kept  []string
}

func (a *attempt) onWorker() bool { return a.job.spec.OnWorkers(a.stage()) }

// fetch follows package exchange: it returns why the attempt cannot have the files that other workers hold.
func (a *attempt) fetch() *model.Problem {
	k := a.worker
	gone := model.Problemf(model.Problem_CLASS_INPUT_LOST, "a worker's file is gone")
	cut := model.Problemf(model.Problem_CLASS_INPUT_LOST, "a worker cannot be reached")
	cut.Unreachable = true
	// A job that can never fail need not end while its workers cannot reach each other.
	firewalls := !k.calm || a.job.spec.Policy.MaxAttempts > 0
	reached, unreached := map[*disk]bool{}, map[*disk]bool{}
	for _, source := range a.sources {
		switch from := source.worker.disk; {
		case !source.onWorker() || from == k.disk:
		case from.server.dead:
			gone.AddLostSource(source.Claim)
		case firewalls && (from.server.hidden || k.deaf):
			cut.AddLostSource(source.Claim)
			unreached[from] = true
		case source.damage == missing:
			gone.AddLostSource(source.Claim)
		default:
			reached[from] = true
			if from.server != source.worker {
				k.reached["file outlived its worker"]++
			}
		}
	}
	switch {
	case gone.LostSource != nil:
		return gone
	case cut.LostSource == nil:
		return nil
	case len(unreached) > max(len(reached), 1):
		cut.Class, cut.LostSource, cut.OtherLostSources = model.Problem_CLASS_UNFIT, nil, nil
	}
	return cut
}

// toldOfFiles demands that a worker hears of exactly the jobs that have yet to read a winner's file on its disk.
func (c *checker) toldOfFiles(t *term, request *model.SyncRequest, reply *model.SyncResponse) {
	for _, id := range request.Jobs {
		b, needed := c.books[id], false
		for reader, stage := range b.Spec.Stages {
			_, whole := b.won(int32(reader))
			needed = needed || !whole && slices.ContainsFunc(stage.Reads, func(read int32) bool {
				return slices.ContainsFunc(b.tasks[read], func(t task) bool {
					run := c.runs[t.winner.GetClaim().GetAttempt()]
					return run != nil && !t.winner.Lost && run.onWorker() && run.worker.disk == c.lives[request.Worker.Id].disk
				})
			})
		}
		needed = needed && b.running() && !b.Sealed
		require(t.deposed() || needed == slices.Contains(reply.NeededJobs, id),
			"%s misleads %s: whether %s needs its files is %t", t.name, request.Worker.Id, id, needed)
	}
}

func (c *checker) dropped(loser *model.Claim) {
	c.w.note("loser's file dropped", loser.Attempt)
	b := c.books[loser.Job]
	require(!b.running() || !b.Spec.Has(loser.TaskID()) || b.task(loser.TaskID()).winner.GetClaim().GetAttempt() != loser.Attempt,
		"promise 1: the file of %s is dropped, and it is the winner", loser.Attempt)
	c.claims[loser.Attempt].discarded, c.runs[loser.Attempt].damage = true, missing
}
