package task

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxReread is how much of a file is read again just to number a line in an error.
const maxReread = 256 << 20

// AtRecord adds to err the record that caused it, which has this index in the current batch, and its position.
func (p *Piece) AtRecord(err error, record []byte, index int) error {
	if p.reader.Line() == 0 {
		return fmt.Errorf("%w, in %s", err, p.Path)
	}
	return fmt.Errorf("%w, at the line %s of %s", err, Quote(record), p.position(p.reader.Line()+int64(index)))
}

// InBlock adds to err the position of the current block.
func (p *Piece) InBlock(err error) error {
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
