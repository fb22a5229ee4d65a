package task

import (
	"context"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Piece is the records of one file that belong to a task. Read it with one of Batches, Blocks and Bytes. What they
// pass to use is borrowed until use returns.
type Piece struct {
	Path string
	// Start is the piece's offset in the stored file.
	Start int64
	// Mapper is model.File.Mapper: which of the step's mappers reads this file.
	Mapper int32

	a      *Attempt
	piece  *model.Piece // nil for the output of an earlier step
	reader format.Reader
}

// Batches calls use with one or more records at a time.
func (p *Piece) Batches(use func(format.Batch) error) error {
	return readAll(p.a.ctx, p.reader.Next, use)
}

// Blocks calls use with the records as text: one or more whole lines at a time, each ending in a newline.
func (p *Piece) Blocks(use func(block []byte) error) error {
	return p.Batches(func(batch format.Batch) error {
		if block := batch.Text(); len(block) > 0 {
			return use(block)
		}
		return nil
	})
}

// Bytes calls use with what a command should get on stdin.
func (p *Piece) Bytes(use func([]byte) error) error { return readAll(p.a.ctx, p.reader.NextBytes, use) }

// discard reads to the end of the piece, for the sake of its errors or its count of records.
func (p *Piece) discard() error { return p.Bytes(func([]byte) error { return nil }) }

// readAll charges the reading to the storage, and stops once the attempt is cancelled.
func readAll[T any](ctx context.Context, next func() (T, error), use func(T) error) error {
	timedNext := func() (T, error) {
		defer stopwatch.Storage.Start().Stop()
		return next()
	}
	return format.Each(timedNext, func(item T) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return use(item)
	})
}

// read opens a piece for use, and counts what is read of it as progress.
func (a *Attempt) read(piece *model.Piece, use func(*Piece) error) error {
	file := a.task.Files[piece.File]
	open := func(offset int64) (io.ReadCloser, error) {
		r, _, err := a.host.Open(model.Open_WHAT_FILE, piece.File, offset)
		return r, err
	}
	stopwatch.Storage.Start()
	reader, err := format.For(a.task.Spec).Open(open, file, piece)
	stopwatch.Storage.Stop()
	if err != nil {
		return err
	}
	defer reader.Close()
	defer func() { a.pieceDigest = reader.Digest() }()
	if reader.Compressed() && piece.Length > a.meter.total.Load()/2 && a.Stage().Kind == model.Stage_KIND_MAP {
		// Most of this task is one file that could not be split.
		a.skew = &model.Skew{File: file.Path, Bytes: file.Size}
	}
	a.meter.watch(reader)
	defer a.meter.watch(nil)
	return use(&Piece{Path: file.Path, Start: piece.Offset, Mapper: file.Mapper, a: a, piece: piece, reader: reader})
}
