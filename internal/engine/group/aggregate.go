package group

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

var le = binary.LittleEndian

// A function computes one aggregate. Its state is bytes, so that it can wait in the sorter's table or a shuffle file.
// No result depends on how the rows were divided among states. The state of no values is empty, and only result gets it.
type function interface {
	// appendState appends the state of one value that is not blank.
	appendState(dst []byte, v row.Value) ([]byte, error)
	// add is a quicker way to merge a value into a state. It reports false, and does nothing, unless the value is a usual one.
	add(state []byte, v *row.Value) bool
	// merge returns the state of both. It may reuse earlier, or return later.
	merge(earlier, later []byte) ([]byte, error)
	// result may borrow state, and lasts until the next call.
	result(state []byte) (row.Value, error)
}

func newFunction(aggregate *model.Aggregate) function {
	switch aggregate.Function {
	case model.Aggregate_FUNCTION_SUM:
		return &sum{}
	case model.Aggregate_FUNCTION_MEAN:
		return &sum{isMean: true}
	case model.Aggregate_FUNCTION_MIN:
		return &extreme{asText: aggregate.AsText}
	case model.Aggregate_FUNCTION_MAX:
		return &extreme{asText: aggregate.AsText, isMax: true}
	default:
		return count{}
	}
}

// An aggregator's record holds the state of each function after its length, and then the values of the key's columns.
// Those are the first row's, so a key keeps the type and the spelling that it had.
type aggregator struct {
	keys       *keyEncoder
	aggregates []*model.Aggregate
	functions  []function
	// selector picks the key's columns, and then those of the aggregates. inputs says where each of those is, or -1.
	selector *row.Selector
	inputs   []int

	find  func(k []byte) []byte
	added []bool
	// These are for PackBatch.
	known   *knownKeys
	tally   *tally // nil if the functions do not allow one
	lookups []shuffle.Lookup
	values  []row.Value

	result     row.Row
	keyColumns *row.Columns
	k, v       []byte
}

const stateLengthSize = 4

func newAggregator(grouping *model.Grouping) *aggregator {
	a := &aggregator{keys: newKeyEncoder(grouping.Key, nil), aggregates: grouping.Aggregates}
	read, written := namesOf(grouping.Key), namesOf(grouping.Key)
	for _, aggregate := range a.aggregates {
		input := slices.Index(read, aggregate.Column)
		if aggregate.Column == "" {
			input = -1
		} else if input < 0 {
			input = len(read)
			read = append(read, aggregate.Column)
		}
		a.inputs = append(a.inputs, input)
		a.functions = append(a.functions, newFunction(aggregate))
		written = append(written, aggregate.Name)
	}
	a.find = func([]byte) []byte { return nil }
	a.known = newKnownKeys(grouping.Key)
	a.tally = newTally(a.functions)
	a.added = make([]bool, len(a.functions))
	a.selector = row.NewSelector(read...)
	a.keyColumns = row.NewColumns(namesOf(grouping.Key)...)
	a.result = row.Row{Columns: row.NewColumns(written...), Values: make([]row.Value, len(written))}
	return a
}

func (a *aggregator) Pack(r row.Row) (k, v []byte, err error) {
	if r, err = a.selector.Select(r); err != nil {
		return nil, nil, err
	}
	if a.k, err = a.keys.append(a.k[:0], r.Values); err != nil {
		return nil, nil, err
	}
	total := a.find(a.k)
	if total != nil && a.addInPlace(total, r.Values) {
		return nil, nil, nil
	}
	v, err = a.record(r.Values, total != nil)
	return a.k, v, err
}

// record returns the value of a row's record. If the row is partlyAdded, it leaves out what addInPlace has taken.
func (a *aggregator) record(values []row.Value, partlyAdded bool) (v []byte, err error) {
	v = a.v[:0]
	for i, f := range a.functions {
		v = le.AppendUint32(v, 0)
		start := len(v)
		if value := a.input(i, values); !value.IsBlank() && (!partlyAdded || !a.added[i]) {
			if v, err = f.appendState(v, *value); err != nil {
				return nil, a.explain(i, err)
			}
		}
		le.PutUint32(v[start-stateLengthSize:], uint32(len(v)-start))
	}
	for _, value := range values[:a.keys.keyColumns] {
		v = row.Append(v, value)
	}
	a.v = v
	return v, nil
}

// anyRow is the input of a count of rows.
var anyRow = row.BoolValue(true)

