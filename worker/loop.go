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
	// progressEvery is how often the worker reports the progress of an attempt that is younger than
	// frequentProgressAge, or whose stderr somebody is reading. That of any other waits for the next Sync, so that a
	// worker with long tasks costs the leader only one call a second.
	progressEvery       = 250 * time.Millisecond
	frequentProgressAge = 3 * time.Second
	// leaveTimeout is how long a leaving worker waits for a coordinator. Its lease then expires by itself.
	leaveTimeout = time.Second
)

// A phase says how far the worker has got with shutting down. It only rises.
type phase int

const (
	working phase = iota
	// A draining worker takes no new work. It stays until its outcomes are stored and no job needs its map output.
	draining
	// A stopping worker waits for neither of these for longer than leaveTimeout.
	stopping
)

// A loop is the worker's main goroutine. It passes events to workerstate.State, which decides what to start, kill and
// delete, and carries those decisions out. It never waits for storage, a child or a call: other goroutines do, and send
// it their results.
type loop struct {
	Config
	state    *workerstate.State
	scratch  *scratch
	children *childPool
	calls    syncState

	phase         phase
	loggedStaying bool

	shuffleDir *exchange.ShuffleDir
	// inherited lists the jobs whose map output this worker took over from a dead one when it started.
	inherited    []string
	freeingSpace atomic.Bool

	jobs     map[string]*jobCache
	jobsSeen int
	// running holds the attempts by name.
	running map[string]*attempt
	// busyAt is when the last attempt ended, or else when the worker started.
	busyAt time.Time

	ended       chan *model.Outcome
	syncResults chan syncResult
	deletions   chan deletion
	// stopped is closed once the loop no longer receives.
	stopped    chan struct{}
	background sync.WaitGroup
}

func (l *loop) run(ctx context.Context, drain <-chan struct{}) error {
	// Calls outlive ctx, so that a worker that is stopped can still report and give up its lease.
	callCtx, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	l.calls.due = time.NewTimer(0)
	defer l.calls.due.Stop()
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	l.busyAt = time.Now()

	stop := ctx.Done()
	for {
		select {
		case <-l.calls.due.C:
			l.send(callCtx)
		case result := <-l.syncResults:
			if refused(result.err) && !l.calls.joined {
				return fmt.Errorf("the coordinators refuse this worker: %w", result.err)
			}
			l.receive(ctx, result)
			// While the reply lists a claim, the leader has yet to store that claim's outcome.
			if result.err == nil && result.request.Leaving && len(result.reply.Claims) == 0 {
				return nil
			}
		case outcome := <-l.ended:
			l.finish(ctx, outcome)
		case d := <-l.deletions:
			l.state.Deleted(d.claims, d.ok)
			l.calls.sendSoon()
		case <-tick.C:
			l.sendProgressIfDue()
			l.freeDiskSpace()
			if l.PersistentChild == nil {
				l.background.Go(l.children.closeExpired)
			}
			if l.phase != stopping && l.idleTooLong() {
				l.Logger.Info("leaving for want of work", "idle", l.IdleTimeout)
				l.beginShutdown(stopping)
			}
		case <-drain:
			drain = nil
			l.beginShutdown(draining)
		case <-stop: // Attempts run under ctx, so they are already being killed.
			stop = nil
			l.beginShutdown(stopping)
		case <-l.calls.giveUp:
			l.Logger.Debug("left without a coordinator's answer")
			return nil
		}
		if l.phase != working && len(l.running) == 0 {
			l.leaveIfDone()
		}
	}
}

func (l *loop) beginShutdown(next phase) {
	l.phase = max(l.phase, next)
	l.state.Drain()
	l.calls.sendSoon()
}

// leaveIfDone asks the leader to end the lease, unless the worker must stay to serve map output.
func (l *loop) leaveIfDone() {
	needed := l.state.NeededJobs()
	if len(needed) > 0 && l.phase == draining {
		if !l.loggedStaying && l.state.Empty() {
			l.loggedStaying = true
			l.Logger.Info("staying to serve map output", "jobs", needed)
		}
		return
	}
	l.state.Leave()
	if l.calls.giveUp == nil && (l.phase == stopping || l.state.Empty()) {
		l.calls.giveUp = time.After(leaveTimeout - l.calls.downFor())
	}
}

func (l *loop) idleTooLong() bool {
	over := time.Since(l.busyAt) - l.IdleTimeout
	return l.IdleTimeout > 0 && len(l.running) == 0 && over >= 0 && (over >= l.Linger || len(l.state.NeededJobs()) == 0)
}

func (l *loop) apply(ctx context.Context, effects workerstate.Effects) {
	if effects.Rejoined {
		l.Logger.Warn("this worker's lease has ended; joining anew", "killed", len(effects.Kill), "id", l.state.ID())
		// The cluster may have been restored from a backup, after which the same revision can name another spec.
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

// cacheFor returns the cache of a job, and makes one if there is none. Each Sync lists the jobs that have one, so that
// the leader can say when to forget them.
func (l *loop) cacheFor(id string) *jobCache {
	if l.jobs[id] == nil {
		// A job that is retried gets a new directory, since its old one may still be being removed.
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
	effects := l.state.Ended(outcome)
	if len(effects.Discard) > 0 {
		l.background.Go(func() { endsSoon(detach(a.discard)) })
	}
	l.apply(ctx, effects)
	if outcome.Problem == nil && l.state.HasBacklog() {
		l.calls.sendBatched()
	} else {
		l.calls.sendSoon()
	}
}

// forget removes a job's cache, children and files. While attempts of the job are still being killed it does nothing:
// the next Sync lists the job again, and the reply repeats the order.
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
