package pickle

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A rowBuilder turns an item as a Decoder has read it, in which every dict is a Map, into a row.
type rowBuilder struct {
	columns row.ColumnsCache
	names   []byte
	values  []row.Value
	// nested holds the row's lists and dicts, with a Struct for each dict whose keys are text.
	nested []byte
	// path leads, from the inside out, to a value that a row cannot hold.
	path    []string
	refusal string
}

var (
	errRefused  = errors.New("a value was refused")
	keyedPrefix = row.Append(nil, row.TextValue([]byte(row.ItemColumn)))
)

// build takes what Decoder.refusal says of the item's first Missing value.
func (b *rowBuilder) build(item row.Value, refusal string) (row.Row, error) {
	b.names, b.values, b.nested, b.path = b.names[:0], b.values[:0], b.nested[:0], b.path[:0]
	b.refusal = refusal
	var key, keyName row.Value
	if item.Kind() == row.Map && bytes.HasPrefix(item.Bytes(), keyedPrefix) {
		// This is {ItemColumn: item, name: key}, from a key function.
		rest := item.Bytes()[len(keyedPrefix):]
		item, rest = row.Decode(rest)
		if len(rest) > 0 {
			keyName, rest = row.Decode(rest)
			key, _ = row.Decode(rest)
		}
	}
	hasKey := keyName.Kind() == row.Text
	if item.Kind() == row.Map && hasTextKeys(item) {
		for name, v := range item.Entries() {
			if hasKey && bytes.Equal(name.Bytes(), keyName.Bytes()) {
				continue
			}
			if err := b.add(name.Bytes(), v); err != nil {
				return row.Row{}, b.explain(err, "the field "+name.String())
			}
		}
	} else {
		if item.Kind() == row.Text {
			item = asLine(item)
		}
		if err := b.add([]byte(row.ItemColumn), item); err != nil {
			return row.Row{}, b.explain(err, "the item")
		}
	}
	if hasKey {
		if err := b.add(keyName.Bytes(), key); err != nil {
			return row.Row{}, b.explain(err, "the key")
		}
	}
	if len(b.values) > row.MaxColumns {
		return row.Row{}, &ValueError{fmt.Sprintf("a dict has more than %d keys, which is too many for a row", row.MaxColumns)}
	}
	return row.Row{Columns: b.columns.Get(b.names), Values: b.values}, nil
}

func (b *rowBuilder) explain(err error, what string) error {
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, errRefused):
		return fmt.Errorf("%s: %w", what, err)
	}
	var path strings.Builder
	for i := range b.path {
		path.WriteString(b.path[len(b.path)-1-i])
	}
	return &ValueError{fmt.Sprintf("%s%s %s", what, &path, b.refusal)}
}

func hasTextKeys(dict row.Value) bool {
	for key := range dict.Entries() {
		if key.Kind() != row.Text {
			return false
		}
	}
	return true
}

func (b *rowBuilder) add(name []byte, v row.Value) (err error) {
	b.names = row.AppendName(b.names, name)
	if v.Kind() == row.Missing || v.Kind().IsNested() {
		v, err = b.append(v, 0)
	}
	b.values = append(b.values, v)
	return err
}

// append adds a value to b.nested, and returns it.
func (b *rowBuilder) append(v row.Value, depth int) (row.Value, error) {
	kind := v.Kind()
	switch {
	case kind == row.Missing:
		return v, errRefused
	case !kind.IsNested():
		b.nested = row.Append(b.nested, v)
		return v, nil
	case depth >= row.MaxDepth:
		return v, errTooDeep
	case kind == row.Map && hasTextKeys(v):
		kind = row.Struct
	}
	var start int
	b.nested, start = row.Begin(b.nested, kind)
	var err error
	if kind == row.List {
		err = b.appendElements(v, depth+1)
	} else {
		err = b.appendEntries(v, kind, depth+1)
	}
	return row.End(b.nested, start), err
}

func (b *rowBuilder) appendElements(list row.Value, depth int) error {
	index := 0
	for element := range list.Elements() {
		if _, err := b.append(element, depth); err != nil {
			b.path = append(b.path, fmt.Sprintf("[%d]", index))
			return err
		}
		index++
	}
	return nil
}

func (b *rowBuilder) appendEntries(dict row.Value, kind row.Kind, depth int) error {
	for key, value := range dict.Entries() {
		if kind == row.Struct {
			b.nested = row.AppendName(b.nested, key.Bytes())
		} else if _, err := b.append(key, depth); err != nil {
			b.path = append(b.path[:0], " has a key that")
			return err
		}
		if _, err := b.append(value, depth); err != nil {
			b.path = append(b.path, "["+key.String()+"]")
			return err
		}
	}
	return nil
}
