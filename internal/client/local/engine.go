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

// closeTimeout bounds the last snapshot, so that a stuck store cannot keep the process from ending.
const closeTimeout = 10 * time.Second

// An engine is one job's store and coordinator and, once it runs the job, its worker and socket.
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

	// spares is nil unless this process has made the job.
	spares *worker.Spares

	stopCoordinator func()
	// stopRunning is nil until the engine runs the job.
	stopRunning func()
	// snapshot is the status that was last saved.
	snapshot *model.Status
	// ballast is never touched, and so takes no memory. Without it the heap is so small that it is collected all the time.
	ballast []byte
}

// background starts goroutines, and returns a function that cancels them and waits for them.
func background(runs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, run := range runs {
		running.Go(func() { run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// openEngine returns at once, and the store opens in the background. The caller holds the store lock.
func openEngine(machine *Machine, id string) (*engine, error) {
	e := &engine{machine: machine, id: id, dir: machine.dir(id), opened: make(chan struct{})}
	e.ballast = make([]byte, 12<<20)
	var err error
	if e.log, err = os.OpenFile(filepath.Join(e.dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	e.logger = hclog.New(&hclog.LoggerOptions{Output: e.log})
	e.snapshot, _ = readSnapshot(e.dir) // one that cannot be read is written again
	e.alive, e.fail = context.WithCancelCause(context.Background())
	e.stopCoordinator = background(e.coordinate)
	return e, nil
}

func (e *engine) coordinate(ctx context.Context) {
	member, err := store.Open(ctx, store.Config{
		Dir: filepath.Join(e.dir, storeDir), Logger: e.logger.Named("store"),
		Fatal: e.machine.config.Fatal,
		Warn:  func(slowDisk string) { e.machine.config.Warn(slowDisk + ". XDG_STATE_HOME can name another disk.") },
	})
	if err != nil {
		e.partFailed("store", err)
		close(e.opened)
		return
	}
	defer member.Close()
	config := coord.Config{Store: member, Logger: e.logger.Named("coord"), ForgetWorkers: true}
	if e.machine.config.Allocation == nil {
		config.Lease = 30 * 24 * time.Hour // The worker lives and dies with its coordinator, so its lease need never expire.
	}
	coordinator := coord.New(config)
	e.service = coordinator.Service()
	close(e.opened)
	err = coordinator.Run(ctx)
	if ctx.Err() == nil {
		e.partFailed("coordinator", err)
	}
}

func (e *engine) partFailed(part string, err error) {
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

// run starts the worker, and serves the coordinator to other processes.
func (e *engine) run(ctx context.Context) error {
	if err := e.saveSnapshot(ctx); err != nil {
		return err
	}
	stored, err := e.service.ReadJob(ctx, &model.ReadJobRequest{Job: e.id})
	if err != nil {
		return err
	}
	config := e.workerConfig(stored.Spec)
	config.Coordinator, config.Spares = e.service, e.spares
	w, err := worker.New(config)
	if err != nil {
		return err
	}
	stopServing, err := rpc.ServeUnix(filepath.Join(e.dir, socketFile), e.service, e.logger.Named("rpc"))
	if err != nil {
		return stateError(err)
	}
	runWorker := func(ctx context.Context) {
		err := w.Run(ctx)
		if ctx.Err() == nil {
			e.partFailed("worker", err)
		}
	}
	stopWorker := background(runWorker, e.saveSnapshots, e.markRunning, func(ctx context.Context) { e.machine.collect(ctx, e.logger) })
	e.stopRunning = func() {
		stopServing()
		stopWorker()
	}
	return nil
}

func (e *engine) workerConfig(spec *model.Spec) worker.Config {
	return worker.Config{
		Name: e.machine.host, Slots: e.machine.config.Slots, Self: e.machine.config.Self,
		Scratch: filepath.Join(e.dir, scratchDir), Logger: e.logger.Named("worker"), Offers: offersFor(spec, e.machine.config.Offers),
	}
}

func (e *engine) close() {
	if e.stopRunning != nil {
		e.stopRunning()
	}
	e.spares.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := e.saveSnapshot(ctx); err != nil && connect.CodeOf(err) != connect.CodeNotFound {
		e.logger.Warn("cannot record the job's status", "error", err)
	}
	e.stopCoordinator() // It stops last, since the worker and the snapshot need it.
	e.fail(nil)
	defer e.log.Close()
	switch {
	case missing(filepath.Join(e.dir, snapshotFile)):
		os.RemoveAll(e.dir)
	case e.snapshot.GetState() == model.State_STATE_SUCCEEDED:
		os.RemoveAll(filepath.Join(e.dir, scratchDir))
		if err := store.Trim(filepath.Join(e.dir, storeDir)); err != nil {
			e.logger.Warn("cannot trim the store", "error", err)
		}
	}
}
