// Package aggregate is Hadoop's `-reducer aggregate`, whose keys name their own function, as in LongValueSum:id.
package aggregate

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/program/streaming/keys"
)

type function int

const (
	longSum function = iota
	longMax
	longMin
	doubleSum
	stringMax
	stringMin
	uniqueCount
	histogram
)

var names = [...]string{
	"LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum",
	"StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram",
}

func parseKey(key []byte) (f function, id []byte, err error) {
	name, id, ok := bytes.Cut(key, []byte(":"))
	if !ok {
		return 0, nil, errors.New("aggregate needs a key of the form Function:id")
	}
	for i, known := range names {
		if len(name) == len(known) && bytes.EqualFold(name, []byte(known)) {
			return function(i), id, nil
		}
	}
	return 0, nil, fmt.Errorf("aggregate has no such function, only %v", names)
}

// Split divides a value into an item, by which a key's records must be sorted, and the rest. That is how distinct
// items are counted without being held. The results may point into *buf.
func Split(buf *[]byte, key, value []byte) (item, rest []byte, err error) {
	f, _, err := parseKey(key)
	if err != nil {
		return nil, nil, err
	}
	value = keys.ToValidUTF8(buf, value)
	switch f {
	case uniqueCount:
		return value, nil, nil
	case histogram:
		if tab := bytes.LastIndexByte(value, '\t'); tab >= 0 {
			return value[:tab], value[tab+1:], nil
		}
		return value, one, nil
	}
	return nil, value, nil
}

var one = []byte("1")

// A Reducer computes one key's result at a time.
type Reducer struct {
	function function
	started  bool
	long     int64
	double   float64
	// text is the best string so far, or the last item.
	text   []byte
	totals []int64
}

// Start begins a key, and returns the part of it that is written out.
func (r *Reducer) Start(key []byte) (id []byte, err error) {
	*r = Reducer{text: r.text[:0], totals: r.totals[:0]}
	r.function, id, err = parseKey(key)
	return id, err
}

// Add takes what Split returned, in the order of the items.
func (r *Reducer) Add(item, rest []byte) (err error) {
	first := !r.started
	r.started = true
	var n int64
	if r.function <= longMin || r.function == histogram {
		if n, err = strconv.ParseInt(string(rest), 10, 64); err != nil {
			return errors.New("aggregate needs a whole number of 64 bits")
		}
	}
	switch r.function {
	case longSum:
		r.long += n
	case longMax, longMin:
		if first || (n > r.long) == (r.function == longMax) {
			r.long = n
		}
	case doubleSum:
		x, err := parseDouble(rest)
		r.double += x
		return err
	case stringMax, stringMin:
		if first || (compareUTF16(rest, r.text) > 0) == (r.function == stringMax) {
			r.text = append(r.text[:0], rest...)
		}
	case uniqueCount, histogram:
		r.addItem(item, n, first || !bytes.Equal(item, r.text))
	}
	return nil
}

func (r *Reducer) addItem(item []byte, count int64, isNew bool) {
	if isNew {
		r.long++
		r.text = append(r.text[:0], item...)
	}
	switch {
	case r.function != histogram:
	case isNew:
		r.totals = append(r.totals, count)
	default:
		r.totals[len(r.totals)-1] += count
	}
}

// AppendResult follows at least one Add.
func (r *Reducer) AppendResult(dst []byte) []byte {
	switch r.function {
	case doubleSum:
		return appendDouble(dst, r.double)
	case stringMax, stringMin:
		return append(dst, r.text...)
	case histogram:
		return appendHistogram(dst, r.totals)
	}
	return strconv.AppendInt(dst, r.long, 10)
}

func appendHistogram(dst []byte, totals []int64) []byte {
	slices.Sort(totals)
	var sum int64
	for _, total := range totals {
		sum += total
	}
	n := len(totals)
	mean := float64(sum) / float64(n)
	var squares float64
	for _, total := range totals {
		off := float64(total) - mean
		squares += float64(off * off) // The conversion forbids a fused multiply-add, which would round differently.
	}
	for _, whole := range [...]int64{int64(n), totals[0], totals[n/2], totals[n-1]} {
		dst = append(strconv.AppendInt(dst, whole, 10), '\t')
	}
	return appendDouble(append(appendDouble(dst, mean), '\t'), math.Sqrt(squares/float64(n)))
}
