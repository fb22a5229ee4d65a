// Package worker runs the attempts that the leader assigns to one machine. It fetches a task's input, has a child
// process run the user's code on it, stores what the child writes, and reports the outcome. It never runs the user's
// code itself, never talks to etcd, and never decides which attempt wins.
//
// Start with loop.go, which talks to the leader, and attempt.go, which runs one attempt.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/sched/workerstate"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
	"github.com/sheaf-mr/sheaf/internal/system/version"
)

// Config describes a worker. The fields from Logger on may be left out.
type Config struct {
	Coordinator modelconnect.CoordinatorServiceClient
	// Name is what people call the worker. It need not be unique.
	Name string
	// Slots is how many attempts run at once.
	Slots int
	// Scratch is a local directory for spills, map output and jobs' code. Several workers may share one.
	Scratch string
	// Self is the path of the sheaf executable, which is the child for commands and built-in jobs.
	Self   string
	Logger hclog.Logger
	// ScratchPrefix starts the name of the worker's own directory in Scratch. It removes those of dead workers with the
	// same prefix, so workers that do not see each other's locks need different ones.
	ScratchPrefix string
	// Offers is what the tasks may need together. Its memory and cores are the machine's unless they are set. Its GPUs
	// are the first of those that this process may use.
	Offers *model.Resources
	// IdleTimeout is how long the worker waits for an attempt before it leaves. 0 means for ever.
	IdleTimeout time.Duration
	// Exchange serves this worker's map output and fetches that of others. Without it, the worker runs only jobs that
	// shuffle through shared storage. Run closes it.
	Exchange *exchange.Endpoint
	// Linger is how long past IdleTimeout the worker stays for jobs that need its map output.
	Linger time.Duration
	// Storage finds a job's files. The default is the storage that its spec names.
	Storage func(ctx context.Context, spec *model.Spec, job string) (storage.Backend, error)
	// PersistentChild, if set, runs the tasks of every job, and Self is not needed.
	PersistentChild *child.Persistent
	// Spares are used before any child is started. The caller closes them.
	Spares *Spares
}

// A Worker serves any number of jobs at once.
type Worker struct {
	config Config
	// gpus names those that it offers.
	gpus []string
	// drain is closed by Drain.
	drain     chan struct{}
	drainOnce sync.Once
}

// New checks config. It touches nothing until Run.
func New(config Config) (*Worker, error) {
	switch {
	case config.Coordinator == nil:
		return nil, errors.New("a worker needs a coordinator")
	case config.Slots < 1 || config.Slots > model.MaxSlots:
		return nil, fmt.Errorf("a worker has from 1 to %d slots, not %d", model.MaxSlots, config.Slots)
	case config.IdleTimeout < 0:
		return nil, fmt.Errorf("a worker's idle time-out cannot be negative, as %v is", config.IdleTimeout)
	case config.Name == "" || config.Scratch == "" || config.Self == "" && config.PersistentChild == nil:
		return nil, errors.New("a worker needs a name, a scratch directory and the path of sheaf")
	}
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}
	if config.Storage == nil {
		config.Storage = outputs.Attach
	}
	config.Offers = machine.Offers(config.Offers)
	gpus, err := machine.GPUs(int(config.Offers.Gpus))
	if err != nil {
		return nil, err
	}
	return &Worker{config: config, gpus: gpus, drain: make(chan struct{})}, nil
}

// Run works until Drain or IdleTimeout has taken effect or ctx ends, whether or not a coordinator answers. When ctx
// ends it kills its children, and tries briefly to report what has finished and to give up its lease. None of these is
// an error. Run fails if it cannot use the scratch directory, or if the coordinators refuse it before it has ever
// joined.
func (w *Worker) Run(ctx context.Context) error {
	scratch, err := newScratch(w.config.Scratch, cmp.Or(w.config.ScratchPrefix, defaultScratchPrefix))
	if err != nil {
		return fmt.Errorf("cannot use the scratch directory %s: %w", w.config.Scratch, err)
	}
	if w.config.Exchange != nil {
		scratch.inherit()
	}
	self := &model.Worker{
		Name: w.config.Name, Slots: int32(w.config.Slots), Version: version.String(), Formats: []int32{model.SpecFormat},
		Platform: runtime.GOOS + "/" + runtime.GOARCH, Offers: w.config.Offers,
	}
	l := &loop{
		Config:      w.config,
		state:       workerstate.New(self, rand.Text),
		scratch:     scratch,
		shuffleDir:  exchange.OpenShuffleDir(scratch.dir.Name()),
		children:    newChildPool(capacity{w.config.Slots, w.config.Offers.Memory, w.gpus}),
		jobs:        map[string]*jobCache{},
		running:     map[string]*attempt{},
		ended:       make(chan *model.Outcome, w.config.Slots),
		syncResults: make(chan syncResult),
		deletions:   make(chan deletion),
		stopped:     make(chan struct{}),
	}
	l.Logger.Info("starting", "name", self.Name, "slots", self.Slots, "offers", self.Offers.Rounded(),
		"scratch", w.config.Scratch, "version", self.Version)
	l.inherited = l.shuffleDir.Jobs()
	for _, id := range l.inherited {
		l.cacheFor(id)
	}
	if l.Exchange != nil {
		stopServing := l.Exchange.Serve(l.shuffleDir, l.Logger)
		defer stopServing()
	}
	l.background.Go(func() { scratch.sweep(l.Logger, l.stopped) })
	err = l.run(ctx, w.drain)
	close(l.stopped)
	l.children.closeIdle(anyProcess)
	l.background.Wait()
	if err := l.closeScratch(); err != nil {
		w.config.Logger.Warn("cannot remove scratch files", "error", err)
	}
	return err
}

// Drain makes the worker take no more work. Run returns once the outcomes of the running attempts are stored and no job
// needs the worker's map output. Only for these does it wait for coordinators that do not answer.
func (w *Worker) Drain() { w.drainOnce.Do(func() { close(w.drain) }) }
