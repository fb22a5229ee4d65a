// Package coord is the coordinator's RPC service. While its member of the store is the Raft leader, it drives the
// leader's event loop (package leader) with goroutines, timers and calls to the store. It decides nothing about jobs,
// tasks or leases itself, so that the simulator can test those decisions. It is not meant for use outside Sheaf.
package coord

import (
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
	// pauseBetweenTerms follows a term that failed.
	pauseBetweenTerms = 20 * time.Millisecond
	// warnEvery keeps a cause that lasts, such as a full store, from flooding the log.
	warnEvery = 10 * time.Second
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
	// Credentials are this coordinator's, if it belongs to a cluster. Workers are sent their list of revoked certificates.
	Credentials *pki.Credentials
	// Wrote, if set, is called after each write to the store, and must not block. applied is nil if the write failed.
	Wrote func(changes []model.Change, applied []bool, took time.Duration)
}

// A Coordinator serves whenever its member of the store leads.
type Coordinator struct {
	config Config
	store  *store.Store
	log    hclog.Logger
	// membership is held while members are added or removed, so that each change is checked against the one before.
	membership sync.Mutex
	// oldWorkersRemain says that the workers of earlier processes must still be removed from the store.
	oldWorkersRemain bool

	mu sync.Mutex
	// current is the term that has loaded, if any. changed is closed and replaced when it or stopped changes.
	current *term
	stopped error
	changed chan struct{}
}

// New returns a coordinator, whose calls wait until Run has loaded the state.
func New(config Config) *Coordinator {
	c := &Coordinator{
		config: config, store: config.Store, log: config.Logger,
		oldWorkersRemain: config.ForgetWorkers, changed: make(chan struct{}),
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
	var loggedAt time.Time
	for {
		err := c.store.Lead(ctx, c.lead)
		switch {
		case ctx.Err() != nil:
			c.publish(nil, unavailable(errors.New("the coordinator has stopped")))
			return nil //nolint:nilerr // it was asked to stop
		case errors.Is(err, store.ErrUnusable):
			c.publish(nil, connect.NewError(connect.CodeFailedPrecondition, err))
			return err
		}
		if err.Error() != lastCause || time.Since(loggedAt) > warnEvery {
			level := hclog.Warn
			if c.store.HandingOver() {
				level = hclog.Info
			}
			c.log.Log(level, "stopped leading", "cause", err)
			lastCause = err.Error()
			loggedAt = time.Now()
		}
		if errors.Is(err, store.ErrFull) {
			c.publish(nil, nil) // This wakes the calls that wait for a term, which then fail with the cause.
			c.log.Debug("stopped answering for a full store", "cause", c.store.LeadReadOnly(ctx, c.lead))
		}
		select {
		case <-time.After(pauseBetweenTerms):
		case <-ctx.Done():
		}
	}
}

// publish sets the term that serves calls, or the error that all calls get from now on.
func (c *Coordinator) publish(current *term, stopped error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = current
	c.stopped = stopped
	close(c.changed)
	c.changed = make(chan struct{})
}

// term waits for a term that has loaded.
func (c *Coordinator) term(ctx context.Context) (*term, error) {
	for {
		c.mu.Lock()
		current := c.current
		stopped := c.stopped
		changed := c.changed
		c.mu.Unlock()
		if current != nil || stopped != nil {
			return current, stopped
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
