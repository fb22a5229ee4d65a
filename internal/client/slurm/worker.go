package slurm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
	"github.com/sheaf-mr/sheaf/worker"
)

// WorkerCommand is the command of sheaf that srun runs, and that calls Work.
const WorkerCommand = "slurm-worker"

const (
	joinTimeout = 30 * time.Second
	// signalSkew is how much sooner than its worker a task may get Slurm's SIGTERM.
	signalSkew = 500 * time.Millisecond
	// joinedPrefix marks the worker's report among what srun and a site's prolog print.
	joinedPrefix = "sheaf has joined: "
)

// orders are what a worker reads from its stdin.
type orders struct {
	// Key has no host if the coordinator is on a login node.
	Key          access
	Node, Offers string
	// State is the job's state directory.
	State string
}

// A joinReport is what a worker prints once it has joined.
type joinReport struct {
	Memory    int64
	SeesState bool
}

func parseJoinReport(line string) (r joinReport, is bool) {
	_, text, found := strings.Cut(line, joinedPrefix)
	return r, found && json.Unmarshal([]byte(text), &r) == nil
}

// Work is the worker of one node. It stops at once when ctx or its stdin ends: its map output is shared, so nobody waits for it.
func Work(ctx context.Context) error {
	var o orders
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return fmt.Errorf("this command is for `sheaf run --slurm`, which has sent it nothing: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error ends it as well.
		stop()
	}()
	config, err := o.config()
	if err != nil {
		return err
	}
	o.Key.Host = cmp.Or(o.Key.Host, os.Getenv("SLURM_LAUNCH_NODE_IPADDR"))
	coordinator, err := o.Key.dial(config.Logger)
	if err != nil {
		return err
	}
	defer coordinator.Close()

	tooSlow := time.AfterFunc(joinTimeout, func() {
		config.Logger.Error("the coordinator cannot be reached", "host", o.Key.Host, "port", o.Key.Port, "for", joinTimeout)
		stop()
	})
	defer tooSlow.Stop()
	config.Coordinator = &syncInterceptor{Service: coordinator, stopping: ctx.Done(), joined: sync.OnceFunc(func() {
		tooSlow.Stop()
		_, unseen := os.Stat(o.State)
		report, _ := json.Marshal(joinReport{Memory: machine.Offers(config.Offers).Memory, SeesState: unseen == nil})
		fmt.Println(joinedPrefix + string(report))
	})}
	w, err := worker.New(config)
	if err != nil {
		return err
	}
	return w.Run(ctx)
}

func (o orders) config() (config worker.Config, err error) {
	if config.Offers, err = model.ParseResources(o.Offers); err != nil {
		return config, err
	}
	config.Name = o.Node
	config.Scratch = os.TempDir()
	config.ScratchPrefix = "sheaf-slurm-" + o.Node + "-" // Nodes may share $TMPDIR without sharing locks.
	config.Slots = machine.SlotsFor(config.Offers)
	config.Logger = hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, DisableTime: true})
	config.Self, err = os.Executable()
	return config, err
}

// A syncInterceptor keeps the end of the allocation from counting against the tasks that it kills.
type syncInterceptor struct {
	client.Service
	stopping <-chan struct{}
	joined   func()
}

func (s *syncInterceptor) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	request.Worker.InAllocation = true
	finished := make([]*model.Outcome, len(request.Finished))
	for i, outcome := range request.Finished {
		finished[i] = s.excuseIfSignalled(outcome)
	}
	request.Finished = finished
	response, err := s.Service.Sync(ctx, request)
	if err == nil {
		s.joined()
	}
	return response, err
}

// excuseIfSignalled holds a failure back for a moment. Slurm signals all of a step's processes, in no order, so a task
// may have failed of the SIGTERM that is about to reach its worker.
func (s *syncInterceptor) excuseIfSignalled(outcome *model.Outcome) *model.Outcome {
	if !outcome.TaskFailed() {
		return outcome
	}
	select {
	case <-time.After(min(time.Until(time.Unix(0, outcome.EndedAt))+signalSkew, signalSkew)):
	case <-s.stopping:
	}
	select {
	case <-s.stopping:
		outcome = proto.CloneOf(outcome)
		outcome.Problem = model.Problemf(model.Problem_CLASS_ABANDONED, "its worker was stopped: %s", outcome.Problem.Message)
	default:
	}
	return outcome
}
