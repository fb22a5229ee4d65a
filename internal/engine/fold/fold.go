// Package fold is the arithmetic behind --aggregate, and behind mr.Sum and its like.
// No result depends on how the values were divided among tasks or spills.
package fold

import (
	"fmt"
	"iter"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// An Op turns all the values of a key into one.
type Op int

// The operations. Count is a Sum that takes each of the map's values as 1.
const (
	None Op = iota
	Count
	Sum
	Min
	Max
	First
)

var byName = map[string]Op{"": None, "count": Count, "sum": Sum, "min": Min, "max": Max, "first": First}

// Parse reads the argument of --aggregate.
func Parse(name string) (Op, error) {
	op, ok := byName[name]
	if !ok {
		return None, fmt.Errorf("--aggregate %q is unknown: use count, sum, min, max or first", name)
	}
	return op, nil
}

// Numeric reports whether op's values are numbers, whose order means nothing.
func (op Op) Numeric() bool { return op != None && op != First }

// InTable is how a sorter applies op as records arrive.
func (op Op) InTable() shuffle.Fold {
	switch op {
	case Count:
		return shuffle.Fold{Int: shuffle.IntSum}
	case Sum:
		var scratch fields.Sum
		merge := func(_, acc, value []byte) ([]byte, error) { return scratch.MergePacked(acc, value), nil }
		return shuffle.Fold{Int: shuffle.IntSum, Bytes: merge}
	case Min:
		return shuffle.Fold{Int: shuffle.IntMin, Bytes: op.foldExtreme}
	case Max:
		return shuffle.Fold{Int: shuffle.IntMax, Bytes: op.foldExtreme}
	case First:
		return shuffle.Fold{Bytes: func(_, acc, _ []byte) ([]byte, error) { return acc, nil }}
	}
	return shuffle.Fold{}
}

// A Feeder hands values to a sorter that was set up with InTable, each in the form that folds fastest.
type Feeder struct {
	Op     Op
	Sorter *shuffle.Sorter
	sum    fields.Sum
	packed []byte
}

// Add fails if a number is due and value is none.
func (f *Feeder) Add(key, value []byte) error {
	switch f.Op {
	case None, First:
		f.Sorter.Add(key, value)
		return nil
	case Count:
		f.Sorter.AddInt(key, 1)
		return nil
	}
	number, err := fields.ParseNumber(value)
	if err != nil {
		return permanent(err)
	}
	if n, ok := number.Int(); ok {
		f.Sorter.AddInt(key, n)
		return nil
	}
	if f.Op == Sum {
		f.packed = f.sum.Pack(f.packed[:0], number)
		value = f.packed
	}
	f.Sorter.Add(key, value)
	return nil
}

func (op Op) foldExtreme(_, acc, value []byte) ([]byte, error) {
	best, err := fields.ParseNumber(acc)
	if err != nil {
		return nil, permanent(err)
	}
	number, err := fields.ParseNumber(value)
	if err != nil {
		return nil, permanent(err)
	}
	if op.prefers(number, best) {
		return append(acc[:0], value...), nil
	}
	return acc, nil
}

// prefers reports whether Min or Max takes a over b. A tie does not go to the first, since a sorter does not keep the
// order between integers and other values.
func (op Op) prefers(a, b fields.Number) bool {
	if order := a.Compare(b); order != 0 {
		return (order < 0) == (op == Min)
	}
	return a.MorePrecise(b)
}

// Unpack turns the values that op left in a shuffle file into numbers as text. The result can be ranged over once for
// each key, as values can.
func (op Op) Unpack(values iter.Seq[[]byte]) iter.Seq[[]byte] {
	if op != Sum {
		return values
	}
	var sum fields.Sum
	var text []byte
	var next func([]byte) bool
	each := func(value []byte) bool {
		if !fields.IsPacked(value) {
			return next(value)
		}
		sum.Reset()
		sum.AddPacked(value)
		for more := true; more; {
			text, more = sum.TakePartial(text[:0])
			if !next(text) {
				return false
			}
		}
		return true
	}
	return func(yield func([]byte) bool) {
		next = yield
		values(each)
	}
}
