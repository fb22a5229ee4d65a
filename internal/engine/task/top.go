package task

import (
	"bytes"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// recordsKept is how many of each key's first records the step keeps, or 0 for all.
func (a *Attempt) recordsKept() int64 {
	if a.Step().Grouping.GetFirst() {
		return 1
	}
	return a.Step().Top
}

// A ranking numbers sorted records within their keys, from 1.
type ranking struct {
	layout layout
	group  []byte
	rank   int64
}

func (r *ranking) next(k []byte) int64 {
	if group := r.layout.group(k); !bytes.Equal(group, r.group) {
		r.group = append(r.group[:0], group...)
		r.rank = 0
	}
	r.rank++
	return r.rank
}

// A topCombiner keeps the first records of each key in a map. Once a key has had enough, any record that does not sort
// before the last of those is dropped at once, so that most are never sorted.
type topCombiner struct {
	layout layout
	limit  int64
	// cutOffs holds that last record's sort key, by group. It is bounded by counts, so every attempt drops the same records.
	cutOffs map[string][]byte
}

const maxCutOffs, longestCutOff = 1 << 14, 128

func (t *topCombiner) combine(sorted *shuffle.Stream, emit func(k, v []byte)) error {
	ranks := ranking{layout: t.layout}
	for sorted.Next() {
		k := sorted.Key()
		rank := ranks.next(k)
		if rank <= t.limit {
			emit(k, sorted.Value())
		}
		if rank != t.limit || len(k) > longestCutOff {
			continue
		}
		if earlier, known := t.cutOffs[string(ranks.group)]; known || len(t.cutOffs) < maxCutOffs {
			t.cutOffs[string(ranks.group)] = append(earlier[:0], k...)
		}
	}
	return nil
}

// dropLosers returns an add that passes over the records which can no longer be among the first.
func (t *topCombiner) dropLosers(add func(k, v []byte) error) func(k, v []byte) error {
	return func(k, v []byte) error {
		if cutOff, known := t.cutOffs[string(t.layout.group(k))]; known && bytes.Compare(k, cutOff) >= 0 {
			return nil
		}
		return add(k, v)
	}
}

// keepFirst adds to a merge's filter, which may be nil, one that passes only so many records of each key.
func (a *Attempt) keepFirst(limit int64, filter func(k []byte) (keep, more bool)) func(k []byte) (keep, more bool) {
	ranks := ranking{layout: a.layout()}
	return func(k []byte) (keep, more bool) {
		keep, more = true, true
		if filter != nil {
			keep, more = filter(k)
		}
		return ranks.next(k) <= limit && keep, more
	}
}
