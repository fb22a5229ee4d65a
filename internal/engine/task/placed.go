package task

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// This file is for code that gets many records at a time in another process, and says afterwards which of them failed.
// Its program keeps each record's Place, and with --max-bad-records decides for itself what to try and to set aside.

// A Place is where a record is. It outlasts its piece.
type Place struct {
	piece *Piece
	at    format.Position
}

// PlacedRows calls use with each row of a piece that HasRows. It adds nothing to an error.
func (p *Piece) PlacedRows(use func(row.Row, Place) error) error {
	reader := p.reader.(*format.RowReader)
	return format.Each(reader.NextRow, func(r row.Row) error { return use(r, Place{p, reader.Position()}) })
}

// TextOf returns the row that PlacedRows is at, as a list of bad records should have it. It is borrowed.
func (p *Piece) TextOf(r row.Row) []byte { return p.reader.(*format.RowReader).TextOf(r) }

// PlacedRecords is PlacedRows for lines or files.
func (p *Piece) PlacedRecords(use func([]byte, Place) error) error {
	return readAll(p.a.ctx, p.reader.Next, func(batch format.Batch) error {
		index := 0
		for record := range batch.All() {
			if err := use(record, Place{p, format.PositionOf(p.reader, index)}); err != nil {
				return err
			}
			index++
		}
		return nil
	})
}

// String is such as "sales.csv:12". It may read the file again, to count its lines.
func (p Place) String() string {
	path, from := p.piece.Path, p.piece.Start
	if p.piece.HasRows() {
		from = p.at.From
	}
	switch {
	case p.at == format.Position{}:
		return path
	case p.at.Line == 0:
		return fmt.Sprintf("%s, row %d", path, p.at.Row)
	case from <= maxReread:
		if line, err := p.piece.lineInFile(p.at); err == nil {
			return fmt.Sprintf("%s:%d", path, *line)
		}
	}
	return fmt.Sprintf("%s (line %d from byte %d on)", path, p.at.Line, from)
}

// SetsAside reports whether the attempt may call Try and SetAside.
func (a *Attempt) SetsAside() bool { return a.aside != nil }

// Try runs code, and keeps what it emits and counts only if it succeeds and keep is set. It returns a failure that a
// record may have caused, or else an error that ends the attempt.
func (a *Attempt) Try(keep bool, code func() error) (failure, err error) {
	s := a.aside
	s.probing, s.held.discards = !keep, !keep
	defer func() { s.probing, s.held.discards = false, false }()
	failure = s.try(code)
	if failure != nil && !s.mayBlameRecord(failure) {
		return nil, failure
	}
	return failure, s.settle(keep && failure == nil)
}

// SetAside lists a bad record, which may be of an earlier piece than the current one, and current may be nil after the last.
// It fails once the task is past the job's limit.
func (a *Attempt) SetAside(current *Piece, place Place, record []byte, cause string) error {
	list := a.aside.list
	if place.piece == current {
		return list.add(current, place.at, record, cause, "")
	}
	pending, size := list.pending, list.pendingSize
	defer func() { list.pending, list.pendingSize = pending, size }()
	list.pending, list.pendingSize = nil, 0
	if err := list.add(place.piece, place.at, record, cause, ""); err != nil {
		return err
	}
	return list.flush(place.piece)
}
