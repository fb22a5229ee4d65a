package shuffle

import (
	"bytes"
	"math"
)

// A loserTree merges readers with a tournament tree: a record costs one comparison a level, and nearly all of
// those are between integers in the nodes. It works through one partition at a time, so they need not be compared.
type loserTree struct {
	readers []*blockReader
	// nodes[0] is the winner. The parent of node n is n/2, and reader i counts as node len(readers)+i.
	nodes     []mergeKey
	partition int
	err       error
}

// finished is the partition of a reader that has ended.
const finished = math.MaxInt

// next returns the reader that holds the next record, or nil.
func (t *loserTree) next() *blockReader {
	if t.partition == finished || len(t.readers) == 0 {
		return nil
	}
	if t.nodes == nil {
		t.nodes = make([]mergeKey, len(t.readers))
		for _, r := range t.readers {
			t.advance(r)
		}
		t.nextPartition()
	} else {
		winner := t.nodes[0].reader()
		r := t.readers[winner]
		last := r.key
		sameBlock := len(r.records) > 0
		t.advance(r)
		// A reader that repeats its key wins again. Within a block, the last key is still there to compare.
		p := t.currentKey(winner)
		if p == t.nodes[0] && (p.length() < longMergeKey || sameBlock && bytes.Equal(r.key, last)) {
			return r
		}
		t.update(p)
		if t.nodes[0].length() == absent {
			t.nextPartition()
		}
	}
	if t.err != nil || t.partition == finished {
		t.partition = finished
		return nil
	}
	return t.readers[t.nodes[0].reader()]
}

func (t *loserTree) advance(r *blockReader) {
	if !r.next() {
		r.partition = finished
		if t.err == nil {
			t.err = r.err
		}
	}
}

func (t *loserTree) currentKey(reader int) mergeKey {
	if r := t.readers[reader]; r.partition == t.partition {
		return mergeKeyOf(r.key, reader)
	}
	return absentMergeKey(reader)
}

// update takes the last winner's new key from its leaf up to the root.
func (t *loserTree) update(p mergeKey) {
	nodes := t.nodes
	for n := (len(nodes) + p.reader()) / 2; n > 0; n /= 2 {
		other := nodes[n]
		loses := other.before(p)
		if other.undecided(p) { // This repeats the test of precedes, which is too large to be inlined.
			loses = t.precedes(other, p)
		}
		// Swap without a branch, which would be guessed wrong half of the time.
		highs, lows := (p.high^other.high)&-loses, (p.low^other.low)&-loses
		nodes[n] = mergeKey{other.high ^ highs, other.low ^ lows}
		p = mergeKey{p.high ^ highs, p.low ^ lows}
	}
	nodes[0] = p
}

// precedes returns 1 if a comes before b, or else 0.
func (t *loserTree) precedes(a, b mergeKey) uint64 {
	if a.undecided(b) {
		if order := bytes.Compare(t.readers[a.reader()].key, t.readers[b.reader()].key); order != 0 {
			return uint64(order) >> 63
		}
	}
	return a.before(b)
}

func (t *loserTree) nextPartition() {
	t.partition = finished
	for _, r := range t.readers {
		t.partition = min(t.partition, r.partition)
	}
	if t.partition != finished {
		t.nodes[0] = t.build(1)
	}
}

// build fills in the subtree at node n, and returns its winner.
func (t *loserTree) build(n int) mergeKey {
	if n >= len(t.nodes) {
		return t.currentKey(n - len(t.nodes))
	}
	a, b := t.build(2*n), t.build(2*n+1)
	if t.precedes(b, a) == 1 {
		a, b = b, a
	}
	t.nodes[n] = b
	return a
}

func (t *loserTree) copyTo(to *blockWriter) error {
	for r := t.next(); r != nil && to.err == nil; r = t.next() {
		to.moveTo(r.partition)
		to.add(r.record)
	}
	return t.err
}
