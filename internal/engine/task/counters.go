package task

import (
	"maps"
	"slices"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// counters keeps the model.MaxCounters names that sort first, so which are dropped does not depend on timing.
type counters struct {
	mu      sync.Mutex
	byName  map[string]*int64
	last    string // the greatest name in byName
	dropped bool
	name    []byte
}

func (c *counters) add(group, name string, n int64) {
	progress.Note()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(group)+1+len(name) > model.MaxCounterName {
		c.dropped = true
		return
	}
	c.name = append(append(append(c.name[:0], group...), '.'), name...)
	if total := c.byName[string(c.name)]; total != nil {
		*total += n
		return
	}
	if len(c.byName) == model.MaxCounters {
		c.dropped = true
		if string(c.name) > c.last {
			return
		}
		delete(c.byName, c.last)
		c.last = slices.Max(slices.Collect(maps.Keys(c.byName)))
	}
	if c.byName == nil {
		c.byName = map[string]*int64{}
	}
	c.byName[string(c.name)] = new(n)
	c.last = max(c.last, string(c.name))
}

func (c *counters) totals() (totals map[string]int64, dropped bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	totals = make(map[string]int64, len(c.byName))
	for name, total := range c.byName {
		totals[name] = *total
	}
	return totals, c.dropped
}
