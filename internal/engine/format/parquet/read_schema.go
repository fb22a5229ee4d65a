package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A schemaElement is a node of the schema as the file has it.
type schemaElement struct {
	name       string
	physical   pq.Type // -1 for a group
	length     int32
	repetition pq.FieldRepetitionType
	annotation annotation
	childCount int32
	children   []*schemaElement
	parent     *schemaElement
}

// A schemaField is a leaf, a struct, a list or a map, without the groups that Parquet puts between them.
type schemaField struct {
	typ     *model.Type
	element *schemaElement
	// definition is the least definition level at which it is not null. At the next, a list or a map is not empty.
	definition uint32
	// repetition counts the lists and maps that hold it.
	repetition uint32
	// fields go with typ.Fields. A leaf has none.
	fields []*schemaField
	// leaf is the index of a leaf's chunk in each row group, and otherwise -1.
	leaf   int
	layout valueLayout
	// storedBytes is the size of all a leaf's chunks.
	storedBytes int64
}

// size is the stored size of all the field's leaves.
func (f *schemaField) size() int64 {
	size := f.storedBytes
	for _, field := range f.fields {
		size += field.size()
	}
	return size
}

// path names a field in messages.
func (f *schemaField) path() string {
	path := f.element.name
	for e := f.element.parent; e != nil && e.parent != nil; e = e.parent {
		path = e.name + "." + path
	}
	return path
}

func (f *schemaField) named(err error) error { return fmt.Errorf("column %.200q: %w", f.path(), err) }

func (f *schemaField) names() []string { return (&model.Schema{Columns: f.typ.Fields}).Names() }

func (f *schemaField) add(name string, child *schemaField) {
	f.fields = append(f.fields, child)
	f.typ.Fields = append(f.typ.Fields, &model.Column{Name: name, Type: child.typ})
}

var errTooDeep = refusef("a column is nested more than %d deep, which is the limit", row.MaxDepth)

// parseSchema builds the tree whose nodes the footer lists depth first.
func parseSchema(t *thriftReader) (root *schemaField, leaves []*schemaField, err error) {
	var top, open *schemaElement
	for i := range t.elements() {
		e := parseElement(t)
		switch {
		case i == maxSchemaElements:
			return nil, nil, refusef("its schema has more than %d nodes, which is the limit", maxSchemaElements)
		case i == 0:
			top = e
		case open == nil:
			return nil, nil, errors.New("the schema has a column outside its root")
		default:
			e.parent = open
			open.children = append(open.children, e)
		}
		open = e
		for open != nil && len(open.children) >= int(open.childCount) {
			open = open.parent
		}
	}
	if top == nil || open != nil {
		return nil, nil, errors.New("the schema is incomplete")
	}
	var b fieldBuilder
	root = b.structOf(top, nesting{depth: -1})
	return root, b.leaves, b.err
}

func parseElement(t *thriftReader) *schemaElement {
	e := &schemaElement{physical: -1}
	converted := deprecated.ConvertedType(-1)
	var scale, precision int32
	for id := range t.fields() {
		switch id {
		case 1:
			e.physical = pq.Type(t.int32())
		case 2:
			e.length = t.int32()
		case 3:
			e.repetition = pq.FieldRepetitionType(t.int32())
		case 4:
			e.name = string(t.bytes())
		case 5:
			e.childCount = t.int32()
		case 6:
			converted = deprecated.ConvertedType(t.int32())
		case 7:
			scale = t.int32()
		case 8:
			precision = t.int32()
		case 10:
			e.annotation = parseLogicalType(t)
		}
	}
	if e.annotation.logical == logicalNone {
		e.annotation = convertedAnnotation(converted, precision, scale)
	}
	return e
}

// nesting says how far down the schema a field is.
type nesting struct {
	definition, repetition uint32
	depth                  int
}

func (n nesting) inList() nesting { return nesting{n.definition + 1, n.repetition + 1, n.depth + 1} }

func (n nesting) newField(e *schemaElement, kind model.Type_Kind) *schemaField {
	return &schemaField{typ: &model.Type{Kind: kind}, element: e, definition: n.definition, repetition: n.repetition, leaf: -1}
}

// A fieldBuilder turns elements into fields. After an error it goes no deeper.
type fieldBuilder struct {
	leaves []*schemaField
	err    error
}

// fieldOf returns an element with its repetition. One that repeats outside a list or a map is a list itself.
func (b *fieldBuilder) fieldOf(e *schemaElement, at nesting) *schemaField {
	switch e.repetition {
	case pq.Repeated:
		list := at.newField(e, model.Type_KIND_LIST)
		list.add("element", b.valueOf(e, at.inList()))
		return list
	case pq.Optional:
		at.definition++
	}
	return b.valueOf(e, at)
}

// valueOf returns one occurrence of an element.
func (b *fieldBuilder) valueOf(e *schemaElement, at nesting) *schemaField {
	if at.depth > row.MaxDepth {
		b.err = errTooDeep
	}
	switch {
	case b.err != nil:
		return at.newField(e, model.Type_KIND_UNSPECIFIED)
	case len(e.children) == 0 && e.physical >= 0:
		return b.leafOf(e, at)
	case len(e.children) != 1 || e.children[0].repetition != pq.Repeated:
		return b.structOf(e, at)
	}
	repeated := e.children[0]
	switch logical := e.annotation.logical; {
	case logical == logicalMap && len(repeated.children) == 2:
		m := at.newField(e, model.Type_KIND_MAP)
		m.add("key", b.fieldOf(repeated.children[0], at.inList()))
		m.add("value", b.fieldOf(repeated.children[1], at.inList()))
		return m
	case logical == logicalList, logical == logicalMap: // A map without values is a list of its keys.
		list := at.newField(e, model.Type_KIND_LIST)
		if isListElement(repeated) {
			list.add("element", b.valueOf(repeated, at.inList()))
		} else {
			list.add("element", b.fieldOf(repeated.children[0], at.inList()))
		}
		return list
	}
	return b.structOf(e, at)
}

// isListElement reports whether a list's repeated node is its element, as old writers had it, and not a group around that.
func isListElement(e *schemaElement) bool {
	return len(e.children) != 1 || e.children[0].repetition == pq.Repeated || e.name == "array" || e.name == e.parent.name+"_tuple"
}

func (b *fieldBuilder) structOf(e *schemaElement, at nesting) *schemaField {
	s := at.newField(e, model.Type_KIND_STRUCT)
	at.depth++
	seen := make(map[string]bool, len(e.children))
	for _, child := range e.children {
		f := b.fieldOf(child, at)
		if seen[child.name] && b.err == nil {
			b.err = refusef("two columns are named %.200q", f.path())
		}
		seen[child.name] = true
		s.add(child.name, f)
	}
	return s
}

func (b *fieldBuilder) leafOf(e *schemaElement, at nesting) *schemaField {
	f := at.newField(e, model.Type_KIND_UNSPECIFIED)
	f.leaf = len(b.leaves)
	b.leaves = append(b.leaves, f)
	var err error
	if f.layout, err = layoutOf(e); err != nil {
		b.err = f.named(err)
	}
	f.typ = f.layout.typ
	if len(b.leaves) > row.MaxColumns {
		b.err = refusef("it has more than %d columns, which is the limit", row.MaxColumns)
	}
	return f
}
