package shuffle

import (
	"iter"
	"slices"
)

// An entry stands for a record while it is sorted, so that the record itself moves only once.
type entry struct {
	prefix uint64
	at     uint32
	// extra is the record's partition until entries are grouped by it, and then the record's size.
	extra uint32
}

const entrySize = 16

// A buffer holds records from the front of its memory and their entries from the back, so it fills up whatever their
// sizes are. It keeps room for a second copy of the entries, which sorting needs.
type buffer struct {
	memory        []byte
	entries       []entry // the same memory
	used, count   int
	largestRecord int
	ends          []uint32 // one for each partition
}

func newBuffer(memory []byte, partitions int) buffer {
	b := buffer{ends: make([]uint32, partitions)}
	b.extend(memory)
	return b
}

// extend moves the entries to the back of memory, which must start with the buffer's own.
func (b *buffer) extend(memory []byte) {
	added := b.entries[len(b.entries)-b.count:]
	b.memory, b.entries = memory[:len(memory)&^(entrySize-1)], view[entry](memory)
	copy(b.entries[len(b.entries)-b.count:], added)
}

// add reports whether the record fitted.
func (b *buffer) add(partition int, key, value []byte, copies int64) bool {
	end := b.used + recordSize(key, value, copies)
	if end+2*entrySize*(b.count+1) > len(b.memory) {
		return false
	}
	putRecord(b.memory[b.used:end], key, value, copies)
	b.count++
	b.entries[len(b.entries)-b.count] = entry{prefixOf(key), uint32(b.used), uint32(partition)}
	b.ends[partition]++
	b.largestRecord = max(b.largestRecord, end-b.used)
	b.used = end
	return true
}

// drain empties the buffer, yielding each partition that has records, sorted.
func (b *buffer) drain() iter.Seq2[int, *sortedRecords] {
	return func(yield func(int, *sortedRecords) bool) {
		if b.count == 0 {
			return
		}
		grouped, spare := b.groupByPartition()
		defer clear(b.ends)
		b.used, b.count, b.largestRecord = 0, 0, 0
		sorter := radixSorter{records: b.memory, spare: spare}
		records := &sortedRecords{}
		start := uint32(0)
		for partition, end := range b.ends {
			if end == start {
				continue
			}
			sorter.sort(grouped[start:end], 0)
			*records = sortedRecords{records: b.memory, entries: grouped[start:end]}
			start = end
			if !yield(partition, records) {
				return
			}
		}
	}
}

// groupByPartition is a counting sort, which turns b.ends from counts into ends.
func (b *buffer) groupByPartition() (grouped, spare []entry) {
	both := b.entries[len(b.entries)-2*b.count:]
	grouped, added := both[:b.count], both[b.count:]
	countsToStarts(b.ends)
	for i, e := range slices.Backward(added) {
		end := uint32(b.used)
		if i > 0 {
			end = added[i-1].at
		}
		grouped[b.ends[e.extra]] = entry{e.prefix, e.at, end - e.at}
		b.ends[e.extra]++
	}
	return grouped, added
}

func countsToStarts(counts []uint32) {
	var start uint32
	for i, count := range counts {
		counts[i], start = start, start+count
	}
}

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
