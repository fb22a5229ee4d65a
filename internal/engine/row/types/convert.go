package types

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Converter applies --types to rows of any shape. It is for one goroutine.
type Converter struct {
	conversions []conversion
	bindings    row.PerColumns[*binding]
	bind        func(*row.Columns) *binding
	values      []row.Value
	// scratch and nested hold what the values of one row borrow. They are apart because a nested value is built in one
	// run of bytes, while its parts are being converted.
	scratch, nested []byte
	json            jsonParser
}

// A conversion is one entry of --types.
type conversion struct {
	*model.Column
	// firstTimestamp is the first that was converted, if any was. The others must agree with it on having a zone.
	firstTimestamp row.Value
}

// A binding says how to convert rows that have certain columns.
type binding struct {
	// places has one for each conversion.
	places []row.Place
	result *row.Columns
	err    error
}

// NewConverter returns a Converter to the types that Parse gives. It passes over a column that has no type.
//
// A name is matched as row.Match does. A field of a column is converted within that column, and in each element of any
// list on the way to it.
func NewConverter(columns []*model.Column) *Converter {
	c := &Converter{}
	c.bind = c.newBinding
	for _, column := range columns {
		if column.Type != nil {
			c.conversions = append(c.conversions, conversion{Column: column})
		}
	}
	// A field comes before the column that holds it, which may turn into text.
	slices.SortStableFunc(c.conversions, func(a, b conversion) int {
		return cmp.Compare(strings.Count(b.Name, "."), strings.Count(a.Name, "."))
	})
	return c
}

// Columns returns the columns that Convert gives to rows that have these.
func (c *Converter) Columns(from *row.Columns) (*row.Columns, error) {
	b := c.bindings.Get(from, c.bind)
	return b.result, b.err
}

func (c *Converter) newBinding(from *row.Columns) *binding {
	names := make([]string, len(c.conversions))
	for i, conv := range c.conversions {
		names[i] = conv.Name
	}
	places, err := row.Match(names, from.Names)
	if err != nil {
		return &binding{err: fmt.Errorf("--types: %w", err)}
	}
	result := *from
	result.Types = make([]*model.Type, len(from.Names))
	copy(result.Types, from.Types)
	result.FieldTypes = slices.Clone(from.FieldTypes)
	for i, place := range places {
		if place.Column < 0 {
			continue
		}
		result.Types[place.Column] = withFieldType(result.Types[place.Column], place.Field, c.conversions[i].Type)
		if result.Types[place.Column] == nil {
			result.FieldTypes = append(result.FieldTypes, c.conversions[i].Column)
		}
	}
	return &binding{places: places, result: &result}
}

// withFieldType returns t with another type at a path within it, or nil if only the values can tell what that makes.
func withFieldType(t *model.Type, path string, fieldType *model.Type) *model.Type {
	switch {
	case path == "":
		return fieldType
	case t == nil || t.Kind == kindMap:
		return nil
	case t.Kind != kindList && t.Kind != kindStruct:
		return t
	}
	place := row.Place{Field: path}
	if t.Kind == kindStruct {
		place = locate(path, (&model.Schema{Columns: t.Fields}).Names())
	}
	if place.Column < 0 {
		return t
	}
	old := t.Fields[place.Column]
	changed := withFieldType(old.Type, place.Field, fieldType)
	if changed == nil {
		return nil
	}
	fields := slices.Clone(t.Fields)
	fields[place.Column] = &model.Column{Name: old.Name, Type: changed}
	return &model.Type{Kind: t.Kind, Fields: fields}
}

// locate finds a path among the fields of a struct, just as it is found in a value that has them.
func locate(path string, names []string) row.Place {
	encoded, start := row.Begin(nil, row.Struct)
	for _, name := range names {
		encoded = row.Append(row.AppendName(encoded, name), row.NullValue())
	}
	return row.End(encoded, start).Locate(path)
}

// Convert returns r with its declared columns converted. The result lasts as long as r, and until the next call.
// An error concerns only this row, and the Converter can go on with the next.
func (c *Converter) Convert(r row.Row) (row.Row, error) {
	b := c.bindings.Get(r.Columns, c.bind)
	if b.err != nil {
		return row.Row{}, b.err
	}
	c.values = append(c.values[:0], r.Values...)
	c.scratch, c.nested, c.json.encoded = c.scratch[:0], c.nested[:0], c.json.encoded[:0]
	for i, place := range b.places {
		if place.Column < 0 {
			continue
		}
		conv, v := &c.conversions[i], &c.values[place.Column]
		var err error
		if place.Field == "" && conv.Type.Kind != kindList {
			*v, err = c.convertScalar(*v, conv.Type, conv)
		} else {
			*v, err = c.convertNested(*v, place.Field, conv)
		}
		if err != nil {
			return row.Row{}, fmt.Errorf("column %q: %w", conv.Name, err)
		}
	}
	return row.Row{Columns: b.result, Values: c.values}, nil
}

func (c *Converter) convertNested(v row.Value, path string, conv *conversion) (row.Value, error) {
	start := len(c.nested)
	if err := c.appendWithField(v, path, conv); err != nil {
		return v, err
	}
	v, _ = row.Decode(c.nested[start:])
	return v, nil
}

