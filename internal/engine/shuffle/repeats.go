package shuffle

import "bytes"

// A repeatCounter counts records that are the same, so that each is sorted, stored and merged once. Many maps emit one value
// with every key, such as 1, a file's name or nothing, and have no combiner. A tally holds records of one value at a
// time, so a key's values keep their order.
type repeatCounter struct {
	value   []byte
	table   *table
	batches *batches
	// checks is those that are still to come.
	checks []repeatCheck
}

// A repeatCheck asks that so many keys stand for so many records. The first is early, so that distinct keys cost little.
type repeatCheck struct{ keys, records int }

var repeatChecks = []repeatCheck{{4 << 10, 5 << 10}, {earlyCheck / 2, minRepeats * earlyCheck / 2}}

const (
	// minRepeats is how many records a key must stand for, since a look in the table costs nearly half of a sort.
	minRepeats = 3
	// minRecordsPerValue is how many records pay for emptying the table.
	minRecordsPerValue = 64
	// maxRepeatedValue bounds the copy of the value, which lies outside the budget.
	maxRepeatedValue = 256
)

func newRepeatCounter(memory []byte, batches *batches, emit func(key, value []byte, copies int64)) *repeatCounter {
	t := &repeatCounter{batches: batches, checks: repeatChecks}
	t.table = newTable(memory, Fold{Int: IntSum}, nil, func(key []byte, n int64) { emit(key, t.value, n) })
	return t
}

// add reports false, and leaves the record, once counting does not pay. The tally must then be flushed and dropped.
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

// switchValue takes up another value, if the last one paid.
func (t *repeatCounter) switchValue(value []byte) bool {
	t.batches.drain(t.table)
	if added := t.table.added; added < minRepeats*t.table.keys || added > 0 && added < minRecordsPerValue || len(value) > maxRepeatedValue {
		return false
	}
	t.table.flush()
	t.value, t.checks = append(t.value[:0], value...), repeatChecks
	return true
}

func (t *repeatCounter) flush() {
	t.batches.drain(t.table)
	t.table.flush()
}
