package fold

import (
	"iter"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Reducer applies an Op to the values of one key after another.
type Reducer struct {
	emit    func(key, value []byte)
	partial bool
	each    func([]byte) bool // r.add, bound once so that a key costs no allocation

	op   Op
	key  []byte
	seen bool
	err  error
	text []byte

	sum fields.Sum
	// best is the least or greatest number so far. It may borrow bestText.
	best     fields.Number
	bestText []byte
}

// NewReducer returns a Reducer that emits its results. A partial one works as a combiner: its results will be
// folded again, so it rounds nothing, and emits several where one would be too long to read.
func NewReducer(emit func(key, value []byte), partial bool) *Reducer {
	r := &Reducer{emit: emit, partial: partial}
	r.each = r.add
	return r
}

// Reduce emits the result for one key, or nothing if it has no values.
func (r *Reducer) Reduce(op Op, key []byte, values iter.Seq[[]byte]) error {
	r.op, r.key, r.seen, r.err = op, key, false, nil
	r.sum.Reset()
	values(r.each)
	if r.err != nil || !r.seen {
		return r.err
	}
	switch op {
	case Count, Sum:
		return r.emitSum()
	case Min, Max:
		if r.partial {
			r.emit(key, r.bestText)
		} else {
			r.text = r.best.Append(r.text[:0])
			r.emit(key, r.text)
		}
	}
	return nil
}

func (r *Reducer) add(value []byte) bool {
	if r.op == First {
		r.emit(r.key, value)
		return false
	}
	number, err := fields.ParseNumber(value)
	switch {
	case err != nil:
		r.err = permanent(err)
	case r.op == Count || r.op == Sum:
		r.sum.Add(number)
	case !r.seen || r.op.prefers(number, r.best):
		// The value is only borrowed, so the number is read again from a copy.
		r.bestText = append(r.bestText[:0], value...)
		r.best, r.err = fields.ParseNumber(r.bestText)
	}
	r.seen = true
	return r.err == nil
}

func (r *Reducer) emitSum() (err error) {
	if r.partial {
		for more := true; more; {
			r.text, more = r.sum.TakePartial(r.text[:0])
			r.emit(r.key, r.text)
		}
		return nil
	}
	r.text, err = r.sum.Append(r.text[:0])
	if err != nil {
		return permanent(err)
	}
	r.emit(r.key, r.text)
	return nil
}

func permanent(err error) error { return model.AsProblem(err, model.Problem_CLASS_PERMANENT) }
