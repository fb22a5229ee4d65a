package types

import (
	"math"
	"math/bits"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A family is the kinds of values that may share a column.
type family uint8

const (
	noFamily family = iota
	bools
	numbers
	texts
	binaries
	times
	// localTimes are dates, and timestamps that have no zone.
	localTimes
	instants
	lists
	maps
	structs
)

var familyNames = [...]string{
	bools: "a boolean", numbers: "a number", texts: "text", binaries: "bytes", times: "a time of day",
	localTimes: "a date or time with no zone", instants: "a time with a zone", lists: "a list", maps: "a map", structs: "a struct",
}

var familyOfKind = [...]family{
	row.Bool: bools, row.Int: numbers, row.Decimal: numbers, row.Float: numbers, row.Text: texts, row.Bytes: binaries,
	row.Date: localTimes, row.Time: times, row.Timestamp: localTimes, row.List: lists, row.Map: maps, row.Struct: structs,
}

func familyOf(v row.Value) family {
	if v.Kind() == row.Timestamp && hasZone(v) {
		return instants
	}
	return familyOfKind[v.Kind()]
}

// A measure is something about a value that limits the types that can hold it. A field keeps the highest level of each.
// Those that are named like a statement are 1 if it is true.
type measure int

const (
	// wholeDigits and neededScale count digits before and after the point, of a number or of seconds.
	wholeDigits measure = iota
	neededScale
	exceedsFloat64
	// exceedsDecimal is for a float in binary, whose digits are not those that it is shown with, or a number beyond fields.MaxDigits.
	exceedsDecimal
	exceedsNanoseconds

	// writtenScale counts zeros at the end too.
	writtenScale
	// intBits does not count the sign.
	intBits
	isNegative
	exceedsFloat32
	hasDecimal
	// floatBits is 32 or 64, as a float was stored.
	floatBits
	hasTimestamp
	hasEmptyCell
	// hasNamesake says that some row has another column whose name differs only in case and blanks.
	hasNamesake

	measures
	// witnessedMeasures counts the first few, which can be part of a conflict.
	witnessedMeasures = writtenScale
)

// raise notes that v has some level of a measure.
func (l *Learner) raise(f *field, m measure, level int, v row.Value) {
	if level > int(f.levels[m]) {
		l.setLevel(f, m, level, v)
	}
}

func (l *Learner) setLevel(f *field, m measure, level int, v row.Value) {
	f.levels[m] = int32(level)
	if m < witnessedMeasures {
		f.witnesses[m] = l.witness(v)
	}
}

func (f *field) has(m measure) bool { return f.levels[m] > 0 }

func (l *Learner) measure(f *field, v row.Value) {
	switch kind := v.Kind(); {
	case kind == row.Int && !v.IsLiteral():
		l.measureInt(f, v, v.Int64())
	case kind == row.Float && !v.IsLiteral():
		l.raise(f, floatBits, int(bitsOf(v)), v)
		l.raise(f, exceedsDecimal, 1, v)
		if x := v.Float64(); float64(float32(x)) != x && !math.IsNaN(x) {
			l.raise(f, exceedsFloat32, 1, v)
		}
	case kind.IsNumber():
		l.measureDigits(f, v)
	case kind == row.Time:
		l.raise(f, neededScale, scaleOfFraction(v.Int64()), v)
	case kind == row.Date:
		l.measureSeconds(f, v, v.Int64()*row.SecondsInADay)
	case kind == row.Timestamp:
		seconds, fraction, _ := v.Timestamp()
		l.raise(f, hasTimestamp, 1, v)
		l.raise(f, neededScale, scaleOfFraction(int64(fraction)), v)
		l.measureSeconds(f, v, seconds)
	}
}

func (l *Learner) measureInt(f *field, v row.Value, n int64) {
	l.raise(f, intBits, bitsWithoutSign(n), v)
	if n < 0 {
		l.raise(f, isNegative, 1, v)
	}
	size := magnitudeOf(n)
	digits := int(f.levels[wholeDigits])
	for digits < len(powersOfTen) && size >= uint64(powersOfTen[digits]) {
		digits++
	}
	l.raise(f, wholeDigits, digits, v)
	if size > largestSureInt(32) {
		l.raise(f, exceedsFloat32, 1, v)
	}
	if size > largestSureInt(64) {
		l.raise(f, exceedsFloat64, 1, v)
	}
}

// measureDigits measures a decimal or a literal.
func (l *Learner) measureDigits(f *field, v row.Value) {
	n, err := v.Number()
	if err != nil {
		l.raise(f, intBits, math.MaxInt32, v)
		l.raise(f, exceedsFloat32, 1, v)
		l.raise(f, exceedsFloat64, 1, v)
		l.raise(f, exceedsDecimal, 1, v)
		return
	}
	var buf [usualDigits]byte
	x := exactOf(n, buf[:0])
	l.raise(f, wholeDigits, x.whole(), v)
	switch v.Kind() {
	case row.Int:
		l.measureLongInt(f, v, x)
		return
	case row.Decimal:
		l.raise(f, hasDecimal, 1, v)
	default:
		l.raise(f, floatBits, 64, v)
	}
	l.raise(f, neededScale, x.scale, v)
	l.raise(f, writtenScale, x.writtenScale, v)
	if !f.has(exceedsFloat32) && !x.survivesFloat(32) {
		l.raise(f, exceedsFloat32, 1, v)
	}
	if !f.has(exceedsFloat64) && !x.survivesFloat(64) && (v.Kind() == row.Decimal || !x.isFloatInFull()) {
		l.raise(f, exceedsFloat64, 1, v)
	}
}

func (l *Learner) measureLongInt(f *field, v row.Value, x exact) {
	if n, ok := x.unscaled(0); ok {
		l.measureInt(f, v, n)
		return
	}
	l.raise(f, exceedsFloat32, 1, v)
	l.raise(f, exceedsFloat64, 1, v)
	if _, fits := x.magnitude(0); fits && !x.negative {
		l.raise(f, intBits, 64, v)
	} else {
		l.raise(f, intBits, math.MaxInt32, v)
	}
}

func (l *Learner) measureSeconds(f *field, v row.Value, seconds int64) {
	const most = math.MaxInt64 / int64(1e9)
	if seconds < -most || seconds >= most {
		l.raise(f, exceedsNanoseconds, 1, v)
	}
}

// scaleOfFraction says whether some nanoseconds need 0, 3, 6 or 9 digits after the point.
func scaleOfFraction(fraction int64) int {
	switch {
	case fraction%1e3 != 0:
		return 9
	case fraction%1e6 != 0:
		return 6
	case fraction%1e9 != 0:
		return 3
	}
	return 0
}

func bitsWithoutSign(n int64) int { return bits.Len64(uint64(max(n, ^n))) }

// intHolds reports whether an integer type has room for so many bits without the sign.
func intHolds(t *model.Type, bits int, negative bool) bool {
	if t.Unsigned {
		return bits <= int(t.Bits) && !negative
	}
	return bits < int(t.Bits)
}
