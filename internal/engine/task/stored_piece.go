package task

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
)

// A storedPiece holds a piece's lines as a command gets them, so that any range of them can be fed again at once,
// even if they came from S3, a decompressor or a table. Its records are numbered from 0.
type storedPiece struct {
	text    *spool
	records int64
	// blocks has the start of each block of text, and then the end of the last.
	blocks []storedBlock
	// places has the position of each record that does not simply follow the one before.
	places []storedPlace
	// loaded is the text of the block with this index.
	loaded      []byte
	loadedIndex int
}

type storedBlock struct{ record, offset int64 }

type storedPlace struct {
	record int64
	at     format.Position
}

// A span is the bytes [from, to) of a storedPiece's text.
type span struct{ from, to int64 }

func (p *storedPiece) fill(in *Piece) error {
	p.loadedIndex = -1
	p.blocks = []storedBlock{{}}
	return in.Bytes(func(block []byte) error {
		count := in.reader.Records() - p.records
		placed := int64(1)
		if in.HasRows() {
			placed = count
		}
		for i := range placed {
			if at := format.PositionOf(in.reader, int(i)); len(p.places) == 0 || at != p.places[len(p.places)-1].of(p.records+i) {
				p.places = append(p.places, storedPlace{p.records + i, at})
			}
		}
		p.records += count
		_, err := p.text.Write(block)
		p.blocks = append(p.blocks, storedBlock{p.records, p.text.size()})
		return err
	})
}

// of returns the position of a later record, if none between them has a place of its own.
func (p storedPlace) of(record int64) format.Position {
	if p.at.Line > 0 {
		p.at.Line += record - p.record
	}
	if p.at.Row > 0 {
		p.at.Row += record - p.record
	}
	return p.at
}

// lastUpTo returns the index of the last item whose key is at most n.
func lastUpTo[T any](items []T, n int64, key func(T) int64) int {
	after, _ := slices.BinarySearchFunc(items, n+1, func(item T, n int64) int { return cmp.Compare(key(item), n) })
	return after - 1
}

func (p *storedPiece) position(record int64) format.Position {
	return p.places[lastUpTo(p.places, record, func(p storedPlace) int64 { return p.record })].of(record)
}

func (p *storedPiece) read(s span) ([]byte, error) {
	text := make([]byte, s.to-s.from)
	_, err := p.text.ReadAt(text, s.from)
	return text, err
}

func (p *storedPiece) load(index int) (err error) {
	if index != p.loadedIndex {
		p.loadedIndex = index
		p.loaded, err = p.read(span{p.blocks[index].offset, p.blocks[index+1].offset})
	}
	return err
}

func (p *storedPiece) offsetOf(record int64) (int64, error) {
	index := lastUpTo(p.blocks, record, func(b storedBlock) int64 { return b.record })
	block := p.blocks[index]
	if record == block.record {
		return block.offset, nil
	}
	if err := p.load(index); err != nil {
		return 0, err
	}
	at := 0
	for range record - block.record {
		at += bytes.IndexByte(p.loaded[at:], '\n') + 1
	}
	return block.offset + int64(at), nil
}

// recordAt returns the number of the record that has the byte at an offset.
func (p *storedPiece) recordAt(offset int64) (int64, error) {
	index := lastUpTo(p.blocks, offset, func(b storedBlock) int64 { return b.offset })
	block := p.blocks[index]
	if err := p.load(index); err != nil {
		return 0, err
	}
	return block.record + int64(bytes.Count(p.loaded[:offset-block.offset], []byte{'\n'})), nil
}

// spans returns the text of the records in [from, to), without those in left, which is sorted.
func (p *storedPiece) spans(from, to int64, left []int64) (spans []span, err error) {
	next, _ := slices.BinarySearch(left, from)
	for ; from < to; next++ {
		end := to
		if next < len(left) {
			end = min(left[next], to)
		}
		if from < end {
			start, startErr := p.offsetOf(from)
			stop, stopErr := p.offsetOf(end)
			if err := cmp.Or(startErr, stopErr); err != nil {
				return nil, err
			}
			spans = append(spans, span{start, stop})
		}
		from = end + 1
	}
	return spans, nil
}

// A spanReader gives a command some spans of a storedPiece in place of the piece itself.
type spanReader struct {
	format.Reader
	text   *spool
	unread []span
	buffer []byte
}

func (r *spanReader) NextBytes() ([]byte, error) {
	if len(r.unread) == 0 {
		return nil, io.EOF
	}
	next := &r.unread[0]
	n, err := r.text.ReadAt(r.buffer[:min(next.to-next.from, int64(len(r.buffer)))], next.from)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	next.from += int64(n)
	if next.from == next.to {
		r.unread = r.unread[1:]
	}
	return r.buffer[:n], err
}
