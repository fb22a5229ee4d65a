package format

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Shaper does to each row what a model.RowReading says: it adds the source, looks for the required columns, selects
// and converts. It is for one goroutine.
type Shaper struct {
	wanted *model.RowReading
	search *ColumnSearch
	// Each of these is nil if there is nothing for it to do.
	source    *row.Setter
	selector  *row.Selector
	converter *types.Converter
	then      *Shaper
}

// NewShaper returns a Shaper that has seen no row.
func NewShaper(wanted *model.RowReading) *Shaper {
	s := &Shaper{wanted: wanted, search: NewColumnSearch(wanted.Required)}
	if wanted.SourceColumn != "" {
		s.source = row.NewSetter(wanted.SourceColumn)
	}
	if !wanted.AllColumns {
		s.selector = row.NewSelector(wanted.Columns...)
	}
	if len(wanted.Types) > 0 {
		s.converter = types.NewConverter(wanted.Types)
	}
	if wanted.Then != nil {
		s.then = NewShaper(wanted.Then)
	}
	return s
}

// Shape returns a row that lasts as long as r, and until the next call. source is the value of any source column.
func (s *Shaper) Shape(r row.Row, source []byte) (_ row.Row, err error) {
	if s.source != nil {
		var replaced row.Value
		r, replaced = s.source.Set(r, row.TextValue(source))
		if s.wanted.AllColumns && replaced.Kind() != row.Missing {
			return r, fmt.Errorf("the row has a column %q already: give with_source() another name", s.wanted.SourceColumn)
		}
	}
	if !s.search.Done() {
		if err := s.search.LookIn(r); err != nil {
			return r, err
		}
	}
	if s.selector != nil {
		if r, err = s.selector.Select(r); err != nil {
			return r, err
		}
	}
	if s.converter != nil {
		if r, err = s.converter.Convert(r); err != nil {
			return r, err
		}
	}
	if s.then != nil {
		return s.then.Shape(r, source)
	}
	return r, nil
}

// Searches say which of the required columns the rows have had so far.
func (s *Shaper) Searches() (searches []*ColumnSearch) {
	for ; s != nil; s = s.then {
		searches = append(searches, s.search)
	}
	return searches
}

func (s *Shaper) addsSource() bool { return s != nil && (s.source != nil || s.then.addsSource()) }
