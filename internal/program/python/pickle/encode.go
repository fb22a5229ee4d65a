package pickle

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

var le = binary.LittleEndian

// An Encoder writes one pickle at a time, which is a list. Dicts share their keys within it, so Python makes and hashes
// each name once. The zero Encoder is ready for Begin.
type Encoder struct {
	// Only, unless it is nil, has the names of the columns that a dict is to have.
	Only map[string]bool

	data []byte
	// names and globals hold what the pickle has had so far, as indexes into Python's memo.
	names, globals map[string]uint32
	// wanted has the indexes of the columns that are sent, and nameIndexes those of their names in the memo.
	columns     *row.Columns
	wanted      []int
	nameIndexes []uint32
	text        []byte

	// inexact is set by a value of which Python's does not tell everything, such as a cell or a time in nanoseconds.
	inexact bool
	// inKey says that the value must be hashable, so lists are tuples.
	inKey bool
	err   error
}

// Begin starts a pickle at the end of dst.
func (e *Encoder) Begin(dst []byte) {
	if e.names == nil {
		e.names = map[string]uint32{}
		e.globals = map[string]uint32{}
	}
	clear(e.names)
	clear(e.globals)
	e.columns = nil
	e.err = nil
	e.data = append(dst, opProto, protocol, opEmptyList, opMark)
}

// End returns what Begin was given, and the pickle after it.
func (e *Encoder) End() []byte { return append(e.data, opAppends, opStop) }

// Len is about the length of what End would return.
func (e *Encoder) Len() int { return len(e.data) }

// A ColumnSet has a bit for each of a row's first columns. The last bit stands for all the others too.
type ColumnSet uint64

func columnBit(index int) ColumnSet { return 1 << min(index, 63) }

// Row adds a row as a dict, or the bare value that it stands for. It returns the columns that a Restorer should look
// at. After an error the pickle is of no use.
func (e *Encoder) Row(r row.Row) (inexact ColumnSet, err error) {
	if r.Columns != e.columns {
		if index := slices.Index(r.Columns.Names, row.ItemColumn); index >= 0 {
			e.value(r.Values[index])
			return e.takeInexact(index), e.err
		}
		e.columns = r.Columns
		e.wanted, e.nameIndexes = e.wanted[:0], e.nameIndexes[:0]
		for i, name := range r.Columns.Names {
			if e.Only == nil || e.Only[name] {
				e.wanted = append(e.wanted, i)
			}
		}
	}
	e.data = append(e.data, opEmptyDict, opMark)
	for place, i := range e.wanted {
		if place < len(e.nameIndexes) {
			e.get(e.nameIndexes[place])
		} else {
			e.nameIndexes = append(e.nameIndexes, e.name([]byte(r.Columns.Names[i])))
		}
		e.value(r.Values[i])
		if e.err != nil {
			return 0, fmt.Errorf("the field %q: %w", r.Columns.Names[i], e.err)
		}
		inexact |= e.takeInexact(i)
	}
	e.data = append(e.data, opSetItems)
	return inexact, nil
}

func (e *Encoder) takeInexact(column int) ColumnSet {
	if !e.inexact {
		return 0
	}
	e.inexact = false
	return columnBit(column)
}

// Call adds what a function of Python's returns for these arguments. name is its module, a newline and its own name.
func (e *Encoder) Call(name string, args ...row.Value) {
	e.global(name)
	e.data = append(e.data, opMark)
	for _, v := range args {
		e.value(v)
	}
	e.data = append(e.data, opTuple, opReduce)
}

// BeginGroup starts the tuple (key, rows, more), where key has a value for each column. Add the rows, and call EndGroup.
func (e *Encoder) BeginGroup(key []row.Value) error {
	e.data = append(e.data, opMark)
	for _, v := range key {
		e.value(v)
	}
	e.data = append(e.data, opTuple, opEmptyList, opMark)
	return e.err
}

// EndGroup ends what BeginGroup started. more says that the next tuple has more rows of the same key.
func (e *Encoder) EndGroup(more bool) {
	e.data = append(e.data, opAppends)
	e.value(row.BoolValue(more))
	e.data = append(e.data, opTuple3)
}

func (e *Encoder) value(v row.Value) {
	switch v.Kind() {
	case row.Missing, row.Null:
		e.data = append(e.data, opNone)
	case row.Bool:
		e.data = append(e.data, opNewFalse-byte(v.Int64()))
	case row.Int:
		e.integer(v)
	case row.Float:
		e.inexact = e.inexact || v.IsLiteral() || v.IsFloat32()
		e.data = binary.BigEndian.AppendUint64(append(e.data, opBinFloat), math.Float64bits(v.Float64()))
	case row.Decimal:
		e.Call("decimal\nDecimal", row.TextValue(row.AppendText(nil, v)))
	case row.Text:
		e.str(v.Bytes(), v.IsCell())
	case row.Bytes:
		e.sized(opShortBinBytes, opBinBytes, v.Bytes())
	case row.Date, row.Time, row.Timestamp:
		e.time(v)
	case row.List:
		e.list(v)
	case row.Map, row.Struct:
		e.dict(v)
	}
}

