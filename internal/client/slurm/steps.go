package slurm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// A node is given up after so many workers in a row that never joined, or so many in all.
	maxFailedStarts = 3
	maxStarts       = 20
	restartPause    = time.Second
)

// steps keeps a worker on each node. Each is a job step of its own: Slurm kills a whole step when one of its nodes
// fails, and can start no single task of one again.
type steps struct {
	Config
	allocation *Allocation
	key        access
	warnUnseen sync.Once

	mu sync.Mutex
	// usable holds the nodes that have not been given up, by name.
	usable map[string]Node
}

func newSteps(a *Allocation, config Config, key access) *steps {
	s := &steps{Config: config, allocation: a, key: key, usable: map[string]Node{}}
	for _, node := range a.Nodes {
		s.usable[node.Name] = node
	}
	return s
}

func (s *steps) run(ctx context.Context) error {
	nodes, ctx := errgroup.WithContext(ctx)
	for _, node := range s.allocation.Nodes {
		nodes.Go(func() error { return s.keepRunning(ctx, node) })
	}
	return nodes.Wait()
}

// keepRunning starts a node's worker again each time that it ends. It fails only if the job cannot go on.
func (s *steps) keepRunning(ctx context.Context, node Node) error {
	failedStarts := 0
	for starts := 1; ; starts++ {
		failedStarts++
		var refusal error
		cause := s.srun(ctx, node, func(r joinReport) bool {
			failedStarts = 0
			refusal = s.joined(ctx, node, r)
			return refusal == nil
		})
		if refusal != nil {
			return refusal
		}
		// When the allocation ends, a step may be signalled before this process is. The pause keeps that quiet.
		select {
		case <-time.After(restartPause):
		case <-ctx.Done():
			return nil
		}
		s.Logger.Warn("a worker has ended", "node", node.Name, "cause", cause)
		switch {
		case failedStarts == maxFailedStarts:
			return s.giveUp(ctx, node, fmt.Errorf("no worker starts on %s: %w", node.Name, cause))
		case starts == maxStarts:
			return s.giveUp(ctx, node, fmt.Errorf("the worker on %s has ended %d times: %w", node.Name, starts, cause))
		case failedStarts == 0:
			s.Warn(fmt.Sprintf("the worker on %s has ended, and is started again: %v", node.Name, cause))
		}
	}
}

func (s *steps) joined(ctx context.Context, node Node, r joinReport) error {
	if !r.SeesState {
		s.warnUnseen.Do(func() {
			s.Warn(fmt.Sprintf("%s does not see the job's state in %s, so only this host can resume the job. "+
				"XDG_STATE_HOME can name a shared directory", node.Name, s.Hold.dir))
		})
	}
	if node.Offers.Memory > 0 {
		return nil
	}
	s.mu.Lock()
	s.usable[node.Name] = Node{node.Name, node.Offers.Plus(&model.Resources{Memory: r.Memory})}
	s.mu.Unlock()
	return s.checkRemaining(ctx)
}

func (s *steps) giveUp(ctx context.Context, node Node, cause error) error {
	s.mu.Lock()
	delete(s.usable, node.Name)
	s.mu.Unlock()
	if err := s.checkRemaining(ctx); err != nil {
		return fmt.Errorf("%w\n%w", cause, err)
	}
	s.Warn(fmt.Sprintf("the job goes on without a node, since %v", cause))
	return nil
}

// checkRemaining fails if the job would wait for the time limit, because the usable nodes cannot run what is left of it.
func (s *steps) checkRemaining(ctx context.Context) error {
	s.mu.Lock()
	nodes := slices.Collect(maps.Values(s.usable))
	s.mu.Unlock()
	if len(nodes) == 0 {
		return errors.New("no node is left")
	}
	response, err := s.Service.Watch(ctx, &model.WatchRequest{Job: s.Job})
	if err != nil {
		s.Logger.Warn("cannot compare the job's needs with the nodes", "error", err)
	}
	for _, stage := range response.GetStatus().GetStages() {
		if stage.Done == stage.Tasks {
			continue
		}
		if err := checkStage(stage.Name, stage.Needs, nodes); err != nil {
			return err
		}
	}
	return nil
}
