package worker

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Spares are children that are started before their worker, so that they initialise while the job is being submitted.
// A child runs none of the job's code until it is sent a task.
type Spares struct {
	argv []string
	// started is closed once all have been started.
	started chan *child.Process
}

// StartSpares starts, in the background, the children that a worker with this Self, Slots and Scratch will need for the
// job's first stage. It returns nil if those depend on the claim. Spares that are not used end like idle children.
func StartSpares(config Config, spec *model.Spec) *Spares {
	first := spec.Stages[0]
	if !first.Kind.RunsCode() || spec.Steps[first.Step].Binary != "" || !spec.NeedsOf(0).IsZero() {
		return nil
	}
	count := min(config.Slots, int(first.Tasks), int(cmp.Or(spec.Policy.GetMaxRunning(), first.Tasks)))
	s := &Spares{argv: ownChildArgv(config.Self, spec.Steps[first.Step]), started: make(chan *child.Process, max(count, 0))}
	go func() {
		// After an error the attempts start their own children, and report what is wrong.
		defer close(s.started)
		if err := os.MkdirAll(config.Scratch, 0o700); err != nil {
			return
		}
		for range count {
			p, err := startChild(s.argv, nil, config.Scratch)
			if err != nil {
				return
			}
			s.started <- p
		}
	}()
	time.AfterFunc(maxIdle, s.Close)
	return s
}

// take returns a child that was started with this command line and these added variables, or nil.
func (s *Spares) take(argv, env []string) *child.Process {
	if s == nil || len(env) > 0 || !slices.Equal(argv, s.argv) {
		return nil
	}
	for p := range s.started {
		if p.Alive() {
			return p
		}
		p.Close()
	}
	return nil
}

// Close ends the children that no worker has taken. s may be nil.
func (s *Spares) Close() {
	if s == nil {
		return
	}
	for p := range s.started {
		p.Close()
	}
}
