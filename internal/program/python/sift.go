package python

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/culprit"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A chunk ends at chunkRecords or chunkBytes, but only after a whole number of batches.
const chunkRecords, chunkBytes = 512, 1 << 20

// A sifter runs a map that may set bad records aside. Each chunk of its records is a run, whose items, counts and files
// are kept only if it succeeds. If not, the sifter finds the bad records, and runs the chunk again without them.
type sifter struct {
	*stage
	batch int
	// current is the piece that is being read, if any.
	current *task.Piece
	chunk   records
	// texts has each of the chunk's records as the list of bad ones would, and ends says where each ends.
	texts  []byte
	ends   []int
	chunks int

	anyGood       bool
	found, deaths int
}

func (s *sifter) add(r row.Row, place task.Place) error {
	s.chunk.add(r, place, 0)
	if s.current.HasRows() {
		s.texts = append(s.texts, s.current.TextOf(r)...)
	} else {
		s.texts = append(s.texts, r.Values[len(r.Values)-1].Bytes()...)
	}
	s.ends = append(s.ends, len(s.texts))
	size := len(s.chunk.list)
	if size%max(s.batch, 1) == 0 && (size >= chunkRecords || len(s.chunk.data) >= chunkBytes) {
		return s.flush()
	}
	return nil
}

func (s *sifter) flush() error {
	good := make([]int, len(s.chunk.list))
	for i := range good {
		good[i] = i
	}
	for len(good) > 0 {
		failed, err := s.try(good, true, s.attempt.StallTimeout())
		if err != nil {
			return err
		}
		if failed == nil {
			break
		}
		rest, err := s.search(good, failed)
		if err != nil {
			return err
		}
		if len(rest) == len(good) {
			failed.cause = fmt.Errorf("%w; no record fails repeatedly by itself, so --max-bad-records sets none aside", failed.cause)
			return failed
		}
		good = rest
	}
	s.chunk.reset()
	s.texts, s.ends = s.texts[:0], s.ends[:0]
	s.chunks++
	return nil
}

// try runs some of the chunk's records. It returns a failure that one of them may have caused, or else an error.
func (s *sifter) try(indexes []int, keep bool, timeout time.Duration) (*failure, error) {
	r, err := s.begin(fmt.Sprintf("%s-%06d", s.attempt.RunName(), s.chunks), timeout)
	if err != nil {
		return nil, err
	}
	defer r.close()
	cause, err := s.attempt.Try(keep, func() error {
		for _, index := range indexes {
			if err := r.add(s.chunk.row(index), s.chunk.list[index].place); err != nil {
				return err
			}
		}
		return r.end()
	})
	if err != nil || cause == nil {
		s.anyGood = s.anyGood || err == nil
		return nil, err
	}
	failed, ok := errors.AsType[*failure](cause)
	if !ok {
		failed = &failure{cause: cause, position: len(indexes) - 1} // A file was refused.
	}
	r.abandon()
	if model.AsProblem(cause, model.Problem_CLASS_FAILED).Class == model.Problem_CLASS_UNFIT {
		return nil, cause // The worker is at fault, and no record.
	}
	failed.position = min(max(failed.position, 0), len(indexes)-1)
	return failed, nil
}

// search sets aside the bad records of some that have failed together, and returns the others.
func (s *sifter) search(indexes []int, failed *failure) (good []int, err error) {
	timeout := s.attempt.StallTimeout()
	if failed.stalled {
		timeout = culprit.ProbeTimeout(timeout)
	}
	for len(indexes) > 0 {
		// Python had not started on any record after this one. Without batches, it is the suspect.
		reached := failed.position
		first := reached
		if s.batch > 0 {
			first = 0
		}
		good = append(good, indexes[:first]...)
		if good, err = s.bisect(good, indexes[first:reached+1], timeout); err != nil {
			return nil, err
		}
		// The next window grows from the distance to this failure, so that many bad records do not cost a chunk each.
		indexes, failed = indexes[reached+1:], nil
		for window := 2 * (reached + 1); failed == nil && len(indexes) > 0; window *= 2 {
			next := indexes[:min(window, len(indexes))]
			if failed, err = s.try(next, false, timeout); err != nil {
				return nil, err
			}
			if failed == nil {
				good = append(good, next...)
				indexes = indexes[len(next):]
			}
		}
	}
	return good, nil
}

// bisect is search for suspects that have failed together. It appends the good ones.
func (s *sifter) bisect(good, suspects []int, timeout time.Duration) ([]int, error) {
	if len(suspects) == 1 {
		bad, err := s.check(suspects[0])
		if bad {
			return good, err
		}
		return append(good, suspects...), err
	}
	for half := range slices.Chunk(suspects, (len(suspects)+1)/2) {
		if len(half) > 1 {
			failed, err := s.try(half, false, timeout)
			if err != nil {
				return nil, err
			}
			if failed == nil {
				good = append(good, half...)
				continue
			}
		}
		var err error
		if good, err = s.bisect(good, half, timeout); err != nil {
			return nil, err
		}
	}
	return good, nil
}

// check sets a record aside if it fails by itself each time. A second stall is enough, since each takes the whole time-out.
func (s *sifter) check(index int) (bad bool, err error) {
	var failed *failure
	bad = culprit.Repeats(func() bool {
		if failed == nil || !failed.stalled {
			failed, err = s.try([]int{index}, false, s.attempt.StallTimeout())
		}
		return failed != nil
	})
	if !bad {
		return false, err
	}
	s.found++
	if failed.died {
		s.deaths++
	}
	if !s.anyGood && (s.found >= culprit.AllBad || s.deaths >= culprit.AllFatal) {
		failed.cause = fmt.Errorf("%w; the same goes for each of the task's first %d records", failed.cause, s.found)
		return true, failed
	}
	cause := failed.Error()
	if failed.stalled {
		cause = "stalled" // The time-out is no part of the result.
	}
	start := 0
	if index > 0 {
		start = s.ends[index-1]
	}
	if err := s.attempt.SetAside(s.current, s.chunk.list[index].place, s.texts[start:s.ends[index]], cause); err != nil {
		return true, &failure{cause: err, trace: failed.trace}
	}
	return true, nil
}
