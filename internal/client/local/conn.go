package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// peerTimeout is how long another process may take to answer.
const peerTimeout = 20 * time.Second

// A conn reaches a job through the process that runs it, or else by opening its store.
type conn struct {
	machine *Machine
	id      string

	mu sync.Mutex
	// At most one of peer and engine is set. An engine comes with the lock, and with the gate until it works.
	peer       *rpc.UnixClient
	engine     *engine
	gate, lock *os.File
	// stopHeartbeat is set while the lock is held.
	stopHeartbeat func()
}

func (l *conn) path(name string) string { return filepath.Join(l.machine.dir(l.id), name) }

func (l *conn) create() (err error) {
	if err := os.MkdirAll(l.machine.root, 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(l.machine.dir(l.id), 0o700); err != nil {
		return err
	}
	if l.gate, err = tryLock(l.path(gateFile)); err != nil {
		return err
	}
	if l.lock, err = tryLock(l.path(lockFile)); err != nil {
		return err
	}
	if err := writeOrigin(l.machine.dir(l.id)); err != nil {
		return err
	}
	return l.open(nil)
}

// open needs the lock.
func (l *conn) open(silent *runner) (err error) {
	if l.stopHeartbeat, err = l.machine.startHeartbeat(l.id, silent); err != nil {
		return err
	}
	l.engine, err = openEngine(l.machine, l.id)
	return err
}

// connect leaves the link with a peer or an engine.
func (l *conn) connect(ctx context.Context) error {
	if l.peer != nil || l.engine != nil {
		return nil
	}
	err := l.enter(ctx)
	if l.engine == nil {
		l.unlock()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return client.ErrNoJob
	}
	return err
}

func (l *conn) enter(ctx context.Context) (err error) {
	l.gate = inheritedGate(l.id)
	if l.gate == nil {
		if l.gate, err = waitLock(ctx, l.path(gateFile)); err != nil {
			return err
		}
	}
	silent, err := l.machine.checkNotElsewhere(ctx, l.id)
	if err != nil {
		return err
	}
	if l.lock, err = tryLock(l.path(lockFile)); errors.Is(err, errLocked) {
		if silent != nil { // It is suspended, and not dead.
			return runsElsewhere(l.id, *silent)
		}
		if stays, err := l.meetPeer(ctx); stays || err != nil {
			return err
		}
		l.lock, err = waitLock(ctx, l.path(lockFile))
	}
	if err != nil {
		return err
	}
	// Without a snapshot no task ever ran, and the store may be half made.
	if missing(l.path(snapshotFile)) {
		os.RemoveAll(l.machine.dir(l.id))
		return client.ErrNoJob
	}
	return l.open(silent)
}

// meetPeer connects to the holder of the lock, unless that process is about to let go.
func (l *conn) meetPeer(ctx context.Context) (stays bool, err error) {
	l.peer = rpc.NewUnixClient(l.path(socketFile))
	err = l.callPeer(ctx, func(ctx context.Context, service client.Service) error {
		response, err := service.Watch(ctx, &model.WatchRequest{Job: l.id})
		stays = response.GetStatus().GetState() == model.State_STATE_RUNNING
		return err
	})
	if !stays {
		l.hangUp()
	}
	if connect.CodeOf(err) == connect.CodeUnavailable && !rpc.Listening(l.path(socketFile)) {
		return false, nil
	}
	return stays, err
}

func (l *conn) callPeer(ctx context.Context, call func(context.Context, client.Service) error) error {
	bounded, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	err := call(bounded, l.peer)
	switch connect.CodeOf(err) {
	case connect.CodeUnavailable:
		l.hangUp()
	case connect.CodeDeadlineExceeded:
		if ctx.Err() == nil {
			return fmt.Errorf("the process that runs job %s has not answered for %v; if it is suspended, continue or end it",
				l.id, peerTimeout)
		}
	}
	return err
}

func (l *conn) Call(ctx context.Context, call func(context.Context, client.Service) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.connect(ctx); err != nil {
		return err
	}
	if l.peer != nil {
		return l.callPeer(ctx, call)
	}
	return l.engine.call(ctx, call)
}

func (l *conn) Autonomous() bool { return false }

func (l *conn) Acquire(ctx context.Context) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hangUp() // the peer may have left since
	err := l.connect(ctx)
	return l.engine != nil, err
}

func (l *conn) Unattended() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.gate != nil
}

func (l *conn) Run(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.engine.work(ctx); err != nil {
		return err
	}
	l.gate.Close()
	l.gate = nil
	return nil
}

func (l *conn) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release()
}

func (l *conn) release() {
	l.hangUp()
	if l.engine != nil {
		l.engine.close()
		l.engine = nil
	}
	l.unlock()
}

func (l *conn) hangUp() {
	if l.peer != nil {
		l.peer.Close()
		l.peer = nil
	}
}

func (l *conn) unlock() {
	if l.stopHeartbeat != nil {
		l.stopHeartbeat()
		l.stopHeartbeat = nil
	}
	l.lock.Close()
	l.gate.Close()
	l.lock, l.gate = nil, nil
}
