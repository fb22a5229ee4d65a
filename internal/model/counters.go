package model

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
)

// Counters sums the user's counters by name, within MaxCounters and MaxCounterName. It keeps the names that sort first,
// so which are dropped does not depend on the order in which they come. The zero value is empty.
type Counters struct {
	byName map[string]*counter
	// cutoff is the least name that was dropped for lack of room, or "". No name from there on is taken again, since its
	// sum would be incomplete.
	cutoff  string
	dropped bool
}

type counter struct {
	total int64
	// terms is how many values make up the total. Subtract removes a counter that has none left.
	terms int64
}

// Add adds n to one counter. It allocates only for a new name, so a task may call it for every record.
func (c *Counters) Add(name []byte, n int64) {
	if known := c.byName[string(name)]; known != nil {
		known.total += n
		known.terms++
		return
	}
	if len(name) > MaxCounterName || c.cutoff != "" && string(name) >= c.cutoff {
		c.dropped = true
		return
	}
	if c.byName == nil {
		c.byName = map[string]*counter{}
	}
	c.byName[string(name)] = &counter{total: n, terms: 1}
	if len(c.byName) > MaxCounters {
		c.dropped = true
		c.cutoff = slices.Max(slices.Collect(maps.Keys(c.byName)))
		delete(c.byName, c.cutoff)
	}
}

// Merge adds the totals of a task or a stage. dropped says that it had dropped some counters itself.
func (c *Counters) Merge(totals map[string]int64, dropped bool) {
	c.dropped = c.dropped || dropped
	for name, n := range totals {
		c.Add([]byte(name), n)
	}
}

// Subtract takes back totals that were merged earlier.
func (c *Counters) Subtract(totals map[string]int64) {
	for name, n := range totals {
		known := c.byName[name]
		if known == nil {
			continue
		}
		known.total -= n
		known.terms--
		if known.terms == 0 {
			delete(c.byName, name)
		}
	}
}

// Totals returns the sums by name, and whether any counter was dropped.
func (c *Counters) Totals() (totals map[string]int64, dropped bool) {
	totals = make(map[string]int64, len(c.byName))
	for name, known := range c.byName {
		totals[name] = known.total
	}
	return totals, c.dropped
}

// ExceedsLimits reports whether a result is too large to store. It checks the length of each name too, since a job's
// summary gathers the names of many results in one record.
func (r *Result) ExceedsLimits() bool {
	for name := range r.GetCounters() {
		if len(name) > MaxCounterName {
			return true
		}
	}
	return proto.Size(r) > 2*MaxCounters*MaxCounterName
}
