package task

import (
	"bytes"
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

var newline = []byte{'\n'}

// A Piece is the lines of one file that belong to a task.
type Piece struct {
	Path string
	// Start and Length are the piece's place in the stored file.
	Start, Length int64
	// Whole says that the file is one record.
	Whole bool
	// Mapper is File.mapper.
	Mapper int32

	a      *Attempt
	piece  *model.Piece
	reader *format.Reader
	// next is the reader's, unless a replay has narrowed it. lines counts those up to the end of its last block.
	next  func() ([]byte, error)
	lines int64
}

// Blocks calls each with one or more whole lines at a time, each ending in a newline. The block is borrowed.
// A Whole file is one block.
func (p *Piece) Blocks(each func(block []byte) error) error {
	if p.Whole {
		content, err := p.Content()
		if err != nil || len(content) == 0 {
			return err
		}
		if !bytes.HasSuffix(content, newline) {
			content = append(content, '\n')
		}
		return each(content)
	}
	return eachOf(fromStorage(p.next), func(block []byte) error {
		if err := p.a.ctx.Err(); err != nil {
			return err
		}
		lines := int64(bytes.Count(block, newline))
		p.a.stats.RecordsIn, p.lines = p.a.stats.RecordsIn+lines, p.lines+lines
		return each(block)
	})
}

// Content returns the bytes of a Whole file, which are borrowed.
func (p *Piece) Content() ([]byte, error) {
	if err := p.a.ctx.Err(); err != nil {
		return nil, err
	}
	p.a.stats.RecordsIn++
	return fromStorage(p.reader.Content)()
}

// Bytes calls each with what a command should read. That is Blocks, except that a Whole file may be of any size,
// and that neither it nor a raw one gains a last newline.
func (p *Piece) Bytes(each func([]byte) error) error {
	if p.Whole {
		p.a.stats.RecordsIn++
		return eachOf(fromStorage(p.reader.NextBytes), func(next []byte) error {
			if err := p.a.ctx.Err(); err != nil {
				return err
			}
			return each(next)
		})
	}
	raw := p.a.isRaw()
	return p.Blocks(func(block []byte) error {
		if raw && p.reader.Unfinished() {
			block = block[:len(block)-1]
		}
		return each(block)
	})
}

// Offset is where the current block begins, in the file's decompressed bytes. With ENDINGS_LF a block is those very
// bytes, so the offset of each line follows.
func (p *Piece) Offset() int64 { return p.reader.Offset() }

// EachBlock calls each until reader ends or either fails.
func EachBlock(reader *format.Reader, each func(block []byte) error) error {
	return eachOf(reader.Next, each)
}

func eachOf(next func() ([]byte, error), each func([]byte) error) error {
	for {
		block, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = each(block)
		}
		if err != nil {
			return err
		}
	}
}

// read opens a piece for use, and counts what is read of it as progress.
func (a *Attempt) read(piece *model.Piece, use func(*Piece) error) error {
	file, spec := a.task.Files[piece.File], a.task.Spec
	stopwatch.Storage.Start()
	reader, err := format.Open(func(offset int64) (io.ReadCloser, error) {
		r, _, err := a.host.Open(model.Open_WHAT_FILE, piece.File, offset)
		return r, err
	}, file, piece, format.Options{MaxRecord: spec.MaxRecord, Reading: spec.Reading})
	stopwatch.Storage.Stop()
	if err != nil {
		return err
	}
	defer reader.Close()
	defer func() { a.pieceDigest = reader.Digest() }()
	if reader.Compressed() && piece.Length > a.meter.total.Load()/2 && a.Stage().Kind == model.Stage_KIND_MAP {
		a.bulk = &model.Skew{File: file.Path, Bytes: file.Size}
	}
	a.meter.watch(reader)
	defer a.meter.watch(nil)
	return use(&Piece{
		Path: file.Path, Start: piece.Offset, Length: piece.Length, Whole: spec.Reading.GetWholeFiles(), a: a, reader: reader,
		Mapper: file.Mapper, piece: piece, next: reader.Next,
	})
}
