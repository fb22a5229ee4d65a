package shuffle

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
)

// A Sorter turns a map's records into a shuffle file. It is for one goroutine, and must be closed.
type Sorter struct {
	config Config
	err    error

	// Each may be nil. There is a repeatCounter only without the other two.
	table       *table
	combiner    *buffer
	repeats     *repeatCounter
	combinerRan bool

	buffer        buffer
	runs          []source
	merger        merger
	largestRecord int
	// Two buffers, since a table may be flushed while a record that lies in digits is being added.
	digits, foldedDigits [20]byte
	// batches belongs to the table or to repeats. It is kept here to save AddInt a pointer load.
	batches batches
	// batching says that integers go to the table.
	batching bool
}

var errEnded = errors.New("the sorter is finished or closed")

// NewSorter returns an empty Sorter. If it cannot work, Err and Finish say why.
func NewSorter(config Config) *Sorter {
	config.Partitions = max(config.Partitions, 1)
	s := &Sorter{config: config, merger: merger{scratch: scratch{dir: config.Scratch}}}
	s.merger.region, s.err = newRegion(config.affordable())
	if s.err != nil {
		return s
	}
	// The stages before the buffer pass records on when they are full, and a combiner's output may depend on when that
	// is. So their sizes follow from Memory alone: half of it for the first stage, and a quarter for a second.
	folds := config.Fold.Int != 0 || config.Fold.Bytes != nil
	whole := sortingSize(config.Memory)
	first, second := whole-half(whole), 0
	if folds && config.Combine != nil {
		second = half(whole) - half(half(whole))
	}
	memory, stages, err := s.merger.region.split(first+second, config.Scratch)
	if err != nil {
		s.err = err
		return s
	}
	switch {
	case folds:
		s.table = newTable(stages[second:], config.Fold, s.addFolded, s.addFoldedInt)
		s.batching = config.Fold.Int != 0
		if config.Combine != nil {
			s.combiner = new(newBuffer(stages[:second:second], 1))
		}
	case config.Combine != nil:
		s.combiner = new(newBuffer(stages, 1))
	default:
		s.repeats = newRepeatCounter(stages, &s.batches, s.addCombined)
	}
	s.buffer = newBuffer(memory, config.Partitions)
	return s
}

// Add copies a record. After an error it does nothing.
func (s *Sorter) Add(key, value []byte) {
	progress.Note()
	switch t := s.table; {
	case s.repeats != nil:
		if !s.repeats.add(key, value) {
			s.stopCountingRepeats()
			s.addCombined(key, value, 1)
		}
	case t != nil && t.fold.Bytes != nil && !t.disabled:
		if err := t.addBytes(key, value); err != nil {
			s.Fail(err)
		}
	case s.combiner == nil:
		s.addCombined(key, value, 1)
	default:
		s.addFolded(key, value)
	}
}

// AddInt is Add with a value that reads back as decimal text.
func (s *Sorter) AddInt(key []byte, n int64) {
	progress.Note()
	if !s.batching || !loadable(key) {
		s.addOtherInt(key, n)
		return
	}
	first, second := loadWords(key)
	if s.batches.add(first, second, len(key), n) {
		s.advanceBatches()
	}
}

// addOtherInt is a function of its own so that the fast path of AddInt saves no registers.
func (s *Sorter) addOtherInt(key []byte, n int64) {
	switch {
	case !s.batching:
		s.Add(key, strconv.AppendInt(s.digits[:0], n, 10))
	case len(key) > shortKey:
		s.table.addLongInt(key, n)
		s.batching = s.batching && !s.table.disabled
	default:
		if first, second := shortWords(key); s.batches.add(first, second, len(key), n) {
			s.advanceBatches()
		}
	}
}

func (s *Sorter) advanceBatches() {
	s.batches.advance(s.table)
	s.batching = s.batching && !s.table.disabled
}

// Err returns the first error.
func (s *Sorter) Err() error { return s.err }

// Fail gives the Sorter an error, unless it has one. The functions of its Config may call it.
func (s *Sorter) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.table, s.repeats, s.batching = nil, nil, false
}

func (s *Sorter) stopCountingRepeats() {
	if s.repeats != nil {
		s.repeats.flush()
		s.repeats = nil
		s.reclaim() // now, while there are few entries to move
	}
}

func (s *Sorter) addFoldedInt(key []byte, n int64) {
	s.addFolded(key, strconv.AppendInt(s.foldedDigits[:0], n, 10))
}

