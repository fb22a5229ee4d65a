package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched/workerstate"
)

func lists(reply *model.SyncResponse, attempt string) bool {
	return slices.ContainsFunc(reply.Claims, func(c *model.Claim) bool { return c.Attempt == attempt })
}

func (c *checker) reported(request *model.SyncRequest) {
	for _, o := range request.Finished {
		c.claims[o.Claim.Attempt].report = o
	}
}

// replySent checks a reply as it leaves the leader: each claim that it lists is stored, and none that it leaves out is.
func (c *checker) replySent(t *term, request *model.SyncRequest, reply *model.SyncResponse) {
	id := request.Worker.Id
	if reply.Expired {
		lease := cmp.Or(reply.Lease, request.Worker.Lease)
		require(t.deposed() || c.w.leaseEnded(lease), "promise 5: %s tells %s that its lease has ended, and it has not", t.name, id)
		return
	}
	c.checkNeededJobs(t, request, reply)
	c.checkUnneeded(t, request, reply)
	for _, listed := range reply.Claims {
		stored := c.claims[listed.Attempt]
		require(stored != nil && stored.Worker == id, "%s tells %s of %s before it is stored", t.name, id, listed.Attempt)
	}
	if m := c.members[id]; m != nil {
		for _, held := range m.claims {
			if held.fence <= t.fence && !lists(reply, held.Attempt) {
				require(false, "%s tells %s to drop %s, which is still stored", t.name, id, held.Attempt)
			}
		}
	}
}

// replyReceived checks what a worker makes of a reply.
func (c *checker) replyReceived(k *worker, request *model.SyncRequest, reply *model.SyncResponse, effects workerstate.Effects) {
	if c.w.transcript != nil && (len(effects.Start)+len(effects.Kill) > 0 || reply.Expired) {
		c.w.say("%s hears reply %d of leader@%d: expired=%t kill=%v", request.Worker.Id, reply.Sequence, reply.Fence, reply.Expired, effects.Kill)
	}
	for _, name := range effects.Kill {
		require(!c.claims[name].held || effects.Rejoined, "promise 5: %s kills %s, whose claim is still stored", k.name, name)
	}
	rejoined := k.state.ID() != k.currentID
	newer := cmp.Or(cmp.Compare(reply.Fence, k.newest.GetFence()), cmp.Compare(reply.Sequence, k.newest.GetSequence())) > 0
	if !newer || request.Worker.Id != k.currentID {
		require(len(effects.Start)+len(effects.Kill)+len(effects.Forget)+len(effects.Losers)+len(effects.Delete) == 0 && !rejoined,
			"%s obeys reply %d of leader@%d, which is stale", k.name, reply.Sequence, reply.Fence)
		if reply.Fence < k.newest.GetFence() {
			c.w.reached["reply of a deposed leader"]++
		} else {
			c.w.reached["stale reply"]++
		}
		return
	}
	k.newest = reply
	if reply.Recall {
		c.w.reached["recalled"]++
	}
	k.currentID = k.state.ID()
	require(rejoined == reply.Expired, "%s must join again when it is told that its lease has ended, and only then", k.name)
	if rejoined {
		c.w.reached["joined again"]++
	}
	for _, a := range k.running {
		if !a.killed && !lists(reply, a.Attempt) && !slices.Contains(effects.Kill, a.Attempt) {
			require(false, "%s goes on with %v, which it should not have", k.name, a)
		}
	}
}

func (c *checker) started(a *attempt) {
	k := a.worker
	c.w.say("%s starts %v", k.name, a)
	require(c.attempts[a.Attempt] == nil, "%v is started twice", a)
	require(c.claims[a.Attempt] != nil && c.workerByID[a.Worker] == k, "%s starts %v, which was never stored for it", k.name, a)
	require(len(k.running) <= int(k.slots), "%s runs more attempts than it has slots", k.name)
	c.checkIsolation(a)
	c.checkOffers(a)
	c.checkMaxRunning(c.jobs[a.Job])
	c.attempts[a.Attempt] = a
}

// opened returns the file that a reader was told to use.
func (c *checker) opened(reader *attempt, source *model.Claim) *attempt {
	stored := c.claims[source.Attempt]
	require(stored != nil && stored.won, "promise 1: %v reads %v, which has never won", reader, source)
	return c.attempts[source.Attempt]
}

func (c *checker) ended(a *attempt) {
	problem := a.outcome.Problem
	if c.w.transcript != nil {
		how := fmt.Sprintf("digest %x", a.outcome.Result.GetDigest())
		if problem != nil {
			how = fmt.Sprint(problem.Message, " ", problem.LostSource.GetAttempt())
		}
		c.w.say("%s ends %v: %s", a.worker.name, a, how)
	}
	if problem.GetUnreachable() {
		c.jobs[a.Job].mayExclude = true
	}
	switch {
	case problem == nil && a.stage().Kind == model.Stage_KIND_COMMIT && !a.Check:
		c.published(a)
	case problem.GetLostSource() != nil:
		c.claims[problem.LostSource.Attempt].fetchFailed = true
		for _, source := range problem.OtherLostSources {
			c.claims[source.Attempt].fetchFailed = true
		}
	}
}

func (c *checker) discarded(attempt string) {
	c.w.note("file discarded", attempt)
	require(!c.claims[attempt].won, "promise 1: the file of %s is discarded, and it has won", attempt)
	c.claims[attempt].discarded = true
}

func (c *checker) forgot(k *worker, job string) {
	b := c.jobs[job]
	require(b.Purged || b.State == model.State_STATE_SUCCEEDED, "%s deletes the files of %s, which may still need them", k.name, job)
}
