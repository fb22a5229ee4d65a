package row

// A Batch is consecutive rows that have the same columns, held column by column. It is borrowed, like a Row.
type Batch struct {
	Columns *Columns
	// Values has Len values for each column.
	Values [][]Value
	Len    int
}

// CopyRow fills dst with the first values of a row.
func (b *Batch) CopyRow(dst []Value, index int) {
	for i, column := range b.Values[:len(dst)] {
		dst[i] = column[index]
	}
}

// SelectBatch is Select for a batch, and copies no values. It returns no rows unless each wanted name is a whole column.
func (s *Selector) SelectBatch(from Batch) Batch {
	if from.Len == 0 {
		return from
	}
	b := s.bindings.Get(from.Columns, s.bind)
	if b.same {
		return from
	}
	if b.err != nil {
		return Batch{}
	}
	s.columns = s.columns[:0]
	for _, place := range b.places {
		if place.Column < 0 || place.Field != "" {
			return Batch{}
		}
		s.columns = append(s.columns, from.Values[place.Column])
	}
	return Batch{Columns: b.result, Values: s.columns, Len: from.Len}
}
