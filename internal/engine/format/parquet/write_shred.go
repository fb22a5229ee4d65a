package parquet

import (
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxWrittenRowBytes keeps a page below maxPageBytes, even if compression grows it. It also stops a small row from
// filling memory with nulls, as a long list of empty structs would in a column whose structs have thousands of fields.
const maxWrittenRowBytes = 500 << 20

// A shredder splits the values of one column, or of a field within one, among its leaves, as in Dremel. With each value
// or null a leaf gets a definition level, which counts the optional and repeated fields above it that are present, and
// a repetition level, which says in which of the lists above it a new element starts (0 starts a row).
type shredder struct {
	kind model.Type_Kind
	// definition is the level of a value that is not null. repetition is that of a list's or map's second element.
	definition, repetition uint8
	// chunk is set for a leaf. Anything else has fields.
	chunk  *chunkWriter
	fields []*shredder
	leaves []*chunkWriter
	// batchBytes is the partWriter's.
	batchBytes *int
	typ        *model.Type
	// name is as rows spell it, and label as messages do.
	name, label string

	// A struct's fields are put in order in fieldValues. fieldIndex is made once some come out of order.
	fieldValues []row.Value
	fieldIndex  map[string]int
}

func (s *shredder) add(v row.Value, repetition uint8) error {
	switch {
	case s.kind == model.Type_KIND_TEXT && v.Kind() == row.Text:
		return s.addByteArray(v.Bytes(), repetition)
	case s.isNull(v):
		s.addAbsent(s.definition-1, repetition)
		return nil
	case s.chunk != nil:
		return s.addScalar(v, repetition)
	case s.kind == model.Type_KIND_STRUCT && v.Kind() == row.Struct:
		return s.addStruct(v, repetition)
	case s.kind == model.Type_KIND_LIST && v.Kind() == row.List:
		return s.addList(v, repetition)
	case s.kind == model.Type_KIND_MAP && (v.Kind() == row.Map || v.Kind() == row.Struct):
		return s.addMap(v, repetition)
	}
	return s.cannotHold(v)
}

// isNull takes an empty cell for null, except where it can be stored as it is.
func (s *shredder) isNull(v row.Value) bool {
	return v.IsNull() || s.kind != model.Type_KIND_TEXT && s.kind != model.Type_KIND_BYTES && v.IsBlank()
}

// addAbsent tells each leaf of a null, or of a list or map that is empty.
func (s *shredder) addAbsent(definition, repetition uint8) {
	for _, leaf := range s.leaves {
		leaf.addLevels(definition, repetition)
	}
	*s.batchBytes += len(s.leaves) * levelBytes
}

func (s *shredder) addStruct(v row.Value, repetition uint8) error {
	defer clear(s.fieldValues)
	next := 0
	for name, value := range v.Entries() {
		i, exists := s.findField(name.Bytes(), next)
		if exists {
			s.fieldValues[i] = value
			next = i + 1
		} else if !value.IsNull() {
			return s.cannotHold(v)
		}
	}
	for i, field := range s.fields {
		if err := field.add(s.fieldValues[i], repetition); err != nil {
			return err
		}
	}
	return nil
}

func (s *shredder) findField(name []byte, likely int) (index int, exists bool) {
	if likely < len(s.fields) && s.fields[likely].name == string(name) {
		return likely, true
	}
	if s.fieldIndex == nil {
		s.fieldIndex = make(map[string]int, len(s.fields))
		for i, field := range s.fields {
			s.fieldIndex[field.name] = i
		}
	}
	index, exists = s.fieldIndex[string(name)]
	return index, exists
}

func (s *shredder) addList(v row.Value, repetition uint8) error {
	if len(v.Bytes()) == 0 {
		s.addAbsent(s.definition, repetition)
	}
	for element := range v.Elements() {
		if err := s.addElement(0, element, repetition); err != nil {
			return err
		}
		repetition = s.repetition
	}
	return nil
}

func (s *shredder) addMap(v row.Value, repetition uint8) error {
	if len(v.Bytes()) == 0 {
		s.addAbsent(s.definition, repetition)
	}
	for key, value := range v.Entries() {
		if s.fields[0].isNull(key) {
			return s.cannotHold(v)
		}
		if err := s.addElement(0, key, repetition); err != nil {
			return err
		}
		if err := s.addElement(1, value, repetition); err != nil {
			return err
		}
		repetition = s.repetition
	}
	return nil
}

func (s *shredder) addElement(field int, v row.Value, repetition uint8) error {
	if *s.batchBytes > maxWrittenRowBytes {
		return s.tooLarge()
	}
	return s.fields[field].add(v, repetition)
}

func (s *shredder) tooLarge() error {
	return format.Errorf("the column %q makes a row take more than %d MiB in Parquet: leave it out with --columns, or write another --format",
		s.label, maxWrittenRowBytes>>20)
}

func (s *shredder) cannotHold(v row.Value) error {
	return format.Errorf("the column %q is written to Parquet as %s, which cannot hold %s (%s) exactly: give it another type with --types",
		s.label, types.String(s.typ), v, v.Kind())
}
