package shuffle

import "github.com/sheaf-mr/sheaf/internal/engine/stopwatch"

// A readAhead merges some records at a time. Reading the clock then costs next to nothing, so the time of the merge can
// be told from that of the reducer which it feeds.
type readAhead struct {
	tree    *loserTree
	left    [][]byte
	records [256][]byte
}

// next returns nil after the last record.
func (a *readAhead) next() (record []byte) {
	if len(a.left) == 0 && !a.fill() {
		return nil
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
	return n > 0
}
