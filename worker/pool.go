package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxIdle is how long an idle child is kept: long enough to serve the next stage, but it holds memory meanwhile.
const maxIdle = 3 * time.Second

// longestReserve is how long an attempt waits for what the child of an earlier one still holds.
const longestReserve = time.Minute

// A programID names one step of one revision of a job, or all of its built-in steps. A child serves only one, since
// another may have a different binary, and must not see this one's state.
// A step's map and reduce share a child only if they need the same.
type programID struct {
	revision, step int32
	needs          model.Amounts
}

// anyBuiltin is the programID.step of all steps that run one of Sheaf's built-in jobs. Those keep no state.
const anyBuiltin = -1

func programOf(spec *model.Spec, stage *model.Stage) int32 {
	if step := spec.Steps[stage.Step]; step.Builtin != "" && step.Binary == "" && step.Python == nil {
		return anyBuiltin
	}
	return stage.Step
}

// A childPool reuses child processes, since starting one costs more than a short task. It has at most one for each of
// the worker's slots, apart from those that are stuck, and together they never hold more than the worker offers.
type childPool struct {
	all capacity

	mu sync.Mutex
	// changed is broadcast when a process becomes idle or is gone.
	changed sync.Cond
	free    capacity
	// idle starts with the process that has been idle longest.
	idle []*process
}

func newChildPool(all capacity) *childPool {
	c := &childPool{all: all, free: all}
	c.changed.L = &c.mu
	return c
}

// reserve returns a process for one attempt, which must pass it to start, and then to putBack or drop. It prefers an
// idle process that runs this program, then room that is free, and then ends idle processes to make room.
func (c *childPool) reserve(ctx context.Context, j *jobCache, program programID) (*process, error) {
	if !c.all.fits(program.needs) {
		return nil, model.Problemf(model.Problem_CLASS_UNFIT, "the task needs more memory or GPUs than this worker offers")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.findRoom(j, program)
	if p != nil {
		return p, nil
	}
	if !program.needs.IsZero() {
		held := model.Problemf(model.Problem_CLASS_UNFIT,
			"the processes of an earlier task still hold the memory or GPUs that this one needs, after %v", longestReserve)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, longestReserve, held)
		defer cancel()
	}
	defer context.AfterFunc(ctx, c.wake)()
	for p == nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		c.makeRoom(ctx, program.needs)
		p = c.findRoom(j, program)
	}
	return p, nil
}

// findRoom returns an idle process that runs the program, or else one that has yet to start, or else nil.
func (c *childPool) findRoom(j *jobCache, program programID) *process {
	if p := c.takeIdle(func(p *process) bool { return p.job == j && p.program == program && p.Alive() }); p != nil {
		return p
	}
	if !c.free.fits(program.needs) {
		return nil
	}
	return &process{job: j, program: program, gpus: c.free.take(program.needs)}
}

// makeRoom ends one idle process that is in the way. The leader assigns no more than fits, so if there is none, another
// is about to end, and makeRoom waits for that. It releases the lock meanwhile.
func (c *childPool) makeRoom(ctx context.Context, needs model.Amounts) {
	p := c.takeIdle(func(p *process) bool { return c.free.gainsFrom(p.program.needs, needs) })
	if p == nil {
		c.changed.Wait()
		return
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-detach(func() { c.drop(p) }):
	case <-ctx.Done():
	}
}

func (c *childPool) takeIdle(match func(*process) bool) *process {
	i := slices.IndexFunc(c.idle, match)
	if i < 0 {
		return nil
	}
	p := c.idle[i]
	c.idle = slices.Delete(c.idle, i, i+1)
	return p
}

func (c *childPool) wake() { c.change(func() {}) }

// change calls f under the lock, and wakes those who wait for room.
func (c *childPool) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.changed.Broadcast()
}

// start starts a reserved process, unless it runs already. If that fails, its room is free again.
func (c *childPool) start(p *process, argv func() ([]string, error)) error {
	if p.Process != nil {
		return nil
	}
	err := p.start(argv, c.gpuEnv(p.gpus))
	if err != nil {
		c.change(func() { c.free.giveBack(p) })
	}
	return err
}

// putBack keeps a process for a later attempt, unless its directories cannot be emptied.
func (c *childPool) putBack(p *process) {
	if err := errors.Join(p.workDir.reset(), p.outputDir.reset()); err != nil {
		c.drop(p)
		return
	}
	p.idleSince = time.Now()
	c.change(func() { c.idle = append(c.idle, p) })
}

// drop ends a process. What it held is free only once it is gone.
func (c *childPool) drop(p *process) {
	p.close()
	c.change(func() { c.free.giveBack(p) })
}

// addSlotUntil adds a slot until a stuck attempt, which may still hold one, has ended.
func (c *childPool) addSlotUntil(until <-chan struct{}) {
	c.change(func() { c.free.slots++ })
	go func() {
		<-until
		c.change(func() { c.free.slots-- })
	}()
}

// closeIdle ends the idle processes that match.
func (c *childPool) closeIdle(match func(*process) bool) {
	var all sync.WaitGroup
	var kept []*process
	c.mu.Lock()
	for _, p := range c.idle {
		if match(p) {
			all.Go(func() { c.drop(p) })
		} else {
			kept = append(kept, p)
		}
	}
	c.idle = kept
	c.mu.Unlock()
	all.Wait()
}

func anyProcess(*process) bool { return true }

func (c *childPool) closeExpired() {
	c.closeIdle(func(p *process) bool { return time.Since(p.idleSince) > maxIdle })
}
