// Package coord is the coordinator: it leads, serves RPC, and carries the scheduler's decisions to the store.
// It is not meant for use outside Sheaf.
package coord

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/store"
)

const (
	defaultLease = 5 * time.Second
	// pause lies between a term that failed and the next.
	pause = 20 * time.Millisecond
	// complainEvery keeps a cause that lasts, such as a full store, from flooding the log.
	complainEvery = 10 * time.Second
)

// Config is what a coordinator needs.
type Config struct {
	Store  *store.Store
	Logger hclog.Logger
	// Lease is how long a worker may be silent before its tasks run elsewhere. 0 means 5 s.
	Lease time.Duration
	// ForgetWorkers says that workers live and die with this process, so those in the store need not be waited for.
	ForgetWorkers bool
	// Ping calls another coordinator. Only a cluster needs it.
	Ping func(ctx context.Context, address string) (*model.PingResponse, error)
	// Credentials are this coordinator's, if it is of a cluster. Workers are sent their revocations.
	Credentials *pki.Credentials
	// Wrote, if set, hears of each write to the store, and must not block. applied is nil if the write failed.
	Wrote func(changes []model.Change, applied []bool, took time.Duration)
}

// A Coordinator serves whenever its member of the store leads.
type Coordinator struct {
	store       *store.Store
	log         hclog.Logger
	ttl         time.Duration
	ping        func(context.Context, string) (*model.PingResponse, error)
	credentials *pki.Credentials
	wrote       func([]model.Change, []bool, time.Duration)
	// membership lets each change of the members see the one before.
	membership sync.Mutex
	// ownWorkers is Config.ForgetWorkers, and forgot is set once those of earlier processes are gone.
	ownWorkers, forgot bool

	mu sync.Mutex
	// serving is the term that has loaded, if any. changed is closed and replaced when it or stopped changes.
	serving *term
	stopped error
	changed chan struct{}
}

// New returns a coordinator, whose calls wait until Run has loaded the state.
func New(config Config) *Coordinator {
	c := &Coordinator{
		store: config.Store, log: config.Logger, ttl: cmp.Or(config.Lease, defaultLease), ownWorkers: config.ForgetWorkers, ping: config.Ping,
		credentials: config.Credentials, wrote: config.Wrote, changed: make(chan struct{}),
	}
	if c.log == nil {
		c.log = hclog.NewNullLogger()
	}
	return c
}

// Service answers workers and clients.
func (c *Coordinator) Service() modelconnect.CoordinatorServiceHandler { return service{c} }

// Run leads one term after another, until ctx ends or the store cannot be used.
func (c *Coordinator) Run(ctx context.Context) error {
	var lastCause string
	var complained time.Time
	for {
		err := c.store.Lead(ctx, c.lead)
		switch {
		case ctx.Err() != nil:
			c.publish(nil, connect.NewError(connect.CodeUnavailable, errors.New("the coordinator has stopped")))
			return nil //nolint:nilerr // it was asked to stop
		case errors.Is(err, store.ErrUnusable):
			c.publish(nil, connect.NewError(connect.CodeFailedPrecondition, err))
			return err
		}
		if err.Error() != lastCause || time.Since(complained) > complainEvery {
			level := hclog.Warn
			if c.store.HandingOver() {
				level = hclog.Info
			}
			c.log.Log(level, "stopped leading", "cause", err)
			lastCause, complained = err.Error(), time.Now()
		}
		if errors.Is(err, store.ErrFull) {
			c.publish(nil, nil) // The calls that wait are told.
			c.log.Debug("stopped answering for a full store", "cause", c.store.LeadReadOnly(ctx, c.show))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (c *Coordinator) publish(serving *term, stopped error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serving, c.stopped = serving, stopped
	close(c.changed)
	c.changed = make(chan struct{})
}

// term waits for a term that has loaded.
func (c *Coordinator) term(ctx context.Context) (*term, error) {
	for {
		c.mu.Lock()
		serving, stopped, changed := c.serving, c.stopped, c.changed
		c.mu.Unlock()
		if serving != nil || stopped != nil {
			return serving, stopped
		}
		if full := c.store.Full(); full != nil {
			return nil, unavailable(full)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, unavailable(ctx.Err())
		}
	}
}

func unavailable(err error) error { return connect.NewError(connect.CodeUnavailable, err) }
