package group

import (
	"math"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// A tally counts and sums rows that knownKeys has located, in arrays of integers and a column at a time. Each key's first
// row goes to the sorter as usual, since that settles how the key is spelled. flush adds one record for all the others.
type tally struct {
	columns []talliedColumn
	// rows has, by index, 0 for a key that has not been seen, and otherwise 1 more than its tallied rows.
	// Every array has one more place at its end, to which first rows are added in vain.
	rows []int64
	// layout is that of the knownKeys whose indexes these are.
	layout int
	// seen lists the keys. stored has their bytes, each followed by the encoded values of its columns.
	seen   []talliedKey
	stored []byte
}

type talliedKey struct {
	index       uint32
	keyEnd, end int
}

// A talliedColumn is the input of one function, which is a count unless it has a sum.
type talliedColumn struct {
	sum    *sum
	blanks []int64
	totals []int64
	scale  int
	// reach is the most that any of totals can be from 0.
	reach int64
}

// These bound a tally's arrays, and its stored keys.
const maxTallies, maxTalliedBytes = 1 << 20, 4 << 20

// newTally returns nil unless every function is a count, a sum or a mean.
func newTally(functions []function) *tally {
	t := &tally{}
	for _, f := range functions {
		s, isSum := f.(*sum)
		if _, isCount := f.(count); !isSum && !isCount {
			return nil
		}
		t.columns = append(t.columns, talliedColumn{sum: s})
	}
	return t
}

// readyToTally reports whether the batch's numbers suit the tally, which it flushes if they do not go with what that has.
func (a *aggregator) readyToTally(batch *row.Batch, into *shuffle.Sorter) bool {
	t := a.tally
	size := len(a.known.totals) + 1
	if t == nil || size*len(t.columns) > maxTallies {
		return false
	}
	if t.layout != a.known.layout || len(t.stored) > maxTalliedBytes {
		a.Flush(into)
		t.layout = a.known.layout
	}
	reaches := make([]int64, 0, 8)
	for i := range t.columns {
		c := &t.columns[i]
		var reach int64
		if c.sum != nil {
			scale, largest, ok := measure(batch.Vectors[a.inputs[i]].Values)
			if !ok || largest > math.MaxInt64/int64(batch.Len) {
				return false
			}
			reach = largest * int64(batch.Len)
			if scale >= 0 && scale != c.scale || reach > math.MaxInt64-c.reach {
				a.Flush(into)
				c.scale = max(scale, 0)
			}
		}
		reaches = append(reaches, reach)
	}
	t.rows = extend(t.rows, size)
	for i := range t.columns {
		c := &t.columns[i]
		c.reach += reaches[i]
		if a.inputs[i] >= 0 {
			c.blanks = extend(c.blanks, size)
		}
		if c.sum != nil {
			c.totals = extend(c.totals, size)
		}
	}
	return true
}

// extend lengthens one of a tally's arrays.
func extend(numbers []int64, size int) []int64 {
	if len(numbers) >= size {
		return numbers
	}
	numbers = numbers[:max(len(numbers)-1, 0)]
	return append(numbers, make([]int64, size-len(numbers))...)
}

// measure reports whether all that is not null is integers or decimals of one scale, which is -1 if there are none.
// None of them is further from 0 than largest.
func measure(values []row.Value) (scale int, largest int64, ok bool) {
	scale = -1
	for i := range values {
		v := &values[i]
		switch kind := v.Kind(); {
		case kind != row.Int && kind != row.Decimal || v.IsLiteral():
			if !v.IsNull() {
				return 0, 0, false
			}
		case v.Scale() != scale && scale >= 0 || v.Scale() < 0:
			return 0, 0, false
		default:
			scale = v.Scale()
			largest |= v.Int64() ^ v.Int64()>>63
		}
	}
	return scale, largest + 1, largest < math.MaxInt64
}

// tallyBatch is packByCodes once readyToTally. It overwrites indexes.
func (a *aggregator) tallyBatch(batch *row.Batch, indexes []uint32, into *shuffle.Sorter) (taken int, err error) {
	t := a.tally
	rows := t.rows
	for i, index := range indexes {
		rows[index]++
		if rows[index] > 1 {
			continue
		}
		if err := a.addFirstRow(batch, i, index, into); err != nil {
			return i + 1, err
		}
		indexes[i] = uint32(len(rows) - 1)
	}
	for i := range t.columns {
		if input := a.inputs[i]; input >= 0 {
			t.columns[i].add(batch.Vectors[input].Values, indexes)
		}
	}
	return len(indexes), nil
}

func (c *talliedColumn) add(values []row.Value, indexes []uint32) {
	values, totals := values[:len(indexes)], c.totals
	for i, index := range indexes {
		if v := &values[i]; v.IsBlank() {
			c.blanks[index]++
		} else if totals != nil {
			totals[index] += v.Int64()
		}
	}
}

func (a *aggregator) addFirstRow(batch *row.Batch, i int, index uint32, into *shuffle.Sorter) (err error) {
	t := a.tally
	batch.CopyRow(a.values, i)
	start := len(t.stored)
	if t.stored, err = a.keys.append(t.stored, a.values); err != nil {
		return err
	}
	keyEnd := len(t.stored)
	for _, value := range a.values[:a.keys.keyColumns] {
		t.stored = row.Append(t.stored, value)
	}
	t.seen = append(t.seen, talliedKey{index, keyEnd, len(t.stored)})
	return a.addRecord(t.stored[start:keyEnd], false, into)
}

// Flush gives the sorter what has been tallied.
func (a *aggregator) Flush(into *shuffle.Sorter) {
	t := a.tally
	if t == nil {
		return
	}
	start := 0
	for _, key := range t.seen {
		if rows := t.rows[key.index] - 1; rows > 0 {
			a.v = a.v[:0]
			for i := range t.columns {
				a.v = t.columns[i].takeState(a.v, key.index, rows)
			}
			a.v = append(a.v, t.stored[key.keyEnd:key.end]...)
			into.Add(t.stored[start:key.keyEnd], a.v)
		}
		t.rows[key.index] = 0
		start = key.end
	}
	t.seen, t.stored = t.seen[:0], t.stored[:0]
	for i := range t.columns {
		t.columns[i].reach = 0
	}
}

// takeState appends the function's state for so many rows of a key, after its length, and forgets them.
func (c *talliedColumn) takeState(dst []byte, index uint32, rows int64) []byte {
	dst = le.AppendUint32(dst, 0)
	start := len(dst)
	if c.blanks != nil {
		rows -= c.blanks[index]
		c.blanks[index] = 0
	}
	switch {
	case rows == 0:
	case c.sum == nil:
		dst = le.AppendUint64(dst, uint64(rows))
	default:
		dst = c.sum.appendTotal(dst, 0, rows, fields.NumberOf(c.totals[index], c.scale))
		c.totals[index] = 0
	}
	le.PutUint32(dst[start-stateLengthSize:], uint32(len(dst)-start))
	return dst
}
