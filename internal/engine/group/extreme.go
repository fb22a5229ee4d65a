package group

import (
	"bytes"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// extreme is min or max. Its state is the length of the best value's key, that key, and the value. Of equal values the first wins.
type extreme struct {
	isMax, asText   bool
	text, candidate []byte
}

func (e *extreme) appendState(dst []byte, v row.Value) (_ []byte, err error) {
	dst = le.AppendUint32(dst, 0)
	start := len(dst)
	if v.Kind() == row.Text && !e.asText {
		dst, v, err = e.appendTextKey(dst, v)
	} else {
		dst, err = equality{}.appendKey(dst, v)
	}
	if err != nil {
		return nil, err
	}
	le.PutUint32(dst[start-stateLengthSize:], uint32(len(dst)-start))
	return row.Append(dst, v), nil
}

// appendTextKey takes text as a number if it is one, and returns that. Bytewise order is right for words, and for dates
// and times in ISO 8601. For any other text with digits, such as $9 and $10, it could be silently wrong.
func (e *extreme) appendTextKey(dst []byte, v row.Value) ([]byte, row.Value, error) {
	text := v.Bytes()
	if isISOTime(text) {
		e.text = append(e.text[:0], bytes.TrimSuffix(text, []byte{'Z'})...)
		if len(e.text) > isoDateLength {
			e.text[isoDateLength] = ' ' // It may be a T.
		}
		return fields.AppendText(append(dst, timestampTag), e.text), v, nil
	}
	if !bytes.ContainsAny(text, "0123456789") {
		return fields.AppendText(append(dst, textTag), text), v, nil
	}
	n, err := v.Number()
	if err != nil {
		return nil, v, fmt.Errorf("%w; to compare the column as text, or as another type, name it in --types", err)
	}
	e.text = n.Append(e.text[:0])
	number := exactValue(e.text)
	if n.HasExponent() {
		number = row.FloatValue(row.Literal(row.Float, e.text).Float64())
	}
	return n.AppendKey(append(dst, numberTag)), number, nil
}

const isoDateLength = len("2006-01-02")

// isISOTime reports whether text is a date in ISO 8601, perhaps with a time, but with no offset from UTC.
func isISOTime(text []byte) bool {
	const shape = "0000-00-00 00:00:00.000000000"
	text = bytes.TrimSuffix(text, []byte{'Z'})
	if len(text) < isoDateLength || len(text) > len(shape) {
		return false
	}
	for i, b := range text {
		fits := b == shape[i] || shape[i] == '0' && b-'0' <= 9 || shape[i] == ' ' && b == 'T'
		if !fits {
			return false
		}
	}
	return true
}

// add settles the usual case, a value that is no better than the best.
func (e *extreme) add(state []byte, v *row.Value) bool {
	var err error
	if e.candidate, err = e.appendState(e.candidate[:0], *v); err != nil {
		return false
	}
	best, err := e.merge(state, e.candidate)
	return err == nil && &best[0] == &state[0]
}

func (e *extreme) merge(earlier, later []byte) ([]byte, error) {
	earlierKey, earlierValue := cutState(earlier)
	laterKey, laterValue := cutState(later)
	a, _ := row.Decode(earlierValue)
	b, _ := row.Decode(laterValue)
	bothNumbers := a.Kind().IsNumber() && b.Kind().IsNumber()
	if !bothNumbers && (a.Kind() != b.Kind() || earlierKey[0] != laterKey[0]) {
		return nil, fmt.Errorf("%s and %s cannot be compared: give the column one type with --types", a, b)
	}
	if order := bytes.Compare(laterKey, earlierKey); order != 0 && (order > 0) == e.isMax {
		return later, nil
	}
	return earlier, nil
}

func (*extreme) result(state []byte) (row.Value, error) {
	if len(state) == 0 {
		return row.NullValue(), nil
	}
	_, encoded := cutState(state)
	v, _ := row.Decode(encoded)
	return v, nil
}
