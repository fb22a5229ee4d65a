package task

import (
	"sync"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// counters holds an attempt's counters. The user's code may add to them from any goroutine.
type counters struct {
	mu   sync.Mutex
	sums model.Counters
	// While holding is set, counts go to held, which may be nil.
	holding bool
	held    *model.Counters
	// name is a buffer for GROUP.NAME, which saves an allocation in each call.
	name []byte
}

// Count adds n to a counter.
func (a *Attempt) Count(group, name string, n int64) {
	progress.Note()
	c := &a.counters
	c.mu.Lock()
	defer c.mu.Unlock()
	c.name = append(c.name[:0], group...)
	c.name = append(c.name, '.')
	c.name = append(c.name, name...)
	c.current().Add(c.name, n)
}

// CountNamed is Count for a counter that has no group.
func (a *Attempt) CountNamed(name string, n int64) {
	c := &a.counters
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current().Add([]byte(name), n)
}

func (c *counters) totals() (totals map[string]int64, dropped bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sums.Totals()
}

// hold starts to count apart, until release.
func (c *counters) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = true
}

func (c *counters) release(keep bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if keep && c.held != nil {
		c.sums.Merge(c.held.Totals())
	}
	c.holding, c.held = false, nil
}

// current returns where counts go. The caller has the lock.
func (c *counters) current() *model.Counters {
	if !c.holding {
		return &c.sums
	}
	if c.held == nil {
		c.held = &model.Counters{}
	}
	return c.held
}
