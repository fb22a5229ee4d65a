package mr

import (
	"iter"
	"reflect"

	"github.com/sheaf-mr/sheaf/internal/engine/fold"
)

// Sum is a [Reducer] that emits the sum of a key's values; to count, emit 1. A value is a decimal number, with up to
// 1,000 digits on each side of the point, and anything else fails the job. The sum is exact, with as many decimals as
// the most precise value: 0.10 and 0.20 give 0.30. If any value has an exponent, the exact sum is rounded to a float64
// once, at the end. So no result depends on how the input was cut. As a combiner Sum may leave several values for a key.
//
// When Sum, [Min], [Max] or [First] is itself the step's Combine, or its Reduce with no Combine, values are combined
// in a hash table as they are emitted, which is much faster than sorting them.
func Sum(t *Task, key []byte, values iter.Seq[[]byte]) error { return t.fold(fold.Sum, key, values) }

// Min is a [Reducer] that emits the least of a key's values, which are numbers as for [Sum]. It rounds nothing.
func Min(t *Task, key []byte, values iter.Seq[[]byte]) error { return t.fold(fold.Min, key, values) }

// Max is a [Reducer] that emits the greatest of a key's values, which are numbers as for [Sum]. It rounds nothing.
func Max(t *Task, key []byte, values iter.Seq[[]byte]) error { return t.fold(fold.Max, key, values) }

// First is a [Reducer] that emits a key's first value. With empty values, it leaves the distinct keys.
func First(t *Task, key []byte, values iter.Seq[[]byte]) error {
	return t.fold(fold.First, key, values)
}

func (t *Task) fold(op fold.Op, key []byte, values iter.Seq[[]byte]) error {
	if t.reducer == nil {
		t.reducer = fold.NewReducer(t.Emit, t.combining)
	}
	return t.reducer.Reduce(op, key, values)
}

// foldOf recognises the reducers above. Functions cannot be compared, but the addresses of their code can.
func foldOf(r Reducer) fold.Op {
	for op, known := range map[fold.Op]Reducer{fold.Sum: Sum, fold.Min: Min, fold.Max: Max, fold.First: First} {
		if reflect.ValueOf(r).Pointer() == reflect.ValueOf(known).Pointer() {
			return op
		}
	}
	return fold.None
}
