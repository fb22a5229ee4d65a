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
	shuffleDir string
	// server is the last worker that had it.
	server *worker
	// files holds the attempts that have written a file here, and kept the jobs whose files are kept.
	files []*attempt
	kept  []string
}

func (a *attempt) onWorker() bool { return a.job.spec.OnWorkers(a.stage()) }

// fetch models the shuffle between workers. It returns why the attempt cannot get its input, or nil if it can.
func (a *attempt) fetch() *model.Problem {
	k := a.worker
	gone := model.Problemf(model.Problem_CLASS_INPUT_LOST, "a worker's file is gone")
	cut := model.Problemf(model.Problem_CLASS_INPUT_LOST, "a worker cannot be reached")
	cut.Unreachable = true
	// A job that can never fail need not end while its workers cannot reach each other.
	firewalls := !k.faultsOver || a.job.spec.Policy.MaxAttempts > 0
	reached := map[*disk]bool{}
	unreached := map[*disk]bool{}
	for _, source := range a.sources {
		switch from := source.worker.disk; {
		case !source.onWorker() || from == k.disk:
		case from.server.dead:
			gone.AddLostSource(source.Claim)
		case firewalls && (from.server.refusesPeers || k.reachesNoPeers):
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
		cut.Class = model.Problem_CLASS_UNFIT
		cut.LostSource = nil
		cut.OtherLostSources = nil
	}
	return cut
}

// checkNeededJobs demands that a worker hears of exactly the jobs that have yet to read a winner's file on its disk.
func (c *checker) checkNeededJobs(t *term, request *model.SyncRequest, reply *model.SyncResponse) {
	for _, id := range request.Jobs {
		b := c.jobs[id]
		needed := false
		for reader, stage := range b.Spec.Stages {
			_, whole := b.won(int32(reader))
			needed = needed || !whole && slices.ContainsFunc(stage.Reads, func(read int32) bool {
				return slices.ContainsFunc(b.tasks[read], func(t task) bool {
					run := c.attempts[t.winner.GetClaim().GetAttempt()]
					return run != nil && !t.winner.Lost && run.onWorker() && run.worker.disk == c.workerByID[request.Worker.Id].disk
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
	b := c.jobs[loser.Job]
	require(!b.running() || !b.Spec.Has(loser.TaskID()) || b.task(loser.TaskID()).winner.GetClaim().GetAttempt() != loser.Attempt,
		"promise 1: the file of %s is dropped, and it is the winner", loser.Attempt)
	c.claims[loser.Attempt].discarded = true
	c.attempts[loser.Attempt].damage = missing
}
