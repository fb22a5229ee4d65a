package shuffle

import "bytes"

// A tally counts records that are the same, so that each is sorted, stored and merged once. Many maps emit one value
// with every key, such as 1, a file's name or nothing, and have no combiner. A tally holds records of one value at a
// time, so a key's values keep their order.
type tally struct {
	value   []byte
	table   *table
	batches *batches
	// trials is those that are still to come.
	trials []trial
}

// A trial asks that so many keys stand for so many records. The first is early, so that distinct keys cost little.
type trial struct{ keys, records int }

var tallyTrials = []trial{{4 << 10, 5 << 10}, {earlyTrial / 2, tallyGain * earlyTrial / 2}}

const (
	// tallyGain is how many records a key must stand for, since a look in the table costs nearly half of a sort.
	tallyGain = 3
	// shortestTally is how many records pay for emptying the table.
	shortestTally = 64
	// widestTallied bounds the copy of the value, which lies outside the budget.
	widestTallied = 256
)

func newTally(memory []byte, batches *batches, emit func(key, value []byte, copies int64)) *tally {
	t := &tally{batches: batches, trials: tallyTrials}
	t.table = newTable(memory, Fold{Int: IntSum}, nil, func(key []byte, n int64) { emit(key, t.value, n) })
	return t
}

// add reports false, and leaves the record, once counting does not pay. The tally must then be flushed and dropped.
func (t *tally) add(key, value []byte) bool {
	if !bytes.Equal(value, t.value) && !t.turnTo(value) {
		return false
	}
	if len(t.trials) > 0 && t.table.keys >= t.trials[0].keys {
		if t.table.added < t.trials[0].records {
			return false
		}
		t.trials = t.trials[1:]
	}
	if t.table.useless {
		return false
	}
	if len(key) > shortKey {
		t.table.addLongInt(key, 1)
	} else if first, second := shortWords(key); t.batches.add(first, second, len(key), 1) {
		t.batches.turn(t.table)
	}
	return true
}

// turnTo takes up another value, if the last one paid.
func (t *tally) turnTo(value []byte) bool {
	t.batches.settle(t.table)
	if added := t.table.added; added < tallyGain*t.table.keys || added > 0 && added < shortestTally || len(value) > widestTallied {
		return false
	}
	t.table.flush()
	t.value, t.trials = append(t.value[:0], value...), tallyTrials
	return true
}

func (t *tally) flush() {
	t.batches.settle(t.table)
	t.table.flush()
}
