package pickle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

var (
	// ErrGarbled is the error for what the sheaf package never dumps.
	ErrGarbled = errors.New("the data from Python is garbled")
	// ErrTooLarge is the error for an item past a Decoder's Limit.
	ErrTooLarge = errors.New("an item is too large")

	errTooDeep = &ValueError{fmt.Sprintf("lists and dicts are nested more than %d deep", row.MaxDepth)}

	plainDecimal = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)
)

// A ValueError says why a row cannot hold an item.
type ValueError struct{ text string }

func (e *ValueError) Error() string { return e.text }

// maxStackDepth bounds nesting while a pickle is read. It is above row.MaxDepth, which is checked when the field is known.
const maxStackDepth = 10 * row.MaxDepth

// A Decoder reads a stream of pickles that have no memo. It runs Python's stack machine on one buffer, in which the
// values on the stack lie one after another in their row encoding. So adding to a list only changes its length.
type Decoder struct {
	// More returns the next bytes of the stream, which are borrowed until its next call.
	More func() ([]byte, error)
	// Limit is the most bytes that an item may have, as a pickle or as a row. It is under 2 GiB.
	Limit int

	unread []byte
	// joined holds an argument that More has returned in parts.
	joined []byte
	// taken counts the bytes that More has returned within this item.
	taken int
	err   error

	data  []byte
	stack []entry
	// marks are the heights of the stack at each open MARK.
	marks []int
	// refusal says what is wrong with the first value that a row cannot hold. A Missing value stands for each.
	refusal string
	text    []byte
	builder rowBuilder
}

// An entry is a value on the stack.
type entry struct{ start, depth int32 }

// Reset drops what has been read of the stream, and any error.
func (d *Decoder) Reset() {
	d.unread = nil
	d.err = nil
}

// Byte reads a byte that lies between two pickles.
func (d *Decoder) Byte() (byte, error) {
	d.taken = 0
	b := d.byte()
	return b, d.err
}

// Start is the first byte of every pickle.
const Start = opProto

// Row reads the rest of a pickle, after Byte has returned Start. A dict whose keys are str is a row, and any other item
// has the one column row.ItemColumn. The row lasts until the next call, and its values may be replaced.
func (d *Decoder) Row() (row.Row, error) {
	if r, ok := d.flatRow(); ok {
		return r, nil
	}
	d.data, d.stack, d.marks, d.refusal = d.data[:0], d.stack[:0], d.marks[:0], ""
	d.byte() // the protocol
	for op := d.byte(); op != opStop && d.err == nil; op = d.byte() {
		d.execute(op)
		if len(d.data) > d.Limit {
			d.fail(ErrTooLarge)
		}
	}
	if len(d.stack) != 1 || len(d.marks) > 0 {
		d.fail(ErrGarbled)
	}
	if d.err != nil {
		return row.Row{}, d.err
	}
	item, _ := row.Decode(d.data)
	return d.builder.build(item, d.refusal)
}

func (d *Decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *Decoder) byte() byte {
	if len(d.unread) == 0 && !d.refill() {
		return 0
	}
	b := d.unread[0]
	d.unread = d.unread[1:]
	return b
}

func (d *Decoder) refill() bool {
	if d.taken > d.Limit {
		d.fail(ErrTooLarge)
	}
	for d.err == nil && len(d.unread) == 0 {
		d.unread, d.err = d.More()
		d.taken += len(d.unread)
	}
	return d.err == nil
}

// take returns the next n bytes, or fewer after an error.
func (d *Decoder) take(n uint64) []byte {
	if n <= uint64(len(d.unread)) {
		taken := d.unread[:n]
		d.unread = d.unread[n:]
		return taken
	}
	if n > uint64(d.Limit) {
		d.fail(ErrTooLarge)
		return nil
	}
	d.joined = d.joined[:0]
	for len(d.joined) < int(n) && (len(d.unread) > 0 || d.refill()) {
		part := min(int(n)-len(d.joined), len(d.unread))
		d.joined = append(d.joined, d.unread[:part]...)
		d.unread = d.unread[part:]
	}
	return d.joined
}

