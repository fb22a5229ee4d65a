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
}

// PackBatch makes all the keys first, so that the sorter can fetch their totals from memory together.
func (a *aggregator) PackBatch(batch row.Batch, into *shuffle.Sorter) (taken int, err error) {
	batch = a.selector.SelectBatch(batch)
	values := slices.Grow(a.values[:0], len(batch.Values))[:len(batch.Values)]
	a.values = values
	a.encodeKeys(&batch)
	into.Prepare(a.lookups)
	for i := range a.lookups {
		lookup := &a.lookups[i]
		batch.CopyRow(values, i)
		total := into.FoldedFor(lookup)
		if total != nil && a.addInPlace(total, values) {
			continue
		}
		v, err := a.record(values, total != nil)
		if err == nil {
			into.Add(lookup.Key, v)
			err = into.Err()
		}
		if err != nil {
			return i + 1, err
		}
	}
	return len(a.lookups), nil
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
			if v := &batch.Values[j][i]; v.Kind() == row.Text && keepsText(column) {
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
