package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/compat/lab"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/worker"
)

// connectTimeout is how long a new worker looks for a socket that nobody listens at.
const connectTimeout = 3 * time.Second

// Work is mrworker: Sheaf's worker with one slot, until its coordinator's job has ended. It is also its own child.
func Work(args []string, logger hclog.Logger) error {
	if len(args) < 1 || len(args) > 2 {
		return fmt.Errorf("%w: mrworker PLUGIN.so [SOCKET]", lab.ErrUsage)
	}
	// The worker loads the plugin too, so that a bad one is refused before it can spoil any attempt.
	app, err := load(args[0])
	if err != nil {
		return err
	}
	if child.Launched() {
		child.Serve(app)
	}
	socket := lab.DefaultSocket()
	if len(args) == 2 {
		if socket, err = filepath.Abs(args[1]); err != nil {
			return err
		}
	}
	client := rpc.NewUnixClient(socket)
	defer client.Close()
	w, err := newWorker(client, args[0], logger)
	if err != nil {
		return err
	}
	ctx, stop := lab.UntilSignalled()
	defer stop()
	job, err := findJob(ctx, client, socket)
	if err != nil || job.State == model.State_STATE_SUCCEEDED {
		return err
	}

	working, end := context.WithCancel(ctx)
	jobResult := make(chan error, 1)
	go func() {
		defer end()
		jobResult <- lab.Await(working, client, job.Id, func() bool { return rpc.Listening(socket) })
	}()
	if err := w.Run(working); err != nil || ctx.Err() != nil {
		return err // The job goes on, and needs its files.
	}
	// A job that has failed had no clean-up, and an attempt that outlived one may have staged a file since.
	_ = os.RemoveAll(stagingOf(job.Id)) // Each worker tries, after its own last write.
	return <-jobResult
}

func newWorker(client *rpc.UnixClient, plugin string, logger hclog.Logger) (*worker.Worker, error) {
	self, selfErr := os.Executable()
	here, hereErr := os.Getwd()
	if err := errors.Join(selfErr, hereErr); err != nil {
		return nil, err
	}
	return worker.New(worker.Config{
		Coordinator: client, Name: fmt.Sprint("mrworker-", os.Getpid()), Slots: 1, Scratch: os.TempDir(), Logger: logger,
		Storage: attach, PersistentChild: &child.Persistent{Argv: []string{self, plugin}, Directory: here, Output: os.Stderr},
	})
}

// findJob ties the worker to one job, since the next coordinator may use the same socket with another plugin.
func findJob(ctx context.Context, client *rpc.UnixClient, socket string) (*model.Status, error) {
	for began := time.Now(); ; time.Sleep(lab.PollInterval) {
		reply, err := client.ListJobs(ctx, &model.ListJobsRequest{})
		if jobs := reply.GetJobs(); len(jobs) > 0 {
			return jobs[0], nil
		}
		// A coordinator is unavailable for a moment after a write that timed out, however long it took to start.
		if ctx.Err() != nil || time.Since(began) > connectTimeout && (connect.CodeOf(err) != connect.CodeUnavailable || !rpc.Listening(socket)) {
			return nil, fmt.Errorf("no mrcoordinator answers at %s; it has not started, or its job has ended: %w",
				socket, cmp.Or(err, errors.New("it has no job")))
		}
	}
}