// number reads an unsigned number of up to 8 bytes.
func (d *Decoder) number(size uint64) uint64 {
	var n uint64
	for i, b := range d.take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (d *Decoder) execute(op byte) {
	switch op {
	case opShortBinUnicode:
		d.push(row.TextValue(d.take(uint64(d.byte()))))
	case opBinUnicode:
		d.push(row.TextValue(d.take(d.number(4))))
	case opShortBinBytes:
		d.push(row.BytesValue(d.take(uint64(d.byte()))))
	case opBinBytes:
		d.push(row.BytesValue(d.take(d.number(4))))
	case opByteArray8:
		d.push(row.BytesValue(d.take(d.number(8))))
	case opBinUnicode8, opBinBytes8:
		d.fail(ErrTooLarge)
	case opNone:
		d.push(row.NullValue())
	case opNewTrue, opNewFalse:
		d.push(row.BoolValue(op == opNewTrue))
	case opBinInt1:
		d.push(row.IntValue(int64(d.byte())))
	case opBinInt2:
		d.push(row.IntValue(int64(d.number(2))))
	case opBinInt:
		d.push(row.IntValue(int64(int32(d.number(4)))))
	case opLong1:
		d.pushInteger(d.take(uint64(d.byte())))
	case opLong4:
		d.pushInteger(d.take(d.number(4)))
	case opBinFloat:
		var bits [8]byte
		copy(bits[:], d.take(8))
		d.push(row.FloatValue(math.Float64frombits(binary.BigEndian.Uint64(bits[:]))))
	case opFrame:
		d.take(8)
	case opMark:
		d.marks = append(d.marks, len(d.stack))
		if len(d.marks) > maxStackDepth {
			d.fail(errTooDeep)
		}
	case opEmptyList, opEmptyTuple:
		d.pushEmpty(row.List)
	case opEmptyDict:
		d.pushEmpty(row.Map)
	case opAppend:
		d.extend(row.List, len(d.stack)-1)
	case opAppends:
		d.extend(row.List, d.popMark())
	case opSetItem:
		d.extend(row.Map, len(d.stack)-2)
	case opSetItems:
		d.extend(row.Map, d.popMark())
	case opTuple1, opTuple2, opTuple3:
		d.tuple(len(d.stack) - 1 - int(op-opTuple1))
	case opTuple:
		d.tuple(d.popMark())
	case opEmptySet:
		d.refuseSet("set")
	case opAddItems:
		d.drop(d.popMark())
	case opFrozenSet:
		d.drop(d.popMark())
		d.refuseSet("frozenset")
	case opStackGlobal:
		d.drop(len(d.stack) - 1) // There is only one function, so its module may stand for it.
	case opReduce:
		d.reduce()
	default:
		d.fail(ErrGarbled)
	}
}

func (d *Decoder) push(v row.Value) {
	d.stack = append(d.stack, entry{start: int32(len(d.data))})
	d.data = row.Append(d.data, v)
}

func (d *Decoder) pushEmpty(kind row.Kind) {
	d.stack = append(d.stack, entry{start: int32(len(d.data)), depth: 1})
	d.data, _ = row.Begin(d.data, kind)
}

// pushInteger takes two's complement, with the lowest byte first.
func (d *Decoder) pushInteger(data []byte) {
	const mostBytes = maxDigits * 2 / 5 // A byte holds less than 5/2 digits.
	if len(data) > mostBytes {
		d.refuse(fmt.Sprintf("is an integer of more than %d bytes", mostBytes))
		return
	}
	if len(data) <= 8 {
		var bytes [8]byte
		unused := 8 * (8 - copy(bytes[:], data))
		d.push(row.IntValue(int64(le.Uint64(bytes[:])) << unused >> unused))
		return
	}
	d.text = append(d.text[:0], data...)
	slices.Reverse(d.text)
	n := new(big.Int).SetBytes(d.text)
	if d.text[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	d.push(row.JSONNumber(n.Append(nil, 10)))
}

func (d *Decoder) refuse(why string) {
	if d.refusal == "" {
		d.refusal = why
	}
	d.push(row.Value{})
}

func (d *Decoder) refuseSet(name string) {
	d.refuse("has the type " + name + ", which Sheaf cannot store; sorted() makes a list of it")
}

func (d *Decoder) popMark() int {
	if len(d.marks) == 0 {
		return -1
	}
	height := d.marks[len(d.marks)-1]
	d.marks = d.marks[:len(d.marks)-1]
	return height
}

// has reports whether the stack is at least this high, and fails if not.
func (d *Decoder) has(height int) bool {
	if height < 0 || height > len(d.stack) {
		d.fail(ErrGarbled)
	}
	return d.err == nil
}

// drop removes the values above a height.
func (d *Decoder) drop(height int) {
	if d.has(height) && height < len(d.stack) {
		d.data = d.data[:d.stack[height].start]
		d.stack = d.stack[:height]
	}
}

// extend moves the values above a height into the list or dict below them.
func (d *Decoder) extend(kind row.Kind, height int) {
	if !d.has(height) || !d.has(height-1) {
		return
	}
	into, values := &d.stack[height-1], d.stack[height:]
	if row.Kind(d.data[into.start]) != kind || kind == row.Map && len(values)%2 != 0 {
		d.fail(ErrGarbled)
		return
	}
	for _, value := range values {
		into.depth = max(into.depth, value.depth+1)
	}
	if into.depth > maxStackDepth {
		d.fail(errTooDeep)
	}
	row.End(d.data, int(into.start))
	d.stack = d.stack[:height]
}

// tuple makes a list of the values above a height.
func (d *Decoder) tuple(height int) {
	if !d.has(height) {
		return
	}
	start := int32(len(d.data))
	if height < len(d.stack) {
		start = d.stack[height].start
	}
	d.text, _ = row.Begin(d.text[:0], row.List)
	d.data = slices.Insert(d.data, int(start), d.text...)
	d.stack = slices.Insert(d.stack, height, entry{start: start, depth: 1})
	d.extend(row.List, height+1)
}

// The tags of _task_values.py. It dumps what has no opcode as a call with a tag and up to two more arguments.
const (
	tagPlain = iota
	tagRefused
	tagDecimal
	tagDate
	tagTime
	tagNaive
	tagUTC
)

// reduce replaces a function and its arguments with the value that they stand for.
func (d *Decoder) reduce() {
	height := len(d.stack) - 2
	if !d.has(height) {
		return
	}
	top := d.stack[height+1]
	d.text = append(d.text[:0], d.data[top.start:]...)
	d.drop(height)
	list, _ := row.Decode(d.text)
	var args [3]row.Value
	if list.Kind() == row.List {
		rest := list.Bytes()
		for i := 0; i < len(args) && len(rest) > 0; i++ {
			args[i], rest = row.Decode(rest)
		}
	}
	if args[0].Kind() != row.Int {
		d.fail(ErrGarbled)
		return
	}
	const nanosecondsInADay, longestTime = row.SecondsInADay * 1e9, 1 << 40
	n, nanoseconds := args[1].Int64(), args[2].Int64()
	isTime := args[1].Kind() == row.Int && -longestTime < n && n < longestTime
	switch tag := args[0].Int64(); {
	case tag == tagPlain:
		d.push(args[1])
		d.stack[height].depth = top.depth
	case tag == tagRefused && args[1].Kind() == row.Text:
		d.refuse(string(args[1].Bytes()))
	case tag == tagDecimal && args[1].Kind() == row.Text:
		d.pushDecimal(args[1].Bytes())
	case tag == tagDate && isTime:
		d.push(row.DateValue(n))
	case tag == tagTime && 0 <= n && n < nanosecondsInADay:
		d.push(row.TimeValue(n))
	case (tag == tagNaive || tag == tagUTC) && isTime && 0 <= nanoseconds && nanoseconds < 1e9:
		d.push(row.TimestampValue(n, int(nanoseconds), tag == tagUTC))
	default:
		d.fail(ErrGarbled)
	}
}

// pushDecimal takes digits with an optional sign and point.
func (d *Decoder) pushDecimal(text []byte) {
	const mostDigits = 18
	digits, scale := text, 0
	var buffer [2 * mostDigits]byte
	if point := slices.Index(text, '.'); point >= 0 {
		scale = len(text) - point - 1
		digits = append(append(buffer[:0], text[:point]...), text[point+1:]...)
	}
	unscaled, err := strconv.ParseInt(string(digits), 10, 64)
	switch {
	case err == nil && scale <= mostDigits && (unscaled != 0 || text[0] != '-'):
		d.push(row.DecimalValue(unscaled, scale))
	case plainDecimal.Match(text):
		d.push(row.Literal(row.Decimal, text))
	default:
		d.fail(ErrGarbled)
	}
}
