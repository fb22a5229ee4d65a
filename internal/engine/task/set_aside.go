package task

import (
	"errors"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/culprit"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// With --max-bad-records, all that a map's code emits and counts is held until the code has succeeded, and a record that
// makes it fail is listed instead. Code in this process is tried on one record at a time (this file), a command on a
// whole piece (sift.go). A record that kills this process is found by the worker, with the help of marker.go.

// setAside is the state of a map that may set records aside.
type setAside struct {
	a      *Attempt
	list   *rejectedList
	held   *heldOutput
	marker *marker
	// next is the number of the next record to be tried by itself.
	next int64
	// failed has the errors of such records by number, if the task may have to run again without them.
	failed map[int64]string
	// anyGood says that the code has succeeded on some record.
	anyGood bool
	// probing says that a command is run only to see whether it fails.
	probing bool
}

func (a *Attempt) setsAside() bool {
	return a.task.Spec.Policy.SetsAside() && a.task.Replay == nil && a.Stage().Kind != model.Stage_KIND_REDUCE
}

// mapSettingAside calls run with an Output that can hold back what is emitted to out.
func (a *Attempt) mapSettingAside(out *Output, run func(*Output) error) (err error) {
	s := a.aside
	s.held = a.newHeldOutput(out)
	defer s.held.spilled.close()
	if s.marker, err = openMarker(a.task.Marker); err != nil {
		return err
	}
	defer s.marker.close()
	if err := run(s.held.out); err != nil {
		return err
	}
	if a.task.Trial != nil {
		return errTrialOver
	}
	if !s.anyGood && s.next >= culprit.AllBad {
		return a.task.Spec.CheckBadRecords([]*model.BadRecords{&s.list.counts})
	}
	return nil
}

// mapPiece runs the user's Map on the good records of a piece, and lists the others.
func (s *setAside) mapPiece(in *Piece) (err error) {
	format.PassOver(in.reader, func(bad format.Unreadable) error { return s.list.addUnreadable(in, bad) })
	switch {
	case s.a.Step().Describing != nil:
		err = s.a.work.Map(in, s.held.out)
	case s.a.runsCommand(in.Mapper) && s.a.readsWholeFiles():
		return s.a.work.Map(in, s.held.out) // tryFile is further up the stack.
	case s.a.runsCommand(in.Mapper):
		err = s.sift(in)
	default:
		in.oneByOne = s
		err = s.a.work.Map(in, s.held.out)
	}
	if err != nil {
		return err
	}
	s.list.noteRead(in.piece, in.reader.Records()+in.unreadable)
	return s.list.flush(in)
}

func (a *Attempt) runsCommand(mapper int32) bool {
	return a.work.RunsCommand != nil && a.work.RunsCommand(mapper)
}

func (a *Attempt) readsWholeFiles() bool {
	source := a.source()
	return source.Step == 0 && format.For(a.task.Spec, source.Rows).RecordName() == format.WholeFiles{}.RecordName()
}

// try runs code, and holds what it emits and counts until settle.
func (s *setAside) try(code func() error) (err error) {
	defer func() { err = Caught(recover(), err) }()
	s.held.holding = true
	s.a.counters.hold()
	if err := code(); err != nil {
		return err
	}
	return s.held.out.rejected
}

func (s *setAside) settle(keep bool) error {
	s.a.counters.release(keep)
	if !keep {
		s.held.drop()
		return nil
	}
	s.anyGood = true
	return s.held.keep()
}

// mayBlameRecord is false for what goes wrong with the worker, or with output that has already been kept.
func (s *setAside) mayBlameRecord(err error) bool {
	return isAboutRecord(err) && s.a.ctx.Err() == nil && s.held.target.Err() == nil
}

// errTrialOver ends a task that the worker runs only on some of its records.
var errTrialOver = errors.New("the trial is over")

// tryRecord runs code on the task's next record. cause is the record's error if it is bad, and err fails the attempt.
func (s *setAside) tryRecord(code func() error) (cause, err error) {
	number, trial := s.next, s.a.task.Trial
	s.next++
	if trial != nil && number >= trial.To {
		return nil, errTrialOver
	}
	if number < trial.GetFrom() {
		return nil, nil
	}
	if known, isFatal := s.a.task.FatalRecords[number]; isFatal {
		return errors.New(known), nil
	}
	s.marker.set(number + 1)
	cause = s.try(code)
	s.marker.set(0)
	if cause == nil || trial != nil {
		return nil, s.settle(trial == nil)
	}
	_ = s.settle(false) // Only keeping can fail.
	panicsAgain := func() bool {
		again := s.try(code)
		_ = s.settle(false)
		return again != nil
	}
	if !s.mayBlameRecord(cause) || errors.Is(cause, errPanic) && !culprit.Repeats(panicsAgain) {
		return nil, cause
	}
	if s.marker != nil {
		s.failed[number] = cause.Error()
	}
	return cause, nil
}

// eachRecord is Piece.Batches with batches of one record.
func (s *setAside) eachRecord(in *Piece, use func(format.Batch) error) error {
	return readAll(s.a.ctx, in.reader.Next, func(batch format.Batch) error {
		offset, index := 0, 0
		for record := range batch.All() {
			cause, err := s.tryRecord(func() error { return use(batch.Only(offset, record)) })
			if cause != nil {
				at, text := format.PositionOf(in.reader, index), record
				if at == (format.Position{}) {
					text = []byte(in.Path)
				}
				err = s.list.add(in, at, text, cause.Error(), "")
			}
			if err != nil {
				return err
			}
			offset += len(record) + 1
			index++
		}
		return nil
	})
}

// eachRow is Piece.Rows. In a hash join each joined row is a record, with the place of its left row. To list the left row
// itself would be wrong, since its other matches may be good, and are kept.
func (s *setAside) eachRow(in *Piece, use func(row.Row) error) error {
	reader := in.reader.(*format.RowReader)
	list := func(text []byte, cause error) error {
		return s.list.add(in, reader.Position(), text, cause.Error(), "")
	}
	try := func(r row.Row) error {
		cause, err := s.tryRecord(func() error { return use(r) })
		switch {
		case cause != nil && s.a.lookup != nil:
			return list(row.AppendObject(nil, r), cause)
		case cause != nil:
			return list(reader.TextOf(r), cause)
		case err != nil:
			return fmt.Errorf("%w, at %s", err, reader.QuickPlace())
		}
		return nil
	}
	return format.Each(reader.NextRow, func(r row.Row) error {
		if s.a.lookup == nil {
			return try(r)
		}
		match, err := s.a.lookup.Find(r)
		if err != nil {
			return list(reader.TextOf(r), err)
		}
		return Permanent(s.a.lookup.Emit(r, match, try))
	})
}
