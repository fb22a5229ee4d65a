package pickle

import (
	"bytes"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A Restorer gives a row from Python back what its values lost on the way there: the digits that a float was written
// with, a timestamp's nanoseconds, or that an empty cell counts as null. So a function changes only what it assigns.
type Restorer struct {
	// sources has for each column of to the index of the same name in from, or -1.
	from, to *row.Columns
	sources  []int
	encoder  Encoder
	a, b     []byte
}

// Restore replaces each value of r that Python could not tell from the one that sent has under the same name. inexact is
// what the Encoder returned for sent.
func (s *Restorer) Restore(r, sent row.Row, inexact ColumnSet) {
	if r.Columns != s.to || sent.Columns != s.from {
		s.match(r.Columns, sent.Columns)
	}
	for i, source := range s.sources {
		if source >= 0 && inexact&columnBit(source) != 0 && s.lookAlike(r.Values[i], sent.Values[source]) {
			r.Values[i] = sent.Values[source]
		}
	}
}

func (s *Restorer) match(to, from *row.Columns) {
	s.to, s.from = to, from
	places := make(map[string]int, len(from.Names))
	for i, name := range from.Names {
		places[name] = i + 1
	}
	s.sources = s.sources[:0]
	for _, name := range to.Names {
		s.sources = append(s.sources, places[name]-1)
	}
}

func (s *Restorer) lookAlike(a, b row.Value) bool {
	if a.Kind() == row.Text && b.Kind() == row.Text && bytes.Equal(a.Bytes(), b.Bytes()) {
		return true
	}
	s.a = s.encode(s.a[:0], a)
	s.b = s.encode(s.b[:0], b)
	return bytes.Equal(s.a, s.b)
}

func (s *Restorer) encode(dst []byte, v row.Value) []byte {
	s.encoder.Begin(dst)
	s.encoder.value(v)
	return s.encoder.End()
}
