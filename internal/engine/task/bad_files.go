package task

import (
	"errors"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// mapUnlessCorrupt reads a compressed file to its end before the user's code sees any of it, and skips it if it is
// corrupt. Records could not be taken back from that code later. Such a file is never cut, so no other task reads it.
func (a *Attempt) mapUnlessCorrupt(piece *model.Piece, out *Output) error {
	var mapped bool
	err := a.read(piece, func(in *Piece) error {
		if in.reader.Compressed() {
			return a.verify(in)
		}
		mapped = true
		return a.runMap(in, out)
	})
	if mapped {
		return err // It is too late to leave the file out, even if a page of Parquet is corrupt.
	}
	sampling := a.Stage().Kind == model.Stage_KIND_SAMPLE
	if corrupt, bad := errors.AsType[*format.CorruptError](err); bad {
		if !sampling && a.Step().Describing == nil { // Otherwise a later map reads the file again, and lists it.
			a.skipped = a.skipped.With(&model.Skipped{Count: 1, Files: []*model.BadFile{{Path: corrupt.Path, Reason: corrupt.Reason}}})
		}
		return nil
	}
	if err != nil {
		return err
	}
	err = out.Or(a.read(piece, func(in *Piece) error { return a.runMap(in, out) }))
	if err != nil && sampling {
		// A sample stops short of the checksum, so the code may have failed on the garbage of a corrupt file.
		whole := &model.Piece{File: piece.File, Length: a.task.Files[piece.File].Size}
		if _, bad := errors.AsType[*format.CorruptError](a.read(whole, a.verify)); bad {
			out.rejected = nil
			return nil
		}
	}
	return err
}

// verify reads a piece for its errors alone. That is progress, but no part of the attempt's statistics.
func (a *Attempt) verify(in *Piece) error {
	a.meter.total.Add(in.piece.Length)
	if a.aside != nil {
		format.PassOver(in.reader, func(format.Unreadable) error { return nil })
	}
	err := in.discard()
	a.verifiedBytes += in.reader.Consumed()
	return err
}
