package jsonl

import (
	"bytes"
	"encoding/binary"
)

// An expectedField is what an object had at one place. The next object most often has the same there, and then a single
// comparison takes the place of parsing the name and looking it up.
type expectedField struct {
	// lead is the text before the value, from the object's brace or the end of the last value on, as in `,"id":`.
	lead []byte
	// words has the first 16 bytes of lead, and masks has ones where there are any.
	words, masks [2]uint64

	// name is row.AppendName of the name, or is empty if the field cannot be wanted.
	name []byte
	// inner, unless it is nil, is the reader that found wanted columns within the value.
	inner *objectReader
}

func (e *expectedField) setLead(lead []byte) {
	e.lead = append(e.lead[:0], lead...)
	var start [16]byte
	copy(start[:], lead)
	for i := range e.words {
		e.words[i] = binary.LittleEndian.Uint64(start[8*i:])
		e.masks[i] = 1<<(8*max(len(lead)-8*i, 0)) - 1
	}
}

// leads reports whether text starts with lead.
func (e *expectedField) leads(text []byte) bool {
	if len(e.lead) > 16 || len(text) < 16 {
		return bytes.HasPrefix(text, e.lead)
	}
	return binary.LittleEndian.Uint64(text)&e.masks[0] == e.words[0] && binary.LittleEndian.Uint64(text[8:])&e.masks[1] == e.words[1]
}
