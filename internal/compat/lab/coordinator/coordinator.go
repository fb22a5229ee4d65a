// Package coordinator is mrcoordinator: Sheaf's coordinator on a store of its own, for the length of one job.
package coordinator

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/compat/lab"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/store"
)

const (
	// lease is the lab's convention for how long a worker may be silent.
	lease = 10 * time.Second
	// workerExitTimeout bounds the wait for workers to leave. A dead one never does.
	workerExitTimeout = time.Second
)

// Run serves one job, and returns nil once all its output is in place.
func Run(args []string, logger hclog.Logger) error {
	socket, inputs, err := parse(args)
	if err != nil {
		return err
	}
	spec, err := lab.Spec(inputs)
	if err != nil {
		return err
	}
	ctx, stop := lab.UntilSignalled()
	defer stop()
	// The socket comes first: workers start a second after this process, however long the store takes.
	server, err := listen(socket, logger)
	if err != nil {
		return err
	}
	defer server.close()
	logger.Info("waiting for workers", "socket", socket, "inputs", len(inputs))

	state, err := os.MkdirTemp("", "sheaf-lab-")
	if err != nil {
		return fmt.Errorf("cannot make a directory for the job's state: %w", err)
	}
	defer os.RemoveAll(state)
	quiet := hclog.New(&hclog.LoggerOptions{Name: logger.Name(), Level: hclog.Error})
	member, err := store.Open(ctx, store.Config{Dir: state, Logger: quiet, Fatal: func(cause error) {
		logger.Error("cannot keep the job's state", "directory", state, "error", cause)
		server.close()
		os.RemoveAll(state)
		os.Exit(1)
	}})
	if err != nil {
		return err
	}
	defer member.Close()
	return runJob(ctx, coord.New(coord.Config{Store: member, Logger: quiet, Lease: lease}), spec, server)
}

// parse tells the lab's two command lines apart: if the first argument is a file, the socket is the default one.
func parse(args []string) (socket string, inputs []string, err error) {
	usage := fmt.Errorf("%w: mrcoordinator [SOCKET] FILE [FILE...]", lab.ErrUsage)
	if len(args) == 0 {
		return "", nil, usage
	}
	if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() {
		return lab.DefaultSocket(), args, nil
	}
	if len(args) == 1 {
		return "", nil, fmt.Errorf("%w\n%q is not a file, so it is the socket, and no input follows", usage, args[0])
	}
	return args[0], args[1:], nil
}

func runJob(ctx context.Context, c *coord.Coordinator, spec *model.Spec, server *socketServer) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	running.Go(func() { end(c.Run(ctx)) })

	// The id is random, since workers stage files under it in a directory that earlier jobs have used.
	job := strings.ToLower(rand.Text())
	service := c.Service()
	for {
		_, err := service.Submit(ctx, &model.SubmitRequest{Job: job, Spec: spec})
		if err == nil {
			break
		}
		if connect.CodeOf(err) != connect.CodeUnavailable || ctx.Err() != nil {
			return err
		}
		time.Sleep(lab.PollInterval)
	}
	server.forwardTo(service)
	err := lab.Await(ctx, service, job, func() bool { return true })
	awaitWorkersExit(ctx, service)
	server.close()
	return err
}

// awaitWorkersExit waits for the workers to leave, which each does when it hears that the job has ended.
func awaitWorkersExit(ctx context.Context, service service) {
	ctx, cancel := context.WithTimeout(ctx, workerExitTimeout)
	defer cancel()
	for ctx.Err() == nil {
		status, err := service.ClusterStatus(ctx, &model.ClusterStatusRequest{})
		time.Sleep(lab.PollInterval) // Also after the last has left, since its reply is still on the way.
		if err == nil && len(status.Workers) == 0 {
			return
		}
	}
}
