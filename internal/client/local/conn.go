package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/slurm"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// peerTimeout is how long another process may take to answer.
	peerTimeout = 20 * time.Second
	// retryTimeout is long, since only a busy machine can make the coordinator unavailable.
	retryTimeout = time.Minute
)

// A conn reaches a job through the process that runs it, its peer, or else by opening its store.
type conn struct {
	machine  *Machine
	id       string
	openedAt time.Time

	mu sync.Mutex
	// At most one of peer and engine is set. While there is an engine the store lock is held, and so is
	// the connect lock until the engine runs the job.
	peer                   peer
	engine                 *engine
	connectLock, storeLock *os.File
	// stopHeartbeat is set while the store lock is held.
	stopHeartbeat func()
	// hold is set while there is an engine, if this process is in an allocation.
	hold *slurm.Hold
}

// A peer is the coordinator in another process.
type peer interface {
	client.Service
	Close()
}

func (c *conn) path(name string) string { return filepath.Join(c.machine.dir(c.id), name) }

func (c *conn) create() (err error) {
	if err := os.MkdirAll(c.machine.root, 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(c.machine.dir(c.id), 0o700); err != nil {
		return err
	}
	if c.connectLock, err = tryLock(c.path(connectLockFile)); err != nil {
		return err
	}
	if c.storeLock, err = tryLock(c.path(storeLockFile)); err != nil {
		return err
	}
	if err := os.WriteFile(c.path(originFile), []byte(inodeOf(c.machine.dir(c.id))), 0o600); err != nil {
		return err
	}
	return c.open(nil)
}

// open starts the engine. The caller holds the store lock. stale is the heartbeat of a dead process on another machine, or nil.
func (c *conn) open(stale *heartbeat) (err error) {
	if c.stopHeartbeat, err = c.machine.startHeartbeat(c.id, stale); err != nil {
		return err
	}
	if allocation := c.machine.config.Allocation; allocation != nil {
		c.hold, err = allocation.Take(c.machine.dir(c.id))
	}
	if err == nil && stale != nil {
		err = renewFiles(c.path(storeDir))
	}
	if errors.Is(err, fs.ErrNotExist) { // The job exists, and must not be taken for one that does not.
		err = errors.New(err.Error())
	}
	if err != nil {
		return stateError(err)
	}
	c.engine, err = openEngine(c.machine, c.id)
	return err
}

// connect makes sure that there is a peer or an engine.
func (c *conn) connect(ctx context.Context) error {
	if c.peer != nil || c.engine != nil {
		return nil
	}
	for deadline := time.Now().Add(peerTimeout); ; {
		err := c.lockAndOpen(ctx)
		if c.engine == nil {
			c.unlock()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return client.ErrNoJob
		}
		// An allocation has waited long in the queue, so it does not give way to a `sheaf status` on the login node.
		mayBeReader := errors.Is(err, errElsewhere) && c.machine.config.Allocation != nil
		if !mayBeReader && !errors.Is(err, slurm.ErrTaken) || time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx, heartbeatEvery); err != nil {
			return err
		}
	}
}

func (c *conn) lockAndOpen(ctx context.Context) (err error) {
	c.connectLock = inheritedConnectLock(c.id)
	if c.connectLock == nil {
		if c.connectLock, err = c.waitConnectLock(ctx); err != nil {
			return err
		}
	}
	abandoned, err := c.awaitHolder(ctx)
	if err != nil || c.peer != nil {
		return err
	}
	stale, err := c.machine.checkNotElsewhere(ctx, c.id)
	if err == nil && abandoned != nil {
		err = c.endHold(abandoned, stale != nil)
	}
	if err != nil {
		return err
	}
	c.storeLock, err = tryLock(c.path(storeLockFile))
	if errors.Is(err, errLocked) {
		if stale != nil { // That process still holds the lock, so it is suspended and not dead.
			return runsElsewhere(c.id, *stale)
		}
		if serving, err := c.connectToPeer(ctx); serving || err != nil {
			return err
		}
		c.storeLock, err = waitLock(ctx, c.path(storeLockFile))
	}
	if err != nil {
		return err
	}
	// Without a snapshot no task ever ran, and the store may be half made.
	if missing(c.path(snapshotFile)) {
		os.RemoveAll(c.machine.dir(c.id))
		return client.ErrNoJob
	}
	return c.open(stale)
}

