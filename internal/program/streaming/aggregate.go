package streaming

import (
	"bytes"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/program/streaming/aggregate"
	"github.com/sheaf-mr/sheaf/internal/program/streaming/keys"
)

// toAggregate appends each record's item (see aggregate.Split) to its sort key, so that equal items reach the reducer
// together.
func (a *attempt) toAggregate(out *task.Output) emitter {
	var valid, sortKey, k []byte
	return func(key, value []byte) error {
		item, rest, err := aggregate.Split(&valid, key, value)
		if err != nil {
			return badPair(err, key, value)
		}
		k = fields.AppendPair(k[:0], a.order.SortKey(&sortKey, key), item)
		out.Emit(k, rest)
		return nil
	}
}

func (a *attempt) aggregateAll(in *task.Groups, write emitter) error {
	var reducer aggregate.Reducer
	var group, sortKey, valid, result []byte
	for k, v, ok := in.Next(); ok; {
		group = append(group[:0], fields.PairGroup(k)...)
		sortKey = fields.SplitPair(sortKey[:0], k)
		key := a.order.Key(sortKey)
		id, err := reducer.Start(key)
		if err != nil {
			return badPair(err, key, v)
		}
		for ; ok && bytes.HasPrefix(k, group); k, v, ok = in.Next() {
			if err := reducer.Add(k[len(group):], v); err != nil {
				return badPair(err, key, v)
			}
		}
		result = reducer.AppendResult(result[:0])
		if err := write(keys.ToValidUTF8(&valid, id), result); err != nil {
			return err
		}
	}
	return nil
}

func badPair(err error, key, value []byte) error {
	return task.Permanent(fmt.Errorf("%w, but the key is %s and the value %s", err, task.Quote(key), task.Quote(value)))
}
