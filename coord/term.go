package coord

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
	"github.com/sheaf-mr/sheaf/store"
)

const (
	// advanceEvery is how late an idle leader may notice that a back-off or a held call has ended.
	advanceEvery  = 50 * time.Millisecond
	collectEvery  = 10 * time.Second
	revokedAtOnce = 16
)

// A term drives one leader.Loop with real time and a real store. The loop makes all the decisions.
type term struct {
	*store.Term
	coordinator *Coordinator
	// ctx ends with the term.
	ctx context.Context
	// wake tells run that the loop has had an event.
	wake chan struct{}

	// mu protects the fields below. It is never held during I/O, so a slow write delays no renewal of a lease.
	mu   sync.Mutex
	loop *leader.Loop
	// jobEnded has a channel for each running job that is watched, which is closed when the job ends.
	jobEnded map[string]chan struct{}
	// warnedAt is when the log last said that the store is nearly full.
	warnedAt time.Time
}

// lead loads a scheduler from the store, and serves calls with it until the term ends or the loop stops.
// If the store is full, the term only reads.
func (c *Coordinator) lead(ctx context.Context, stored *store.Term) error {
	var leaseTicker sync.WaitGroup
	defer leaseTicker.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()

	began := time.Now()
	scheduler, err := c.load(ctx, stored)
	if err != nil {
		return err
	}
	leases, err := c.store.Leases(ctx)
	if err != nil {
		return err
	}
	config := leader.Config{Scheduler: scheduler, Leases: leases, LeaseTTL: cmp.Or(c.config.Lease, defaultLease), StoreFull: stored.Full}
	t := &term{
		Term: stored, coordinator: c, ctx: ctx, wake: make(chan struct{}, 1),
		loop: leader.New(config, time.Now()), jobEnded: map[string]chan struct{}{},
	}
	leaseTicker.Go(t.tickLeases)
	if stored.Full == nil {
		c.log.Info("leading", "fence", t.Fence, "loaded_in", time.Since(began))
	}
	c.publish(t, nil)
	defer c.publish(nil, nil)
	return t.run()
}

// load also ends the leases of workers that died with an earlier process, if Config.ForgetWorkers asks for that.
func (c *Coordinator) load(ctx context.Context, stored *store.Term) (*sched.Scheduler, error) {
	scheduler := sched.New(stored.Fence)
	scheduler.OwnWorkers = c.config.ForgetWorkers
	var leases []int64
	err := stored.Load(ctx, func(e model.Entry) {
		scheduler.Observe(e)
		if e.Table == model.Workers {
			leases = append(leases, e.Lease)
		}
	})
	if err != nil || !c.oldWorkersRemain || stored.Full != nil {
		return scheduler, err
	}
	for _, lease := range leases {
		if err := stored.Revoke(ctx, lease); err != nil {
			return nil, err
		}
		select {
		case id := <-stored.Departures:
			c.log.Info("worker gone", "worker", id)
			scheduler.LeaseEndedWithCoordinator(id)
		case <-time.After(leader.DepartureWait):
			return nil, errors.New("the store has not reported the end of a lease that was revoked")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.oldWorkersRemain = false
	return scheduler, nil
}

// send gives the loop an event, and has run advance it.
func (t *term) send(event func()) {
	t.locked(event)
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *term) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}

// receive waits for the loop's answer to a call.
func receive[T any](ctx context.Context, t *term, answers <-chan T) (T, error) {
	var none T
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return none, unavailable(ctx.Err())
	case <-t.ctx.Done():
		return none, errTermEnded()
	}
}

func errTermEnded() error { return unavailable(errors.New("the leader has changed")) }

