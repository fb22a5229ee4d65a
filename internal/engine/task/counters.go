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
	// name is a buffer for GROUP.NAME, which saves an allocation in each call.
	name []byte
}

func (c *counters) add(group, name string, n int64) {
	progress.Note()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.name = append(c.name[:0], group...)
	c.name = append(c.name, '.')
	c.name = append(c.name, name...)
	c.sums.Add(c.name, n)
}

func (c *counters) totals() (totals map[string]int64, dropped bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sums.Totals()
}