func (e *Encoder) sized(short, long byte, data []byte) {
	if len(data) <= math.MaxUint8 {
		e.data = append(e.data, short, byte(len(data)))
	} else {
		e.data = le.AppendUint32(append(e.data, long), uint32(len(data)))
	}
	e.data = append(e.data, data...)
}

func (e *Encoder) str(text []byte, isCell bool) {
	e.inexact = e.inexact || isCell
	if !utf8.Valid(text) {
		e.inexact = true
		e.text = appendEscaped(e.text[:0], text, isCell)
		text = e.text
	}
	e.sized(opShortBinUnicode, opBinUnicode, text)
}

func (e *Encoder) integer(v row.Value) {
	switch n := v.Int64(); {
	case v.IsLiteral():
		e.bigInteger(v.Bytes())
	case uint64(n) <= math.MaxUint8:
		e.data = append(e.data, opBinInt1, byte(n))
	case n == int64(int32(n)):
		e.data = le.AppendUint32(append(e.data, opBinInt), uint32(n))
	default:
		e.data = le.AppendUint64(append(e.data, opLong1, 8), uint64(n))
	}
}

// bigInteger writes two's complement, with the lowest byte first.
func (e *Encoder) bigInteger(digits []byte) {
	if len(digits) > maxDigits {
		e.err = fmt.Errorf("an integer has more than %d digits", maxDigits)
		return
	}
	n, _ := new(big.Int).SetString(string(digits), 10) // A literal is well formed.
	if n.IsInt64() {                                   // Such as -0.
		e.inexact = true
		e.integer(row.IntValue(n.Int64()))
		return
	}
	size := n.BitLen()/8 + 1
	if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	data := n.FillBytes(make([]byte, size))
	slices.Reverse(data)
	e.sized(opLong1, opLong4, data)
}

// time writes the packed fields that the classes of datetime take in place of their usual arguments.
func (e *Encoder) time(v row.Value) {
	const lastYear = 9999
	seconds, nanoseconds, isUTC := v.Timestamp()
	class, from, to := "datetime\ndatetime", 0, 10
	switch v.Kind() {
	case row.Date:
		class, to = "datetime\ndate", 4
		seconds = v.Int64() * row.SecondsInADay
	case row.Time:
		class, from = "datetime\ntime", 4
		seconds, nanoseconds = v.Int64()/1e9, int(v.Int64()%1e9)
	default:
	}
	t := time.Unix(seconds, 0).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	if year < 1 || year > lastYear || v.Kind() == row.Time && seconds >= row.SecondsInADay {
		e.err = fmt.Errorf("%s is beyond the range of Python's datetime; leave the column out with select, or cast it to text", v)
		return
	}
	e.inexact = e.inexact || nanoseconds%1000 != 0
	micro := nanoseconds / 1000
	packed := [...]byte{
		byte(year >> 8), byte(year), byte(month), byte(day),
		byte(hour), byte(minute), byte(second), byte(micro >> 16), byte(micro >> 8), byte(micro),
	}
	e.global(class)
	e.sized(opShortBinBytes, opBinBytes, packed[from:to])
	if isUTC {
		e.global("datetime\ntimezone.utc")
		e.data = append(e.data, opTuple2, opReduce)
	} else {
		e.data = append(e.data, opTuple1, opReduce)
	}
}

func (e *Encoder) list(v row.Value) {
	end := byte(opTuple)
	if !e.inKey {
		end = opAppends
		e.data = append(e.data, opEmptyList)
	}
	e.data = append(e.data, opMark)
	for element := range v.Elements() {
		e.value(element)
	}
	e.data = append(e.data, end)
}

func (e *Encoder) dict(v row.Value) {
	if e.inKey {
		e.err = fmt.Errorf("a map has the key %s, which a dict cannot have", v)
		return
	}
	e.inexact = e.inexact || v.Kind() == row.Map // It comes back as a struct if its keys are text.
	e.data = append(e.data, opEmptyDict, opMark)
	for key, value := range v.Entries() {
		if key.Kind() == row.Text {
			e.name(key.Bytes())
		} else {
			e.inKey = true
			e.value(key)
			e.inKey = false
		}
		e.value(value)
	}
	e.data = append(e.data, opSetItems)
}

// name writes a key of a dict, and returns its index in the memo.
func (e *Encoder) name(name []byte) uint32 {
	index, known := e.names[string(name)]
	if known {
		e.get(index)
		return index
	}
	e.str(name, false)
	return e.memoize(e.names, string(name))
}

func (e *Encoder) global(name string) {
	if index, known := e.globals[name]; known {
		e.get(index)
		return
	}
	e.data = fmt.Appendf(e.data, "%c%s\n", opGlobal, name)
	e.memoize(e.globals, name)
}

func (e *Encoder) memoize(in map[string]uint32, name string) uint32 {
	index := uint32(len(e.names) + len(e.globals))
	in[name] = index
	e.data = append(e.data, opMemoize)
	return index
}

func (e *Encoder) get(index uint32) {
	if index <= math.MaxUint8 {
		e.data = append(e.data, opBinGet, byte(index))
	} else {
		e.data = le.AppendUint32(append(e.data, opLongBinGet), index)
	}
}
