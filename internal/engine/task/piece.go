package task

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Piece is the records of one file that belong to a task. Read it with one of Batches, Blocks, Bytes and Rows. What they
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

	// oneByOne is set if the code is tried on each record by itself, and consumed if a command is fed from a storedPiece.
	oneByOne *setAside
	consumed *int64
	// unreadable counts the records that the reader has passed over.
	unreadable int64
}

// Name is the file's path below its input, if the job reads format.FilePaths.
func (p *Piece) Name() string { return p.a.task.Files[p.piece.File].Name }

// HasPaths reports whether the piece's one record is the local path of its file.
func (p *Piece) HasPaths() bool { return p.a.readsFiles() }

// readsFiles reports whether the records of a map or sample task are the paths of files.
func (a *Attempt) readsFiles() bool {
	source := a.source()
	return source.Step == 0 && (source.FilePaths || a.task.Spec.Reading.GetFilePaths())
}

// Batches calls use with one or more records at a time.
func (p *Piece) Batches(use func(format.Batch) error) error {
	if p.oneByOne != nil {
		return p.oneByOne.eachRecord(p, use)
	}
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

func (a *Attempt) inputFormat() format.Format {
	if a.readsFiles() {
		return format.FilePaths{Scratch: a.task.Scratch, Spec: a.task.Spec}
	}
	return format.For(a.task.Spec, a.wantedRows())
}

func (a *Attempt) opener(piece *model.Piece) format.Opener {
	return func(offset, length int64) (io.ReadCloser, error) {
		r, _, err := a.host.Open(&model.Open{What: model.Open_WHAT_FILE, Index: piece.File, Offset: offset, Length: length})
		return r, err
	}
}

// read opens a piece for use, and counts what is read of it as progress.
func (a *Attempt) read(piece *model.Piece, use func(*Piece) error) error {
	file := a.task.Files[piece.File]
	stopwatch.Storage.Start()
	reader, err := a.inputFormat().Open(a.opener(piece), file, piece)
	stopwatch.Storage.Stop()
	if err != nil {
		return err
	}
	defer reader.Close()
	defer a.noteRead(piece, reader)
	if reader.Compressed() && piece.Length > a.meter.total.Load()/2 && a.Stage().Kind == model.Stage_KIND_MAP {
		// Most of this task is one file that could not be split.
		a.skew = &model.Skew{File: file.Path, Bytes: file.Size}
	}
	a.meter.watch(reader)
	defer a.meter.watch(nil)
	return use(&Piece{Path: file.Path, Start: piece.Offset, Mapper: file.Mapper, a: a, piece: piece, reader: reader})
}

// noteRead keeps what it takes to tell later whether the records of a piece are still the file's.
func (a *Attempt) noteRead(piece *model.Piece, reader format.Reader) {
	a.pieceDigest = reader.Digest()
	if !a.task.Files[piece.File].MayGrow() || !format.ReadUnfinished(reader) {
		return
	}
	first := int32(slices.IndexFunc(a.task.Pieces, func(p *model.Piece) bool { return p.File == piece.File }))
	if !slices.Contains(a.unfinishedIn, first) {
		a.unfinishedIn = append(a.unfinishedIn, first)
	}
}

// maxReread is how much of a file is read again just to number a line in an error.
const maxReread = 256 << 20

// AtRecord adds to err the record that caused it, which has this index in the current batch, and its position.
func (p *Piece) AtRecord(err error, record []byte, index int) error {
	if p.oneByOne != nil {
		return err // The list of bad records has the place.
	}
	if rows, ok := p.reader.(*format.RowReader); ok {
		return fmt.Errorf("%w, at the row %s of %s", err, Quote(record), rows.PlaceInBatch(index))
	}
	if p.reader.Line() == 0 {
		return fmt.Errorf("%w, in %s", err, p.Path)
	}
	return fmt.Errorf("%w, at the line %s of %s", err, Quote(record), p.position(p.reader.Line()+int64(index)))
}

// InBlock adds to err the position of the current block.
func (p *Piece) InBlock(err error) error {
	if p.oneByOne != nil {
		return err // The list of bad records has the place.
	}
	if rows, ok := p.reader.(*format.RowReader); ok {
		return fmt.Errorf("%w, in %s or the rest of its block", err, rows.PlaceInBatch(0))
	}
	if p.reader.Line() == 0 {
		return fmt.Errorf("%w, in %s", err, p.Path)
	}
	return fmt.Errorf("%w, in %s or the rest of its block", err, p.position(p.reader.Line()))
}

// position names a line of the piece by its number in the file, unless that would take long to find.
func (p *Piece) position(line int64) string {
	if p.Start <= maxReread {
		if before, err := p.linesBefore(); err == nil {
			return fmt.Sprintf("%s:%d", p.Path, before+line)
		}
	}
	return fmt.Sprintf("%s (line %d from byte %d on)", p.Path, line, p.Start)
}

// linesBefore counts the file's lines before the piece's first, those of the header too.
func (p *Piece) linesBefore() (int64, error) {
	if p.piece == nil {
		return 0, nil // Each piece of a step's output has its own name, and its lines count from 1.
	}
	lines := p.a.task.Files[p.piece.File].HeaderLines
	if p.Start == 0 {
		return lines, nil
	}
	err := p.a.read(&model.Piece{File: p.piece.File, Length: p.Start}, func(before *Piece) error {
		err := before.discard()
		lines += before.reader.Records()
		return err
	})
	return lines, err
}
