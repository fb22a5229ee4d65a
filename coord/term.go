package coord

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/store"
)

const (
	// tick is how late the scheduler may see that a rest has ended.
	tick = 50 * time.Millisecond
	// departureWait is how long the news of an ended lease may lag behind a change that it refused.
	departureWait = 2 * time.Second
	collectEvery  = 10 * time.Second
	maxCalls      = 4096
)

// A term is one fence's scheduler, and the calls that wait on it. One goroutine, in run, owns all that changes. It
// stores one batch at a time, and the calls that arrive meanwhile make up the next.
type term struct {
	*store.Term
	store *store.Store
	ctx   context.Context
	log   hclog.Logger
	wrote func([]model.Change, []bool, time.Duration)
	sched *sched.Scheduler
	calls chan func() error
	// roll is safe for concurrent use.
	roll *roll
	// writeBegan is set while a batch is being stored.
	writeBegan atomic.Pointer[time.Time]

	// syncs holds the one unanswered Sync of each worker, and endings a channel for each job that is watched.
	syncs   map[string]chan<- *model.SyncResponse
	endings map[string]chan struct{}
	// doubt is the error of a write that may yet land. From then on, the scheduler's mirror cannot be trusted.
	doubt error

	gauge gauge
	// nearlyFull says that tasks wait for room in the store, which was last logged at warnedAt.
	nearlyFull bool
	warnedAt   time.Time
}

func (c *Coordinator) newTerm(ctx context.Context, stored *store.Term) *term {
	scheduler := sched.New(stored.Fence)
	scheduler.OwnWorkers = c.ownWorkers
	return &term{
		Term: stored, store: c.store, ctx: ctx, log: c.log, wrote: c.wrote, sched: scheduler,
		calls: make(chan func() error, maxCalls), syncs: map[string]chan<- *model.SyncResponse{}, endings: map[string]chan struct{}{},
	}
}

// lead builds a scheduler from the store, and serves with it until the term ends or a write is in doubt.
func (c *Coordinator) lead(ctx context.Context, stored *store.Term) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	t := c.newTerm(ctx, stored)
	began := time.Now()
	var leases []int64
	err := stored.Load(ctx, func(e model.Entry) {
		t.sched.Observe(e)
		if e.Table == model.Workers {
			leases = append(leases, e.Lease)
		}
	})
	if err != nil {
		return err
	}
	for i := 0; c.ownWorkers && !c.forgot && i < len(leases); i++ {
		if err := t.Revoke(ctx, leases[i]); err != nil {
			return err
		}
		if err := t.awaitDeparture(); err != nil {
			return err
		}
	}
	c.forgot = true
	stop, err := t.keepRoll(c.ttl)
	if err != nil {
		return err
	}
	defer stop()
	c.log.Info("leading", "fence", t.Fence, "loaded_in", time.Since(began))
	c.publish(t, nil)
	defer c.publish(nil, nil)
	return t.run()
}

func (t *term) run() error {
	ticker, collector := time.NewTicker(tick), time.NewTicker(collectEvery)
	defer ticker.Stop()
	defer collector.Stop()
	for {
		t.limitBatches()
		changes := t.sched.Plan(now())
		if _, err := t.apply(changes); err != nil {
			return err
		}
		t.tell()

		var err error
		if len(changes) == 0 {
			select {
			case call := <-t.calls:
				err = call()
			case id := <-t.Departures:
				t.depart(id)
			case <-ticker.C:
			case <-t.ctx.Done():
			}
		}
		select {
		case <-collector.C:
			err = errors.Join(err, t.collect())
		default:
		}
		for n := len(t.Departures); n > 0; n-- {
			t.depart(<-t.Departures)
		}
		for n := len(t.calls); n > 0 && err == nil; n-- {
			err = (<-t.calls)()
		}
		if err = errors.Join(err, t.ctx.Err()); err != nil {
			return err
		}
	}
}

func now() int64 { return time.Now().UnixNano() }

// apply stores a batch, and returns its revision.
func (t *term) apply(changes []model.Change) (int64, error) {
	if len(changes) == 0 || t.doubt != nil {
		return 0, t.doubt
	}
	began := time.Now()
	t.writeBegan.Store(&began)
	applied, revision, err := t.Apply(t.ctx, changes)
	t.writeBegan.Store(nil)
	if t.wrote != nil {
		t.wrote(changes, applied, time.Since(began))
	}
	if err != nil {
		t.doubt = err
		return 0, err
	}
	t.gauge.add(changes)
	t.sched.Stored(changes, applied, revision)
	refused := false
	for i, change := range changes {
		refused = refused || !applied[i]
		if applied[i] {
			logChange(t.log, change)
		}
	}
	if refused {
		err = t.awaitDeparture()
	}
	return revision, err
}

// awaitDeparture follows a refusal. Under the fence, only the end of a lease changes the store behind the scheduler's
// back; if none has ended, the mirror is wrong, and a new term mends it.
func (t *term) awaitDeparture() error {
	select {
	case id := <-t.Departures:
		t.depart(id)
		return nil
	case <-time.After(departureWait):
		return errors.New("the store refused a change, yet no lease has ended")
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

func (t *term) depart(worker string) {
	t.log.Info("worker gone", "worker", worker)
	t.sched.LeaseEnded(worker)
}

// tell wakes the calls for which there is news. All of it is stored by now.
func (t *term) tell() {
	replies, ended := t.sched.TakeUpdates()
	for _, reply := range replies {
		t.reply(reply.Worker, reply.SyncResponse)
	}
	for _, job := range ended {
		if ending := t.endings[job]; ending != nil {
			close(ending)
			delete(t.endings, job)
		}
	}
}

// collect deletes old jobs, for no longer than workers can wait.
func (t *term) collect() error {
	used, quota := t.store.Space()
	for began := time.Now(); time.Since(began) < hold/2; {
		batches := t.sched.CollectGarbage(now(), used > quota/2)
		if len(batches) == 0 {
			break
		}
		for _, batch := range batches {
			if _, err := t.apply(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// do runs call on the term's goroutine, and waits for it. An error of call ends the term.
func (t *term) do(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	select {
	case t.calls <- func() error {
		// A caller that has given up may have been replaced by one that wants otherwise.
		var err error
		if ctx.Err() == nil {
			err = call()
			done <- err
		}
		return err
	}:
	case <-ctx.Done():
	case <-t.ctx.Done():
	}
	select {
	case err := <-done:
		if err != nil {
			return unavailable(err)
		}
		return nil
	case <-ctx.Done():
		return unavailable(ctx.Err())
	case <-t.ctx.Done():
		return errTermEnded()
	}
}

func errTermEnded() error { return unavailable(errors.New("the leader has changed")) }
