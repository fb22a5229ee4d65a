package shuffle

import (
	"fmt"
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
)

// A Stream is records in the order of their keys.
type Stream struct {
	key, value []byte
	// copiesLeft is how often the record comes again, and stored is then its value.
	copiesLeft int64
	stored     []byte
	repeated   func(key, value []byte, saved int64)
	// A combiner's Stream has buffered. Merge's has the other two.
	buffered *sortedRecords
	merged   *readAhead
	merger   merger
}

// Merge reads sorted segments as one Stream. Equal keys come in the order of their segments, then as they were added.
//
// open is called once for each segment, in order, and returns it with its length. Its errors come back unchanged.
// However many segments there are, about 1,024 are open at a time, and all are closed by a failure or by Close.
func Merge(config Config, segments int, open func(i int) (io.ReadCloser, int64, error)) (_ *Stream, err error) {
	defer stopwatch.Sorting.Start().Stop()
	s := &Stream{repeated: config.Repeated, merger: merger{scratch: scratch{dir: config.Scratch}}}
	if s.merger.region, err = newRegion(config.affordable()); err != nil {
		return nil, err
	}
	sources := make([]source, segments)
	for i := range sources {
		sources[i] = func() (*blockReader, error) {
			from, length, err := open(i)
			wrapError := func(err error) error { return &SegmentError{i, err} }
			return &blockReader{from: from, length: length, wrapError: wrapError, external: true, index: i, sample: config.Sample}, err
		}
	}
	tree, err := s.merger.merge(sources)
	if err != nil {
		s.merger.close()
		return nil, err
	}
	s.merged = &readAhead{tree: tree, filter: config.Filter}
	return s, nil
}

// Next moves to the next record, and reports false at the end or after an error.
func (s *Stream) Next() bool {
	progress.Note()
	if s.copiesLeft > 0 {
		s.copiesLeft--
		copy(s.value, s.stored)
		return true
	}
	var record []byte
	if s.buffered != nil {
		record = s.buffered.next()
	} else {
		record = s.merged.next()
	}
	s.key, s.value, _ = parseRecord(record)
	if isRepeated(record) {
		s.repeat(record)
	}
	return record != nil
}

// repeat saves the value so that Next can restore it for each copy, since a reducer may write to what it borrows.
func (s *Stream) repeat(record []byte) {
	s.copiesLeft = copiesOf(record) - 1
	s.stored = append(s.stored[:0], s.value...)
	if s.repeated != nil {
		s.repeated(s.key, s.value, s.copiesLeft*int64(len(record)-repeatPrefixSize))
	}
}

// Key is borrowed until the next call of Next or Close.
func (s *Stream) Key() []byte { return s.key }

// Value is borrowed until the next call of Next or Close.
func (s *Stream) Value() []byte { return s.value }

// Err says why the Stream ended early, if it did.
func (s *Stream) Err() error {
	if s.merged == nil {
		return nil
	}
	return s.merged.tree.err
}

// Spills counts the runs that were written to scratch.
func (s *Stream) Spills() int64 { return s.merger.scratch.runs }

// Close ends the Stream and frees what it holds. It may be called twice.
func (s *Stream) Close() {
	s.key, s.value, s.copiesLeft = nil, nil, 0
	if s.merged != nil {
		s.merged.tree.partition = finished
		s.merged.left = nil
		s.merger.close()
	}
}

// A SegmentError says that a segment given to Merge is damaged or could not be read.
type SegmentError struct {
	Index int
	Err   error
}

func (e *SegmentError) Error() string { return fmt.Sprintf("shuffle segment %d: %v", e.Index, e.Err) }

func (e *SegmentError) Unwrap() error { return e.Err }

// A readAhead merges many records at a time. The clock is then read seldom enough that the time of the merge can be
// measured apart from that of the reducer.
type readAhead struct {
	tree    *loserTree
	filter  func(key []byte) (keep, more bool)
	left    [][]byte
	records [256][]byte
}

// next returns nil after the last record.
func (a *readAhead) next() (record []byte) {
	for len(a.left) == 0 {
		if !a.fill() {
			return nil
		}
	}
	record, a.left = a.left[0], a.left[1:]
	return record
}

func (a *readAhead) fill() bool {
	defer stopwatch.Sorting.Start().Stop()
	n := 0
	for n < len(a.records) {
		r := a.tree.next()
		if r == nil {
			break
		}
		a.records[n] = r.record
		n++
		if len(r.records) == 0 {
			break // Its next block would overwrite these records.
		}
	}
	a.left = a.records[:n]
	if a.filter != nil {
		a.left = slices.DeleteFunc(a.left, a.filteredOut)
	}
	return n > 0
}

func (a *readAhead) filteredOut(record []byte) bool {
	key, _, _ := parseRecord(record)
	keep, more := a.filter(key)
	if !more {
		a.tree.partition = finished
	}
	return !keep
}
