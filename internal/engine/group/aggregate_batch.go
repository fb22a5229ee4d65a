package group

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// A BatchPacker is a Grouper that has a quicker way for many rows at once.
type BatchPacker interface {
	// PackBatch does for the first rows of a batch, which may be none, what Pack and then Sorter.Add would. It says how
	// many it took. An error is about the last of those.
	PackBatch(batch row.Batch, into *shuffle.Sorter) (taken int, err error)
	// Flush must follow the last batch, since PackBatch may hold rows back.
	Flush(into *shuffle.Sorter)
}

func (a *aggregator) PackBatch(batch row.Batch, into *shuffle.Sorter) (taken int, err error) {
	batch = a.selector.SelectBatch(batch)
	if batch.Len == 0 {
		return 0, nil
	}
	a.values = slices.Grow(a.values[:0], len(batch.Vectors))[:len(batch.Vectors)]
	switch indexes := a.known.locate(&batch); {
	case indexes == nil:
		return a.packByKeys(&batch, into)
	case a.readyToTally(&batch, into):
		return a.tallyBatch(&batch, indexes, into)
	default:
		return a.packByCodes(&batch, indexes, into)
	}
}

// packByCodes takes rows that a.known has located.
func (a *aggregator) packByCodes(batch *row.Batch, indexes []uint32, into *shuffle.Sorter) (taken int, err error) {
	refs := a.known.totals
	into.PrefetchRefs(refs, indexes)
	for i, index := range indexes {
		total := into.FoldedAt(refs[index])
		if total != nil && a.addInPlace(total, a.inputsOf(batch, i)) {
			continue
		}
		batch.CopyRow(a.values, i)
		if a.k, err = a.keys.append(a.k[:0], a.values); err != nil {
			return i + 1, err
		}
		if err := a.addRecord(a.k, total != nil, into); err != nil {
			return i + 1, err
		}
		refs[index] = into.RefTo(a.k)
	}
	return len(indexes), nil
}

// packByKeys makes all the keys first, so that the sorter can fetch their totals from memory together.
func (a *aggregator) packByKeys(batch *row.Batch, into *shuffle.Sorter) (taken int, err error) {
	a.encodeKeys(batch)
	into.Prepare(a.lookups)
	for i := range a.lookups {
		lookup := &a.lookups[i]
		total := into.FoldedFor(lookup)
		if total != nil && a.addInPlace(total, a.inputsOf(batch, i)) {
			continue
		}
		batch.CopyRow(a.values, i)
		if err := a.addRecord(lookup.Key, total != nil, into); err != nil {
			return i + 1, err
		}
	}
	return len(a.lookups), nil
}

// inputsOf returns a row in which only the inputs of the aggregates are filled in.
func (a *aggregator) inputsOf(batch *row.Batch, index int) []row.Value {
	for _, column := range a.inputs {
		if column >= 0 {
			a.values[column] = batch.Vectors[column].Values[index]
		}
	}
	return a.values
}

// addRecord gives the sorter the row in a.values.
func (a *aggregator) addRecord(k []byte, partlyAdded bool, into *shuffle.Sorter) error {
	v, err := a.record(a.values, partlyAdded)
	if err != nil {
		return err
	}
	into.Add(k, v)
	return into.Err()
}

// maxBatchKeyBytes bounds the keys of a batch, since a dictionary can repeat one long value in every row.
const maxBatchKeyBytes = 64 << 10

// encodeKeys fills a.lookups. It stops before a row that can have no key, and leaves its error for Pack to find.
func (a *aggregator) encodeKeys(batch *row.Batch) {
	a.lookups = slices.Grow(a.lookups[:0], batch.Len)
	keys := a.k[:0]
	for i := 0; i < batch.Len && len(keys) < maxBatchKeyBytes; i++ {
		start := len(keys)
		for j, column := range a.keys.columns {
			var err error
			if v := &batch.Vectors[j].Values[i]; v.Kind() == row.Text && keepsText(column) {
				keys = fields.AppendText(append(keys, textTag), v.Bytes())
			} else if keys, err = appendColumnKey(keys, column, *v); err != nil {
				return
			}
		}
		a.lookups = a.lookups[:i+1]
		a.lookups[i].Key = keys[start:]
	}
	a.k = keys
}
