package shuffle

import (
	"math/bits"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

const (
	maxDigitBits = 11
	// smallSort is how many entries insertion sorts faster than a radix pass.
	smallSort = 24
	// maxSkip bounds the search for a common prefix, whose work one odd key at the end can waste.
	maxSkip = 256
)

// A radixSorter is a stable most-significant-digit sort. It looks at records only where prefixes tie, and then loads
// the next prefixes, so its time is linear in the bytes that tell the keys apart.
type radixSorter struct {
	records []byte
	spare   []entry
	counts  [1 << maxDigitBits]uint32
}

// sort orders entries whose keys agree in their first depth bytes, and whose prefixes start there.
func (s *radixSorter) sort(entries []entry, depth int) {
	if len(entries) <= smallSort {
		insertionSort(entries)
		s.sortTies(entries, 0, depth)
		return
	}
	progress.Note()
	var differing, descents uint64
	last := entries[0].prefix
	for _, e := range entries {
		_, descent := bits.Sub64(e.prefix, last, 0)
		differing |= e.prefix ^ last
		descents |= descent
		last = e.prefix
	}
	shift := 0
	if descents != 0 {
		// The digit starts at the first bit that differs, and has about as many values as there are entries.
		width := min(bits.Len(uint(len(entries))), maxDigitBits)
		shift = max(bits.Len64(differing)-width, 0)
		if s.distribute(entries, shift, width) <= smallSort {
			// No entry is far from its place, and one pass costs less than a call for each bucket.
			insertionSort(entries)
			shift = 0
		}
	}
	s.sortTies(entries, shift, depth)
}

// distribute orders entries by one digit, and returns the size of the largest bucket.
func (s *radixSorter) distribute(entries []entry, shift, width int) uint32 {
	counts := s.counts[:1<<width]
	mask := uint64(1)<<width - 1
	shift &= 63
	clear(counts)
	for _, e := range entries {
		counts[e.prefix>>shift&mask]++
	}
	largest := slices.Max(counts)
	countsToStarts(counts)
	spare := s.spare
	for _, e := range entries {
		next := &counts[e.prefix>>shift&mask]
		spare[*next] = e
		*next++
	}
	copy(entries, spare)
	return largest
}

// sortTies finishes entries that are in order but for the last shift bits of their prefixes.
func (s *radixSorter) sortTies(entries []entry, shift, depth int) {
	shift &= 63
	for len(entries) > 1 {
		first, n := entries[0].prefix, 1
		for n < len(entries) && (entries[n].prefix^first)>>shift == 0 {
			n++
		}
		switch tied := entries[:n]; {
		case n == 1:
		case shift > 0:
			s.sort(tied, depth)
		case !holdsWholeKey(first):
			s.sort(tied, s.reload(tied, depth+prefixBytes))
		}
		entries = entries[n:]
	}
}

// reload moves the prefixes on to depth, or past it if the keys agree further, and returns where they now start.
func (s *radixSorter) reload(entries []entry, depth int) int {
	s.prefetchFirst(entries)
	common := s.key(entries[0])[depth:]
	common = common[:min(len(common), maxSkip)]
	for i, e := range entries {
		lookAhead(s.records, entries[i:])
		rest := s.key(e)[depth:]
		entries[i].prefix = prefixOf(rest)
		if len(common) >= prefixBytes {
			common = common[:commonLength(common, rest)]
		}
	}
	if len(common) < prefixBytes {
		return depth
	}
	depth += len(common)
	for i, e := range entries {
		lookAhead(s.records, entries[i:])
		entries[i].prefix = prefixOf(s.key(e)[depth:])
	}
	return depth
}

// prefetchFirst asks for the records that lookAhead comes too late for.
func (s *radixSorter) prefetchFirst(entries []entry) {
	for i := 0; i < min(len(entries), prefetchDistance+prefetchBatch); i += prefetchBatch {
		prefetchRecords(s.records, entries[i:])
	}
}

func (s *radixSorter) key(e entry) []byte {
	key, _, _ := parseRecord(s.records[e.at:])
	return key
}

func commonLength(a, b []byte) int {
	n, limit := 0, min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		if differing := le.Uint64(a[n:]) ^ le.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
