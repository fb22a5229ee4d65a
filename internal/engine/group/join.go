package group

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A shuffle join sorts both tables by key. A record's key ends with its side, so that the right rows of a key come first. They are
// held, in a file if they are many, while the left rows pass.
const (
	rightSide byte = iota
	leftSide
)

type joiner struct {
	rowJoiner
	// sides packs and unpacks each side's rows. side is the one that a map task reads.
	sides [2]*sorter
	side  byte
	held  heldRows
}

func newJoiner(step *model.Step, source int, scratch Scratch) *joiner {
	j := &joiner{rowJoiner: newRowJoiner(step.Grouping.Join), held: heldRows{scratch: scratch}}
	j.sides[leftSide] = newSorter(&model.Grouping{Key: step.Grouping.Key}, step.UsualColumns)
	j.sides[rightSide] = newSorter(&model.Grouping{Key: j.join.RightKey}, step.UsualColumns)
	if source == 0 {
		j.side = leftSide
	}
	return j
}

func (j *joiner) Pack(r row.Row) (k, v []byte, err error) {
	side := j.sides[j.side]
	key, err := side.selector.Select(r)
	if err != nil {
		return nil, nil, err
	}
	matchesNothing := slices.ContainsFunc(key.Values, row.Value.IsBlank)
	if matchesNothing && (j.side == rightSide || j.join.How == model.Join_HOW_UNSPECIFIED) {
		return nil, nil, nil
	}
	side.v = side.codec.Append(side.v[:0], r)
	if matchesNothing {
		// Such rows may be many, so they are spread over the reducers.
		side.k = le.AppendUint64(append(side.k[:0], nullTag), xxh3.Hash(side.v))
	} else if side.k, err = side.keys.append(side.k[:0], key.Values); err != nil {
		return nil, nil, err
	}
	side.k = append(side.k, j.side)
	return side.k, side.v, nil
}

func (*joiner) Group(k []byte) []byte                 { return k[:len(k)-1] }
func (*joiner) Fold(func([]byte) []byte) shuffle.Fold { return shuffle.Fold{} }

func (j *joiner) Unpack(k, v []byte) (row.Row, error) { return j.sides[k[len(k)-1]].Unpack(k, v) }
func (j *joiner) Key(k, v []byte) (row.Row, error)    { return j.sides[k[len(k)-1]].Key(k, v) }

func (j *joiner) Reduce(sorted Records, emit func(row.Row) error) (err error) {
	defer j.held.close()
	var left row.Row
	emitJoined := func(right []byte) error { return j.emitPair(left, j.sides[rightSide].codec.Decode(right), emit) }
	var current currentKey
	matched := false
	for k, v, ok := sorted.Next(); ok && err == nil; k, v, ok = sorted.Next() {
		if current.changesTo(j.Group(k)) {
			j.held.reset()
			matched = false
		}
		switch isAnti := j.join.How == model.Join_HOW_ANTI; {
		case k[len(k)-1] == rightSide:
			matched = true
			if !isAnti {
				err = j.held.add(v)
			}
		case !matched:
			err = j.emitUnmatched(j.sides[leftSide].codec.Decode(v), emit)
		case !isAnti:
			left = j.sides[leftSide].codec.Decode(v)
			err = j.held.each(emitJoined)
		}
	}
	return err
}