// connectToPeer connects to the holder of the store lock. It reports false if that process is about to exit.
func (c *conn) connectToPeer(ctx context.Context) (serving bool, err error) {
	c.peer = rpc.NewUnixClient(c.path(socketFile))
	ctx, stop := c.machine.untilSilent(ctx, c.id)
	defer stop()
	status, err := statusOf(ctx, c.callPeer, c.id)
	serving = status.GetState() == model.State_STATE_RUNNING
	if !serving {
		c.closePeer()
	}
	if connect.CodeOf(err) == connect.CodeUnavailable && !rpc.Listening(c.path(socketFile)) {
		return false, nil
	}
	if err != nil && c.machine.isSilent(c.id) {
		return false, c.notAnswering()
	}
	return serving, err
}

func (c *conn) callPeer(ctx context.Context, call func(context.Context, client.Service) error) error {
	bounded, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	err := call(bounded, c.peer)
	switch connect.CodeOf(err) {
	case connect.CodeUnavailable:
		c.closePeer()
	case connect.CodeDeadlineExceeded:
		if ctx.Err() == nil {
			return c.notAnswering()
		}
	}
	return err
}

// statusOf makes one try at reading a job's status, through a conn's or an engine's call.
func statusOf(ctx context.Context, call func(context.Context, func(context.Context, client.Service) error) error, id string,
) (status *model.Status, err error) {
	err = call(ctx, func(ctx context.Context, service client.Service) error {
		response, err := service.Watch(ctx, &model.WatchRequest{Job: id})
		status = response.GetStatus()
		return err
	})
	return status, err
}

func (c *conn) Call(ctx context.Context, call func(context.Context, client.Service) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.callLocked(ctx, call)
}

func (c *conn) callLocked(ctx context.Context, call func(context.Context, client.Service) error) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	switch {
	case c.peer != nil:
		return c.callPeer(ctx, call)
	case c.connectLock == nil: // This process runs the job.
		return c.engine.call(ctx, call)
	}
	return c.engine.call(ctx, func(ctx context.Context, service client.Service) error {
		return call(ctx, workerless{service, c.engine.dir})
	})
}

func (*conn) Timeouts() client.Timeouts {
	return client.Timeouts{Call: retryTimeout, Wait: retryTimeout}
}

func (c *conn) Acquire(ctx context.Context) (client.Acquisition, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closePeer() // The peer may have exited since the last call.
	status, err := statusOf(ctx, c.callLocked, c.id)
	workerLost := status.GetCause().GetProblem().GetClass() == model.Problem_CLASS_WORKER_LOST
	return client.Acquisition{
		Status:     status,
		Acquired:   c.engine != nil,
		JustFailed: workerLost && status.EndedAt >= c.openedAt.UnixNano(),
	}, err
}

func (c *conn) Run(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if c.hold != nil {
		err = c.engine.runOnAllocation(ctx, c.hold)
	} else {
		err = c.engine.run(ctx)
	}
	if err != nil {
		return err
	}
	c.connectLock.Close()
	c.connectLock = nil
	return nil
}

func (c *conn) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release()
}

func (c *conn) release() {
	c.closePeer()
	if c.engine != nil {
		c.engine.close()
		c.engine = nil
	}
	c.unlock()
}

func (c *conn) closePeer() {
	if c.peer != nil {
		c.peer.Close()
		c.peer = nil
	}
}

func (c *conn) unlock() {
	if c.hold != nil {
		_ = c.hold.End() // If it stays, the next process asks Slurm.
		c.hold = nil
	}
	if c.stopHeartbeat != nil {
		c.stopHeartbeat()
		c.stopHeartbeat = nil
	}
	c.storeLock.Close()
	c.connectLock.Close()
	c.storeLock, c.connectLock = nil, nil
}