// run advances the loop and carries out its writes and reads, one at a time.
func (t *term) run() error {
	tick := time.Tick(advanceEvery)
	nextCollection := time.Now().Add(collectEvery)
	for t.ctx.Err() == nil {
		for range len(t.Departures) {
			t.workerGone(<-t.Departures)
		}
		if now := time.Now(); now.After(nextCollection) {
			nextCollection = now.Add(collectEvery)
			t.locked(func() { t.loop.CollectGarbage(now) })
		}
		output, err := t.advance()
		switch {
		case err != nil:
			return err
		case output.Write != nil:
			t.write(output.Write)
		case output.Reload != nil:
			err := t.LoadTasks(t.ctx, output.Reload, output.StoreRevision, func(e model.Entry) {
				t.locked(func() { t.loop.Observe(e) })
			})
			t.locked(func() { t.loop.Reloaded(err) })
		default:
			select {
			case id := <-t.Departures:
				t.workerGone(id)
			case <-t.wake:
			case <-tick:
			case <-t.ctx.Done():
			}
		}
	}
	return t.ctx.Err()
}

func (t *term) advance() (leader.Output, error) {
	used, quota := t.coordinator.store.Space()
	t.mu.Lock()
	defer t.mu.Unlock()
	wasNearlyFull := t.loop.NearlyFull()
	output, err := t.loop.Advance(time.Now(), leader.Space{Used: used, Quota: quota})
	if t.loop.NearlyFull() && !wasNearlyFull && time.Since(t.warnedAt) > warnEvery {
		t.coordinator.log.Warn(leader.ErrNearlyFull.Error())
		t.warnedAt = time.Now()
	}
	for _, job := range output.Ended {
		if ended := t.jobEnded[job]; ended != nil {
			close(ended)
			delete(t.jobEnded, job)
		}
	}
	return output, err
}

func (t *term) write(changes []model.Change) {
	began := time.Now()
	applied, storeRevision, err := t.Apply(t.ctx, changes)
	if t.coordinator.config.Wrote != nil {
		t.coordinator.config.Wrote(changes, applied, time.Since(began))
	}
	for i := range applied {
		if applied[i] {
			logChange(t.coordinator.log, changes[i])
		}
	}
	t.locked(func() { t.loop.Stored(time.Now(), applied, storeRevision, err) })
}

func (t *term) workerGone(id string) {
	t.coordinator.log.Info("worker gone", "worker", id)
	t.locked(func() { t.loop.LeaseEnded(id) })
}

// tickLeases revokes the leases of silent workers until the term ends.
func (t *term) tickLeases() {
	tick := time.Tick(leader.LeaseTickEvery)
	for {
		select {
		case <-tick:
			var expired []int64
			t.locked(func() { expired = t.loop.TickLeases(time.Now()) })
			t.revokeLeases(t.ctx, expired...)
		case <-t.ctx.Done():
			return
		}
	}
}

// revokeLeases gives up at the first error. The loop still tracks the leases that are left, and will name them again.
func (t *term) revokeLeases(ctx context.Context, leases ...int64) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(revokedAtOnce)
	for _, lease := range leases {
		group.Go(func() error {
			err := t.Revoke(ctx, lease)
			if err == nil {
				t.locked(func() { t.loop.Revoked(lease) })
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.coordinator.log.Debug("cannot end a lease yet", "error", err)
	}
}

// logChange logs what an operator may want to know of a stored change. It never logs a spec, which holds --env values.
func logChange(log hclog.Logger, change model.Change) {
	for _, record := range change.Put {
		switch v := record.Value.(type) {
		case *model.Worker:
			log.Info("worker joined", "worker", v.Id, "name", v.Name, "slots", v.Slots, "version", v.Version)
		case *model.Job:
			log.Info("job changed", "by", change.Verb, "job", v.Id, "state", v.State.Label(), "revision", v.Revision)
		case *model.Outcome:
			if v.Problem != nil && !v.Problem.IsHarmless() {
				c := v.Claim
				log.Info("attempt did not win", "job", c.Job, "stage", c.Stage, "task", c.Task, "attempt", c.Attempt,
					"worker", c.Worker, "class", v.Problem.Class, "cause", hclog.Quote(v.Problem.Message))
			}
		}
	}
}
