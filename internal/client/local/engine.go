package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/store"
	"github.com/sheaf-mr/sheaf/worker"
)

// closeTimeout bounds the last look at a job, so that a stuck store cannot keep the process from ending.
const closeTimeout = 10 * time.Second

// An engine is one job's store and coordinator and, once it works, its worker and socket.
type engine struct {
	machine *Machine
	id, dir string
	log     *os.File
	logger  hclog.Logger

	// alive ends, with the cause, when any part fails.
	alive context.Context
	fail  context.CancelCauseFunc
	// opened is closed once service is set, or the store has failed to open.
	opened  chan struct{}
	service client.Service

	// The coordinator outlives the other parts, since they have things to tell it.
	coordinator, working crew
	stopServing          func()
	// recorded is the status that the snapshot holds.
	recorded *model.Status
	// ballast is never touched, and so takes no memory. Without it the heap is so small that it is collected all the time.
	ballast []byte
}

// A crew is some goroutines that are stopped together.
type crew struct {
	cancels []context.CancelFunc
	running sync.WaitGroup
}

func (c *crew) start(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	c.cancels = append(c.cancels, cancel)
	c.running.Go(func() { run(ctx) })
}

func (c *crew) stop() {
	for _, cancel := range c.cancels {
		cancel()
	}
	c.running.Wait()
}

// openEngine returns at once, and calls wait for the store. The caller holds the job's lock.
func openEngine(site *Machine, id string) (*engine, error) {
	e := &engine{machine: site, id: id, dir: site.dir(id), opened: make(chan struct{}), stopServing: func() {}}
	e.ballast = make([]byte, 12<<20)
	var err error
	if e.log, err = openLog(e.dir); err != nil {
		return nil, err
	}
	e.logger = hclog.New(&hclog.LoggerOptions{Output: e.log})
	e.recorded, _ = readSnapshot(e.dir) // one that cannot be read is written again
	e.alive, e.fail = context.WithCancelCause(context.Background())
	e.coordinator.start(e.coordinate)
	return e, nil
}

func openLog(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (e *engine) coordinate(ctx context.Context) {
	member, err := store.Open(ctx, store.Config{
		Dir: filepath.Join(e.dir, storeDir), Logger: e.logger.Named("store"),
		Fatal: e.machine.config.Fatal, Warn: e.machine.config.Warn,
	})
	if err != nil {
		e.stopped("store", err)
		close(e.opened)
		return
	}
	defer member.Close()
	// The worker lives and dies with its coordinator, so its silence means nothing.
	coordinator := coord.New(coord.Config{Store: member, Logger: e.logger.Named("coord"), Lease: 30 * 24 * time.Hour, ForgetWorkers: true})
	e.service = coordinator.Service()
	close(e.opened)
	if err := coordinator.Run(ctx); ctx.Err() == nil {
		e.stopped("coordinator", err)
	}
}

func (e *engine) stopped(part string, err error) {
	e.logger.Error("a part has failed", "part", part, "error", err)
	e.fail(fmt.Errorf("the %s of job %s failed: %w (its state and log are in %s)", part, e.id, err, e.dir))
}

// call breaks off if the engine fails, since the answer might then never come.
func (e *engine) call(ctx context.Context, call func(context.Context, client.Service) error) error {
	select {
	case <-e.opened:
	case <-ctx.Done():
		return ctx.Err()
	}
	if e.alive.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(e.alive, cancel)()
		if err := call(ctx, e.service); err == nil || e.alive.Err() == nil {
			return err
		}
	}
	return context.Cause(e.alive)
}

// work starts the worker, and lets other processes in.
func (e *engine) work(ctx context.Context) error {
	if err := e.record(ctx); err != nil {
		return err
	}
	w, err := worker.New(worker.Config{
		Coordinator: e.service, Name: e.machine.host, Slots: e.machine.config.Slots, Self: e.machine.config.Self,
		Scratch: filepath.Join(e.dir, scratchDir), Logger: e.logger.Named("worker"),
	})
	if err != nil {
		return err
	}
	stop, err := rpc.ServeUnix(filepath.Join(e.dir, socketFile), e.service, e.logger.Named("rpc"))
	if err != nil {
		return stateError(err)
	}
	e.stopServing = stop
	e.working.start(func(ctx context.Context) {
		if err := w.Run(ctx); ctx.Err() == nil {
			e.stopped("worker", err)
		}
	})
	e.working.start(e.keepRecording)
	e.working.start(func(ctx context.Context) { e.machine.collect(ctx, e.logger) })
	return nil
}

func (e *engine) close() {
	e.stopServing()
	e.working.stop()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := e.record(ctx); err != nil && connect.CodeOf(err) != connect.CodeNotFound {
		e.logger.Warn("cannot record the job's status", "error", err)
	}
	e.coordinator.stop()
	e.fail(nil)
	e.log.Close()
	switch {
	case missing(filepath.Join(e.dir, snapshotFile)):
		os.RemoveAll(e.dir)
	case e.recorded.GetState() == model.State_STATE_SUCCEEDED:
		os.RemoveAll(filepath.Join(e.dir, scratchDir))
	}
}