// addFolded takes a record that is past the table.
func (s *Sorter) addFolded(key, value []byte) {
	if s.combiner == nil {
		s.addCombined(key, value, 1)
		return
	}
	if s.err != nil {
		return
	}
	checkIsDue := !s.combinerRan && s.combiner.count >= earlyCheck
	if !checkIsDue && s.combiner.add(0, key, value, 1) {
		return
	}
	s.combine()
	if s.combiner == nil || !s.combiner.add(0, key, value, 1) {
		s.addCombined(key, value, 1)
	}
}

// addCombined takes some copies of a record that is past the combiner or the repeatCounter.
func (s *Sorter) addCombined(key, value []byte, copies int64) {
	partition, ok := s.partitionOf(key)
	if !ok {
		return
	}
	size := recordSize(key, value, copies)
	if size > maxRecord {
		s.Fail(fmt.Errorf("a record of %d bytes is over the limit of %d", size, maxRecord))
		return
	}
	s.largestRecord = max(s.largestRecord, size)
	if s.buffer.add(partition, key, value, copies) {
		return
	}
	s.reclaim()
	if s.buffer.add(partition, key, value, copies) {
		return
	}
	s.spillBuffer()
	if !s.buffer.add(partition, key, value, copies) {
		s.spill(size, func(to *blockWriter) error {
			to.moveTo(partition)
			to.addPair(key, value, copies)
			return nil
		})
	}
}

// partitionOf returns a key's partition, unless the Sorter has failed.
func (s *Sorter) partitionOf(key []byte) (partition int, ok bool) {
	switch partitions := s.config.Partitions; {
	case s.err != nil:
	case s.config.Partition != nil:
		partition = s.config.Partition(key)
		if partition < 0 || partition >= partitions {
			s.Fail(fmt.Errorf("a key was given partition %d, but they go from 0 to %d", partition, partitions-1))
		}
	case partitions > 1:
		partition = HashPartition(key, partitions)
	}
	return partition, s.err == nil
}

// reclaim gives the buffer all the memory, once the stages before it have switched themselves off.
func (s *Sorter) reclaim() {
	if s.repeats == nil && s.combiner == nil && (s.table == nil || s.table.disabled) {
		s.buffer.extend(s.merger.region.sorting)
	}
}

func (s *Sorter) spillBuffer() {
	if s.buffer.count > 0 {
		s.spill(s.buffer.largestRecord, s.copyBuffer)
	}
}

func (s *Sorter) spill(largestRecord int, fill func(*blockWriter) error) {
	if s.err != nil {
		return
	}
	defer stopwatch.Sorting.Start().Stop()
	run, err := s.merger.scratch.write(s.merger.region.writing, largestRecord, fill)
	if err != nil {
		s.Fail(err)
		return
	}
	s.runs = append(s.runs, run)
}

func (s *Sorter) copyBuffer(to *blockWriter) error {
	for partition, records := range s.buffer.drain() {
		to.moveTo(partition)
		for record := records.next(); record != nil && to.err == nil; record = records.next() {
			to.add(record)
		}
	}
	return nil
}

// Finish writes the shuffle file and closes the Sorter. Errors of the writer and of the Config's functions come back
// unchanged.
func (s *Sorter) Finish(to io.Writer) (Summary, error) { return s.FinishExcept(to, nil) }

// FinishExcept is Finish for a file that lacks the records which divert takes. divert may be nil.
func (s *Sorter) FinishExcept(to io.Writer, divert Diverter) (_ Summary, err error) {
	defer s.Close()
	if t := s.table; t != nil {
		s.batches.drain(t)
		t.flush()
	}
	s.stopCountingRepeats()
	if s.combiner != nil {
		s.combine()
	}
	if len(s.runs) > 0 {
		s.spillBuffer() // merging needs its memory
	}
	if s.err != nil {
		return Summary{}, s.err
	}
	if s.config.OmitEmpty && s.buffer.count == 0 && len(s.runs) == 0 {
		return Summary{}, nil
	}
	defer stopwatch.Sorting.Start().Stop()
	fill := s.copyBuffer
	var merged *loserTree
	if len(s.runs) > 0 {
		if merged, err = s.merger.merge(s.runs); err != nil {
			return Summary{}, err
		}
		fill = merged.copyTo
	}
	if divert != nil {
		fill = func(to *blockWriter) error { return s.copyUndiverted(to, merged, divert) }
	}
	file := blockWriter{to: to, buf: s.merger.region.writing, largestRecord: s.largestRecord, segmented: true}
	file.compressor = compressorIf(s.config.Compress)
	if err := fill(&file); err != nil {
		return Summary{}, err
	}
	summary, err := file.finishFile(s.config.Partitions)
	summary.Spills = s.merger.scratch.runs
	return summary, err
}

// Close frees the Sorter's memory and scratch space. It may be called twice.
func (s *Sorter) Close() {
	s.Fail(errEnded)
	s.merger.close()
}
