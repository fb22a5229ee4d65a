package row

// A Batch is consecutive rows that have the same columns, held column by column. It is borrowed, like a Row.
type Batch struct {
	Columns *Columns
	Vectors []Vector
	Len     int
}

// A Vector is one column of a Batch.
type Vector struct {
	Values []Value
	// Codes has a code for each value, unless Dictionary is nil.
	Codes      []uint32
	Dictionary *Dictionary
}

// A Dictionary stands for a set of codes. In all the vectors that point to it, equal codes have equal values.
type Dictionary struct {
	// Size is more than any code.
	Size int
}

// CopyRow fills dst with the first values of a row.
func (b *Batch) CopyRow(dst []Value, index int) {
	for i := range dst {
		dst[i] = b.Vectors[i].Values[index]
	}
}
