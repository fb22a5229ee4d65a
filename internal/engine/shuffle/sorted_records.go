package shuffle

// A sortedRecords reads records in the order of their entries.
type sortedRecords struct {
	records []byte
	entries []entry
}

// next returns nil after the last record.
func (g *sortedRecords) next() (record []byte) {
	if len(g.entries) == 0 {
		return nil
	}
	lookAhead(g.records, g.entries)
	e := g.entries[0]
	g.entries = g.entries[1:]
	return g.records[e.at : e.at+e.extra]
}

// Records are prefetched a few at a time, since the processor stalls on a burst.
const prefetchBatch, prefetchDistance = 4, 16

// lookAhead is for a loop that has these entries left to read. Each record is a cache miss, so it is prefetched.
func lookAhead(records []byte, left []entry) {
	if len(left)%prefetchBatch == 0 && len(left) > prefetchDistance {
		prefetchRecords(records, left[prefetchDistance:])
	}
}

// prefetchRecords prefetches the start, middle and end of the first few records.
func prefetchRecords(records []byte, entries []entry) {
	var offsets [3 * prefetchBatch]uint32
	entries = entries[:min(len(entries), prefetchBatch)]
	for i, e := range entries {
		offsets[3*i], offsets[3*i+1], offsets[3*i+2] = e.at, e.at+e.extra/2, e.at+e.extra-1
	}
	prefetch(records, offsets[:3*len(entries)])
}
