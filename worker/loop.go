package worker

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched/workerstate"
)

const (
	// progressEvery is how often news of a young attempt goes out. That of an older one waits for the next call, so
	// that a worker with long tasks costs the leader one call a second.
	progressEvery       = 250 * time.Millisecond
	frequentProgressAge = 3 * time.Second
	// leaveTimeout bounds a leaving worker's wait for a coordinator. A leader ends its lease soon after.
	leaveTimeout = time.Second
)

// A loop carries out the roster's decisions. One goroutine owns it, and never waits for storage, a child or a call.
type loop struct {
	Config
	roster   *workerstate.State
	scratch  *scratch
	children *childPool
	calls    syncState

	shuffleDir *exchange.ShuffleDir
	// inherited lists the jobs that had files on the shelf at the start.
	inherited    []string
	freeingSpace atomic.Bool

	jobs     map[string]*jobCache
	jobsSeen int
	running  map[string]*attempt
	// busyAt is when the last attempt ended, or else when the worker started.
	busyAt time.Time

	ended       chan *model.Outcome
	syncResults chan syncResult
	deletions   chan deletion
	// stopped is closed once the loop no longer receives.
	stopped    <-chan struct{}
	background sync.WaitGroup
}

func (l *loop) run(ctx context.Context, drain <-chan struct{}) error {
	// Calls outlive ctx, to say goodbye.
	calls, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	l.deletions, l.stopped = make(chan deletion), calls.Done()
	l.calls.due = time.NewTimer(0)
	defer l.calls.due.Stop()
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	l.busyAt = time.Now()

	// A worker that is in a hurry does not wait for absent coordinators, even with reports to deliver.
	stop, draining, inHurry, saidWhy := ctx.Done(), false, false, false
	beginDrain := func() {
		draining = true
		l.roster.Drain()
		l.calls.sendSoon()
	}
	for {
		select {
		case <-l.calls.due.C:
			l.send(calls)
		case a := <-l.syncResults:
			if refused(a.err) && !l.calls.joined {
				return fmt.Errorf("the coordinators refuse this worker: %w", a.err)
			}
			l.receive(ctx, a)
			// A claim that is still listed has yet to be handed back, or its report to be stored.
			if a.err == nil && a.request.Leaving && len(a.reply.Claims) == 0 {
				return nil
			}
		case outcome := <-l.ended:
			l.finish(ctx, outcome)
		case d := <-l.deletions:
			l.roster.Deleted(d.claims, d.ok)
			l.calls.sendSoon()
		case <-tick.C:
			l.gatherProgress()
			l.freeDiskSpace()
			if l.PersistentChild == nil {
				l.background.Go(l.children.closeExpired)
			}
			if !inHurry && l.idleTooLong() {
				l.Logger.Info("leaving for want of work", "idle", l.IdleTimeout)
				inHurry = true
				beginDrain()
			}
		case <-drain:
			drain = nil
			beginDrain()
		case <-stop: // Attempts run under ctx, so they are being killed.
			stop, inHurry = nil, true
			beginDrain()
		case <-l.calls.giveUp:
			l.Logger.Debug("left without a coordinator's answer")
			return nil
		}
		if !draining || len(l.running) > 0 {
			continue
		}
		if needed := l.roster.NeededJobs(); len(needed) > 0 && !inHurry {
			if !saidWhy && l.roster.Empty() {
				saidWhy = true
				l.Logger.Info("staying to serve map output", "jobs", needed)
			}
			continue
		}
		l.roster.Leave()
		if l.calls.giveUp == nil && (inHurry || l.roster.Empty()) {
			l.calls.giveUp = time.After(leaveTimeout - l.calls.downFor())
		}
	}
}

func (l *loop) idleTooLong() bool {
	over := time.Since(l.busyAt) - l.IdleTimeout
	return l.IdleTimeout > 0 && len(l.running) == 0 && over >= 0 && (over >= l.Linger || len(l.roster.NeededJobs()) == 0)
}

func (l *loop) apply(ctx context.Context, effects workerstate.Effects) {
	if effects.Rejoined {
		l.Logger.Warn("this worker's lease has ended; joining anew", "killed", len(effects.Kill), "id", l.roster.ID())
		// The cluster may have been restored, after which a revision's number can come to mean something else.
		for _, j := range l.jobs {
			j.specs.clear()
			j.storage.clear()
			j.winners.clear()
		}
	}
	for _, name := range effects.Kill {
		l.running[name].kill(nil)
	}
	for _, claim := range effects.Start {
		l.start(ctx, claim)
	}
	for _, claim := range effects.Losers {
		l.background.Go(func() { l.shuffleDir.Discard(claim.Job, claim.Attempt) })
	}
	l.deleteUnneeded(ctx, effects.Delete)
	for _, id := range effects.Forget {
		l.forget(id)
	}
}

// cacheFor returns what the worker keeps for a job, which each request lists from now on.
func (l *loop) cacheFor(id string) *jobCache {
	if l.jobs[id] == nil {
		// A job that is retried gets a new directory, since its old one may still be on its way out.
		l.jobsSeen++
		dir := filepath.Join(l.scratch.dir.Name(), fmt.Sprintf("job-%d", l.jobsSeen))
		l.jobs[id] = &jobCache{id: id, dir: dir, config: &l.Config, shuffleDir: l.shuffleDir}
	}
	return l.jobs[id]
}

func (l *loop) start(ctx context.Context, claim *model.Claim) {
	j := l.cacheFor(claim.Job)
	j.attempts++
	ctx, kill := context.WithCancelCause(ctx)
	a := &attempt{config: &l.Config, children: l.children, job: j, claim: claim, kill: kill, started: time.Now()}
	l.running[claim.Attempt] = a
	l.background.Go(func() {
		defer kill(nil)
		l.ended <- a.run(ctx)
	})
}

func (l *loop) finish(ctx context.Context, outcome *model.Outcome) {
	a := l.running[outcome.Claim.Attempt]
	delete(l.running, outcome.Claim.Attempt)
	a.job.attempts--
	l.busyAt = time.Now()
	effects := l.roster.Ended(outcome)
	if len(effects.Discard) > 0 {
		l.background.Go(func() { endsSoon(detach(a.discard)) })
	}
	l.apply(ctx, effects)
	if outcome.Problem == nil && l.roster.HasBacklog() {
		l.calls.sendBatched()
	} else {
		l.calls.sendSoon()
	}
}

// forget leaves a job alone while its attempts die. The next request lists it again, and so does the reply.
func (l *loop) forget(id string) {
	j := l.jobs[id]
	if j == nil || j.attempts > 0 {
		return
	}
	delete(l.jobs, id)
	l.background.Go(func() {
		l.children.closeIdle(func(p *process) bool { return p.job == j })
		l.removeMapOutput(id)
		if err := removeTree(j.dir); err != nil {
			l.Logger.Warn("cannot remove scratch files", "job", id, "error", err)
		}
	})
}

func (l *loop) gatherProgress() {
	for name, a := range l.running {
		if progress := a.progress.Swap(nil); progress != nil {
			l.roster.Progress(name, progress)
			if time.Since(a.started) < frequentProgressAge {
				l.calls.sendSoon()
			}
		}
	}
}
