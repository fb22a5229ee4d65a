package task

import (
	"bytes"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// countsUpTo is how much of a file is read again just to number a line in an error.
const countsUpTo = 256 << 20

// Place names the line that comes before rest, which is the end of the current block. Nothing is spent on it until it
// is asked for.
func (p *Piece) Place(rest []byte) string {
	line := p.lines - int64(bytes.Count(rest, newline))
	if p.Start <= countsUpTo {
		if before, err := p.linesBefore(); err == nil {
			return fmt.Sprintf("%s:%d", p.Path, before+line)
		}
	}
	return fmt.Sprintf("%s (line %d from byte %d on)", p.Path, line, p.Start)
}

// linesBefore counts the file's lines before the piece's first, those of the header too.
func (p *Piece) linesBefore() (int64, error) {
	if p.piece == nil { // An earlier step's, which has a name of its own.
		return 0, nil
	}
	if p.piece == nil {
		return 0, nil // What a step hands over is numbered piece by piece.
	}
	lines := p.a.task.Files[p.piece.File].HeaderLines
	if p.Start == 0 {
		return lines, nil
	}
	err := p.a.read(&model.Piece{File: p.piece.File, Length: p.Start}, func(before *Piece) error {
		return EachBlock(before.reader, func(block []byte) error {
			lines += int64(bytes.Count(block, newline))
			return p.a.ctx.Err()
		})
	})
	return lines, err
}