func (a *aggregator) input(function int, values []row.Value) *row.Value {
	if index := a.inputs[function]; index >= 0 {
		return &values[index]
	}
	return &anyRow
}

// addInPlace adds what it can of a row to its key's total, notes that in a.added, and reports whether it was all.
func (a *aggregator) addInPlace(total []byte, values []row.Value) (all bool) {
	all = true
	for i, f := range a.functions {
		var state []byte
		state, total = cutState(total)
		value := a.input(i, values)
		added := value.IsBlank() || len(state) > 0 && f.add(state, value)
		a.added[i] = added
		all = all && added
	}
	return all
}

// cutState returns a state that cannot grow into what follows it.
func cutState(record []byte) (state, rest []byte) {
	end := stateLengthSize + le.Uint32(record)
	return record[stateLengthSize:end:end], record[end:]
}

// merge folds the record later into total, in place unless a state changes its size.
func (a *aggregator) merge(_, total, later []byte) (_ []byte, err error) {
	at := 0
	for i, f := range a.functions {
		var merged []byte
		earlier, _ := cutState(total[at:])
		merged, later = cutState(later)
		at += stateLengthSize
		if len(merged) == 0 {
			at += len(earlier)
			continue
		}
		if len(earlier) > 0 {
			if merged, err = f.merge(earlier, merged); err != nil {
				return nil, a.explain(i, err)
			}
		}
		if len(merged) != len(earlier) {
			le.PutUint32(total[at-stateLengthSize:], uint32(len(merged)))
			total = slices.Replace(total, at, at+len(earlier), merged...)
		} else if &merged[0] != &earlier[0] {
			copy(earlier, merged)
		}
		at += len(merged)
	}
	return total, nil
}

func (a *aggregator) explain(index int, err error) error {
	aggregate := a.aggregates[index]
	return model.AsProblem(fmt.Errorf("%s of %q: %w", aggregate.Function.Label(), aggregate.Column, err), model.Problem_CLASS_PERMANENT)
}

func (*aggregator) Group(k []byte) []byte { return k }

func (a *aggregator) Fold(find func(k []byte) []byte) shuffle.Fold {
	a.find = find
	return shuffle.Fold{Bytes: a.merge}
}

func (a *aggregator) Reduce(sorted Records, emit func(row.Row) error) (err error) {
	var current currentKey
	var total []byte
	emitTotal := func() error {
		result, err := a.Unpack(nil, total)
		if err != nil {
			return err
		}
		return emit(result)
	}
	for k, v, ok := sorted.Next(); ok && err == nil; k, v, ok = sorted.Next() {
		if !current.changesTo(k) {
			total, err = a.merge(k, total, v)
			continue
		}
		if len(total) > 0 {
			err = emitTotal()
		}
		total = append(total[:0], v...)
	}
	switch {
	case err != nil || total == nil && a.keys.keyColumns > 0:
		return err
	case total == nil: // With no key there is a result even for no rows.
		total = make([]byte, stateLengthSize*len(a.functions))
	}
	return emitTotal()
}

func (a *aggregator) Unpack(_, v []byte) (_ row.Row, err error) {
	for i, f := range a.functions {
		var state []byte
		state, v = cutState(v)
		if a.result.Values[a.keys.keyColumns+i], err = f.result(state); err != nil {
			return row.Row{}, a.explain(i, err)
		}
	}
	for i := range a.keys.keyColumns {
		a.result.Values[i], v = row.Decode(v)
	}
	return a.result, nil
}

func (a *aggregator) Key(k, v []byte) (row.Row, error) {
	_, err := a.Unpack(k, v)
	return row.Row{Columns: a.keyColumns, Values: a.result.Values[:a.keys.keyColumns]}, err
}

type count struct{}

func (count) appendState(dst []byte, _ row.Value) ([]byte, error) {
	return le.AppendUint64(dst, 1), nil
}

func (count) add(state []byte, _ *row.Value) bool {
	le.PutUint64(state, le.Uint64(state)+1)
	return true
}

func (count) merge(earlier, later []byte) ([]byte, error) {
	le.PutUint64(earlier, le.Uint64(earlier)+le.Uint64(later))
	return earlier, nil
}

func (count) result(state []byte) (row.Value, error) {
	if len(state) == 0 {
		return row.IntValue(0), nil
	}
	return row.IntValue(int64(le.Uint64(state))), nil
}
