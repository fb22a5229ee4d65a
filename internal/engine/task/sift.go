package task

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/culprit"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// readAhead is about the most that a command, and the pipes within it, hold beyond the line that it is at.
	readAhead = 384 << 10
	// A command that has yet to succeed, and fails on each of spreadProbes records of a piece that has allBadForCommand or
	// more, is taken to fail on every record.
	spreadProbes, allBadForCommand = 16, 100
)

// A sifting runs a command on one piece until it has succeeded on all of the good records, in one run.
type sifting struct {
	*setAside
	in     *Piece
	stored storedPiece
	buffer []byte
	// suspects are the records that the search has found, in order.
	suspects []int64
	// timeout is the stall time-out of a probe.
	timeout time.Duration
	// err ends the search. It is never the fault of a record.
	err error
}

func (s *setAside) sift(in *Piece) error {
	f := &sifting{setAside: s, in: in, stored: storedPiece{text: s.a.newSpool()}, buffer: make([]byte, spoolMemory), timeout: s.a.StallTimeout()}
	defer f.stored.text.close()
	if err := f.stored.fill(in); err != nil {
		return err
	}
	for len(f.suspects) == 0 || int64(len(f.suspects)) < f.stored.records {
		reached, failure := f.run(0, f.stored.records, f.suspects, s.a.StallTimeout(), os.Stderr)
		if err := cmp.Or(f.err, s.settle(failure == nil && f.err == nil)); err != nil {
			return err
		}
		if failure == nil {
			break
		}
		if err := f.search(failure, reached); err != nil {
			return err
		}
	}
	return f.rejectSuspects()
}

// run feeds the command the records in [from, to) that are not left out. The caller settles what it has emitted.
func (f *sifting) run(from, to int64, left []int64, timeout time.Duration, stderr io.Writer) (reached int64, failure error) {
	if f.err != nil {
		return to, nil //nolint:nilerr // That is no failure of the command. It ends the search.
	}
	spans, err := f.stored.spans(from, to, left)
	f.err = err
	if err != nil || len(spans) == 0 && from < to {
		return to, nil //nolint:nilerr // As above.
	}
	piece := *f.in
	piece.reader = &spanReader{Reader: f.in.reader, text: f.stored.text, unread: slices.Clone(spans), buffer: f.buffer}
	piece.consumed = new(int64(-1))
	failure, f.err = f.tryCommand(timeout, stderr, func() error { return f.a.work.Map(&piece, f.held.out) })
	if failure == nil || *piece.consumed < 0 {
		return to, failure
	}
	consumed := max(*piece.consumed, 1)
	for _, s := range spans {
		if consumed <= s.to-s.from {
			last, err := f.stored.recordAt(s.from + consumed - 1)
			f.err = err
			return last + 1, failure
		}
		consumed -= s.to - s.from
	}
	return to, failure
}

// probe is a run of which nothing is kept.
func (f *sifting) probe(from, to int64, left []int64, timeout time.Duration, stderr io.Writer) (reached int64, failure error) {
	f.probing, f.held.discards = true, true
	defer func() { f.probing, f.held.discards = false, false }()
	reached, failure = f.run(from, to, left, timeout, stderr)
	_ = f.settle(false) // Only keeping can fail.
	return reached, failure
}

func (f *sifting) fails(from, to int64, timeout time.Duration) bool {
	_, failure := f.probe(from, to, nil, timeout, io.Discard)
	return failure != nil
}

// search adds suspects for a failure of a whole run, or else returns it, so that the attempt fails and is retried.
func (f *sifting) search(failure error, reached int64) error {
	full := f.a.StallTimeout()
	if stall, _ := errors.AsType[*model.Problem](failure); stall.GetStalled() {
		f.timeout = culprit.ProbeTimeout(full)
	}
	if len(f.suspects) == 0 && f.failsOnEverything() {
		return cmp.Or(f.err, failure)
	}
	before := slices.Clone(f.suspects)
	verdict := f.findSuspects(reached)
	if f.timeout < full && (verdict != culprit.Found || !f.stallsAreReal(before)) {
		f.timeout, f.suspects = full, before
		verdict = f.findSuspects(reached)
	}
	switch {
	case f.err != nil:
		return f.err
	case f.pastLimit() != nil:
		return cmp.Or(f.rejectSuspects(), f.pastLimit())
	case verdict == culprit.Several:
		return fmt.Errorf("%w; no one record causes that, so --max-bad-records sets none aside", failure)
	case verdict != culprit.Found:
		return failure
	}
	return nil
}

func (f *sifting) findSuspects(reached int64) culprit.Verdict {
	return culprit.Sifter{
		Window: max(readAhead*f.stored.records/max(f.stored.text.size(), 1), 1),
		Run: func(from, to int64) (bool, int64) {
			reached, failure := f.probe(from, to, f.suspects, f.timeout, io.Discard)
			return failure != nil, reached
		},
		Found: func(record int64) bool {
			i, _ := slices.BinarySearch(f.suspects, record)
			f.suspects = slices.Insert(f.suspects, i, record)
			return f.pastLimit() == nil
		},
	}.Sift(0, f.stored.records, reached)
}

// stallsAreReal gives each new suspect the job's whole time-out.
func (f *sifting) stallsAreReal(old []int64) bool {
	return !slices.ContainsFunc(f.suspects, func(record int64) bool {
		return !slices.Contains(old, record) && !f.fails(record, record+1, f.a.StallTimeout())
	})
}

func (f *sifting) failsOnEverything() bool {
	records := f.stored.records
	if records == 0 || f.anyGood {
		return records == 0
	}
	probes := min(spreadProbes, records)
	for i := range probes {
		record := (2*i + 1) * records / (2 * probes)
		if !f.fails(record, record+1, f.timeout) {
			return false
		}
	}
	if records < allBadForCommand {
		return f.fails(0, 0, f.a.StallTimeout())
	}
	return f.fails(0, 1, f.a.StallTimeout())
}

// pastLimit counts the suspects as bad.
func (f *sifting) pastLimit() error {
	counts := f.list.counts.Plus(&model.BadRecords{Count: int64(len(f.suspects))}, 1)
	if f.in.piece != nil && f.list.isFinal() && !f.list.earlier.Any {
		counts.InputRecords += f.stored.records + f.in.unreadable
		counts.InputBytes += f.in.piece.Length
	}
	return f.a.task.Spec.CheckBadRecordsSoFar(counts)
}

// rejectSuspects tries each once more by itself. If the failures were the moment's, as when a service was down, the
// command has succeeded since, and now does again. The error of this run does not depend on the split size.
func (f *sifting) rejectSuspects() error {
	for _, record := range slices.Clone(f.suspects) {
		var stderr lastLine
		_, failure := f.probe(record, record+1, nil, f.a.StallTimeout(), &stderr)
		if f.err != nil {
			return f.err
		}
		if failure == nil {
			return errors.New("the mapper failed on a record, and later succeeded on it, so --max-bad-records sets none aside")
		}
		spans, err := f.stored.spans(record, record+1, nil)
		if err != nil {
			return err
		}
		text, err := f.stored.read(spans[0])
		if err != nil {
			return err
		}
		f.suspects = f.suspects[1:]
		err = f.list.add(f.in, f.stored.position(record), bytes.TrimSuffix(text, []byte{'\n'}), causeOf(failure), string(stderr.text))
		if err != nil {
			return err
		}
	}
	return nil
}
