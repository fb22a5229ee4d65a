package shuffle

import "bytes"

// A repeatCounter counts records that are the same, so that each is sorted, stored and merged once. Many maps emit one value
// with every key, such as 1, a file's name or nothing, and have no combiner. It holds records of one value at a time,
// so a key's values keep their order.
type repeatCounter struct {
	value   []byte
	table   *table
	batches *batches
	// checks holds those that have not been passed yet.
	checks []repeatCheck
}

// A repeatCheck requires that by the time there are so many keys, there have been so many records. The first check
// is early, so that little time is lost on keys that are all different.
type repeatCheck struct{ keys, records int }

var repeatChecks = []repeatCheck{{4 << 10, 5 << 10}, {earlyCheck / 2, minRepeats * earlyCheck / 2}}

const (
	// minRepeats is how many records a key must stand for, since a look in the table costs nearly half of a sort.
	minRepeats = 3
	// minRecordsPerValue is how many records make it worth emptying the table for another value.
	minRecordsPerValue = 64
	// maxRepeatedValue bounds the copy of the value, which lies outside the budget.
	maxRepeatedValue = 256
)

func newRepeatCounter(memory []byte, batches *batches, emit func(key, value []byte, copies int64)) *repeatCounter {
	t := &repeatCounter{batches: batches, checks: repeatChecks}
	t.table = newTable(memory, Fold{Int: IntSum}, nil, func(key []byte, n int64) { emit(key, t.value, n) })
	return t
}

// add reports false, and leaves the record, once too few records repeat. The counter must then be flushed and dropped.
func (t *repeatCounter) add(key, value []byte) bool {
	if !bytes.Equal(value, t.value) && !t.switchValue(value) {
		return false
	}
	if len(t.checks) > 0 && t.table.keys >= t.checks[0].keys {
		if t.table.added < t.checks[0].records {
			return false
		}
		t.checks = t.checks[1:]
	}
	if t.table.disabled {
		return false
	}
	if len(key) > shortKey {
		t.table.addLongInt(key, 1)
	} else if first, second := shortWords(key); t.batches.add(first, second, len(key), 1) {
		t.batches.advance(t.table)
	}
	return true
}

// switchValue starts to count records of another value, unless too few of the last one repeated.
func (t *repeatCounter) switchValue(value []byte) bool {
	t.batches.drain(t.table)
	if added := t.table.added; added < minRepeats*t.table.keys || added > 0 && added < minRecordsPerValue || len(value) > maxRepeatedValue {
		return false
	}
	t.table.flush()
	t.value = append(t.value[:0], value...)
	t.checks = repeatChecks
	return true
}

func (t *repeatCounter) flush() {
	t.batches.drain(t.table)
	t.table.flush()
}