// appendWithField adds v to c.nested, with what is at path within it converted.
func (c *Converter) appendWithField(v row.Value, path string, conv *conversion) error {
	if path == "" {
		return c.appendConverted(v, conv.Type, conv)
	}
	place := v.Locate(path)
	if place.Column < 0 && v.Kind() != row.List {
		c.nested = row.Append(c.nested, v)
		return nil
	}
	var start int
	c.nested, start = row.Begin(c.nested, v.Kind())
	if v.Kind() == row.List {
		for element := range v.Elements() {
			if err := c.appendWithField(element, path, conv); err != nil {
				return err
			}
		}
	} else if err := c.appendEntries(v, place, conv); err != nil {
		return err
	}
	row.End(c.nested, start)
	return nil
}

func (c *Converter) appendEntries(v row.Value, place row.Place, conv *conversion) error {
	index := 0
	for key, value := range v.Entries() {
		if v.Kind() == row.Struct {
			c.nested = row.AppendName(c.nested, key.Bytes())
		} else {
			c.nested = row.Append(c.nested, key)
		}
		if index != place.Column {
			c.nested = row.Append(c.nested, value)
		} else if err := c.appendWithField(value, place.Field, conv); err != nil {
			return err
		}
		index++
	}
	return nil
}

// appendConverted adds v to c.nested as a value of type t.
func (c *Converter) appendConverted(v row.Value, t *model.Type, conv *conversion) error {
	if t.Kind != kindList || v.IsBlank() {
		v, err := c.convertScalar(v, t, conv)
		c.nested = row.Append(c.nested, v)
		return err
	}
	list, err := c.toList(v)
	if err != nil {
		return cannotConvert(v, t, err)
	}
	var start int
	c.nested, start = row.Begin(c.nested, row.List)
	for element := range list.Elements() {
		if err := c.appendConverted(element, t.Fields[0].Type, conv); err != nil {
			return err
		}
	}
	row.End(c.nested, start)
	return nil
}

// ConvertScalar converts one value as a Converter would, to a type that is not nested. The result may borrow v.
func ConvertScalar(v row.Value, t *model.Type) (row.Value, error) {
	var c Converter
	return c.convertScalar(v, t, &conversion{})
}

func (c *Converter) convertScalar(v row.Value, t *model.Type, conv *conversion) (converted row.Value, err error) {
	switch {
	case v.IsNull():
		return v, nil
	case t.Kind == kindText:
		return c.toText(v), nil
	case v.IsBlank():
		return row.NullValue(), nil
	}
	switch t.Kind {
	case kindBool:
		converted, err = toBool(v)
	case kindInt, kindDecimal:
		converted, err = c.toExact(v, t)
	case kindFloat:
		converted, err = toFloat(v, t.Bits)
	case kindBytes:
		converted, err = c.toBytes(v)
	case kindDate:
		converted, err = toDate(v)
	case kindTime:
		converted, err = toTime(v)
	case kindTimestamp:
		converted, err = conv.toTimestamp(v)
	default:
		err = errors.New("--types has no such type")
	}
	if err != nil {
		return v, cannotConvert(v, t, err)
	}
	return converted, nil
}

func cannotConvert(v row.Value, t *model.Type, cause error) error {
	return fmt.Errorf("cannot convert %s to %s: %w", v, String(t), cause)
}

func wrongKind(v row.Value) error { return fmt.Errorf("it is %s", v.Kind()) }

func (c *Converter) toText(v row.Value) row.Value {
	if v.Kind() == row.Text {
		return row.TextValue(v.Bytes())
	}
	start := len(c.scratch)
	c.scratch = row.AppendText(c.scratch, v)
	return row.TextValue(c.scratch[start:])
}

func toBool(v row.Value) (row.Value, error) {
	switch {
	case v.Kind() == row.Bool:
		return v, nil
	case v.Kind() == row.Text:
		word := bytes.TrimSpace(v.Bytes())
		if isAnyOf(word, "true", "1", "yes") {
			return row.BoolValue(true), nil
		}
		if isAnyOf(word, "false", "0", "no") {
			return row.BoolValue(false), nil
		}
	case v.Kind() == row.Int && !v.IsLiteral() && (v.Int64() == 0 || v.Int64() == 1):
		return row.BoolValue(v.Int64() == 1), nil
	}
	return v, errors.New("it is none of true, false, yes, no, 1 and 0")
}

// isAnyOf ignores case.
func isAnyOf(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, borrow(text)) })
}

// toBytes is the inverse of row.AppendText.
func (c *Converter) toBytes(v row.Value) (row.Value, error) {
	if v.Kind() == row.Bytes {
		return v, nil
	}
	if v.Kind() != row.Text {
		return v, wrongKind(v)
	}
	start := len(c.scratch)
	for rest := v.Bytes(); ; rest = rest[len("xHH"):] {
		var plain []byte
		var escaped bool
		plain, rest, escaped = bytes.Cut(rest, []byte{'\\'})
		c.scratch = append(c.scratch, plain...)
		if !escaped {
			return row.BytesValue(c.scratch[start:]), nil
		}
		b, ok := parseHex(rest, 'x', 2)
		if !ok {
			return v, errors.New(`a backslash must start \xHH, and is itself written \x5C`)
		}
		c.scratch = append(c.scratch, byte(b))
	}
}

// parseHex reads the letter of an escape, and then so many hexadecimal digits.
func parseHex(text []byte, letter byte, digits int) (rune, bool) {
	if len(text) <= digits || text[0] != letter {
		return 0, false
	}
	n, err := strconv.ParseUint(borrow(text[1:1+digits]), 16, 16)
	return rune(n), err == nil
}
