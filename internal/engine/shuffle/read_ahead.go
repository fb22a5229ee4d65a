package shuffle

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
)

// A readAhead merges many records at a time. The clock is then read seldom enough that the time of the merge can be
// measured apart from that of the reducer.
type readAhead struct {
	tree    *loserTree
	filter  func(key []byte) (keep, more bool)
	left    [][]byte
	records [256][]byte
}

// next returns nil after the last record.
func (a *readAhead) next() (record []byte) {
	for len(a.left) == 0 {
		if !a.fill() {
			return nil
		}
	}
	record, a.left = a.left[0], a.left[1:]
	return record
}

func (a *readAhead) fill() bool {
	defer stopwatch.Sorting.Start().Stop()
	n := 0
	for n < len(a.records) {
		r := a.tree.next()
		if r == nil {
			break
		}
		a.records[n] = r.record
		n++
		if len(r.records) == 0 {
			break // Its next block would overwrite these records.
		}
	}
	a.left = a.records[:n]
	if a.filter != nil {
		a.left = slices.DeleteFunc(a.left, a.filteredOut)
	}
	return n > 0
}

func (a *readAhead) filteredOut(record []byte) bool {
	key, _, _ := parseRecord(record)
	keep, more := a.filter(key)
	if !more {
		a.tree.partition = finished
	}
	return !keep
}
