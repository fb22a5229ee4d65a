package types

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Learner finds the columns of a table, and the types that hold all their values. It is for one goroutine.
//
// Each task learns from its own rows, and one Learner merges their summaries. For the result not to depend on how the rows
// were divided, a Learner chooses no type until the end (choose.go). Until then it keeps only what can be merged exactly:
// names and declared types in order of appearance, and the highest value of some measures (measure.go).
type Learner struct {
	learnsTypes bool
	// root is a struct whose fields are the columns.
	root   field
	leaves int
	former *model.Schema
	// fieldTypes has all the row.Columns.FieldTypes.
	fieldTypes []*model.Column
	bindings   row.PerColumns[*learntColumns]
	bind       func(*row.Columns) *learntColumns
	// findPlace and place are for the row that is being added. place is empty until it is needed.
	findPlace func() string
	place     string
}

// learntColumns has the field of each of a row's columns.
type learntColumns struct {
	fields []*field
	err    error
}

// A field is what has been learnt of a column, or of a part of one.
type field struct {
	name   string
	parent *field
	role   role
	depth  int

	// known is the type in Describing.Known, and declared has those of files. They are without their fields, which have
	// their own. Such types are only preferences: the values decide.
	known    *model.Type
	declared []*model.Type
	// former is the type in Describing.Former, with its fields. Unlike known, it makes no field appear.
	former *model.Type

	family family
	// first is the value that set family.
	first  witness
	levels [measures]int32
	// witnesses has, for some measures, the first value that reached its level.
	witnesses [witnessedMeasures]witness

	// children is in order of appearance.
	children []*field
	members  map[string]*field
}

// A role says what part of its parent a field is.
type role uint8

const (
	member role = iota // of a struct, or a column of the table
	listElement
	mapKey
	mapValue
)

var roleNames = [...]string{listElement: "element", mapKey: "key", mapValue: "value"}

// A witness is a value and its place, as a message shows them.
type witness struct{ value, place string }

// NewLearner returns a Learner that has seen no row.
func NewLearner(d *model.Describing) *Learner {
	l := &Learner{learnsTypes: d.GetTypes()}
	l.bind = l.learnColumns
	l.former = d.GetFormer()
	l.root.former = &model.Type{Kind: kindStruct, Fields: l.former.GetColumns()}
	for _, column := range d.GetKnown().GetColumns() {
		l.declare(l.child(&l.root, member, column.Name), column.Type, true)
	}
	noteNamesakes(l.root.children)
	return l
}

// Add learns from a row. It calls place, which says where the row is, only if the row shows something new.
// After an error the Learner is of no use.
func (l *Learner) Add(r row.Row, place func() string) error {
	columns := l.bindings.Get(r.Columns, l.bind)
	if columns.err != nil || !l.learnsTypes {
		return columns.err
	}
	l.findPlace, l.place = place, ""
	for i, f := range columns.fields {
		if err := l.learn(f, r.Values[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *Learner) learnColumns(columns *row.Columns) *learntColumns {
	fields := make([]*field, len(columns.Names))
	for i, name := range columns.Names {
		fields[i] = l.child(&l.root, member, name)
		l.declare(fields[i], columns.Type(i), false)
	}
	noteNamesakes(fields)
	for _, column := range columns.FieldTypes {
		l.addFieldType(column)
	}
	return &learntColumns{fields, l.checkWidth()}
}

func (l *Learner) addFieldType(column *model.Column) {
	if !slices.ContainsFunc(l.fieldTypes, func(c *model.Column) bool { return c.Name == column.Name }) {
		l.fieldTypes = append(l.fieldTypes, column)
	}
}

// child returns a part of f, which it adds if need be. Only a member has a name of its own.
func (l *Learner) child(f *field, role role, name string) *field {
	if found := f.find(role, name); found != nil {
		return found
	}
	child := &field{name: roleNames[role], parent: f, role: role, depth: f.depth + 1}
	if role == member {
		child.name = name
		if f.members == nil {
			f.members = map[string]*field{}
		}
		f.members[name] = child
	}
	child.former = f.formerOf(role, name)
	if f == &l.root || len(f.children) > 0 { // A first child takes the place of its parent as a leaf.
		l.leaves++
	}
	f.children = append(f.children, child)
	return child
}

// formerOf returns the type that a part of f has had, or nil.
func (f *field) formerOf(role role, name string) *model.Type {
	for i, part := range f.former.GetFields() {
		if roleOf(f.former.Kind, i) == role && (role != member || part.Name == name) {
			return part.Type
		}
	}
	return nil
}

func (f *field) find(role role, name string) *field {
	if role == member {
		return f.members[name]
	}
	for _, child := range f.children {
		if child.role == role {
			return child
		}
	}
	return nil
}

// declare notes that f is said to have type t, which may be nil.
func (l *Learner) declare(f *field, t *model.Type, known bool) {
	if t == nil || t.Kind == kindNull || !l.learnsTypes {
		return
	}
	own := &model.Type{Kind: t.Kind, Bits: t.Bits, Unsigned: t.Unsigned, Precision: t.Precision, Scale: t.Scale, Utc: t.Utc}
	if !Settled(own) {
		own.Scale = microseconds
	}
	if known {
		f.known = own
	}
	f.addDeclared(own)
	for i, part := range t.Fields {
		l.declare(l.child(f, roleOf(t.Kind, i), part.Name), part.Type, known)
	}
}

// roleOf returns the role of one of a type's Fields.
func roleOf(kind model.Type_Kind, index int) role {
	switch kind {
	case kindList:
		return listElement
	case kindMap:
		return mapKey + role(index)
	}
	return member
}

func (f *field) addDeclared(t *model.Type) {
	same := func(u *model.Type) bool {
		return t.Kind == u.Kind && t.Bits == u.Bits && t.Unsigned == u.Unsigned && t.Precision == u.Precision && t.Scale == u.Scale && t.Utc == u.Utc
	}
	if !slices.ContainsFunc(f.declared, same) {
		f.declared = append(f.declared, t)
	}
}

func (l *Learner) learn(f *field, v row.Value) error {
	if v.IsBlank() {
		if v.IsCell() {
			f.levels[hasEmptyCell] = 1
		}
		return nil
	}
	family := familyOf(v)
	if family == structs && cmp.Or(f.known, f.former).GetKind() == kindMap {
		family = maps // JSON has no other way to write a map.
	}
	if family != f.family {
		if err := f.setFamily(family, l.witness(v)); err != nil {
			return err
		}
	}
	if v.Kind().IsNested() {
		return l.learnNested(f, v)
	}
	l.measure(f, v)
	return nil
}

func (f *field) setFamily(family family, first witness) error {
	switch f.family {
	case noFamily:
		f.family, f.first = family, first
	case family:
	default:
		return f.conflict(familyNames[f.family], f.first, familyNames[family], first)
	}
	return nil
}

func (l *Learner) witness(v row.Value) witness {
	if l.place == "" {
		l.place = l.findPlace()
	}
	return witness{v.String(), l.place}
}

func (l *Learner) learnNested(f *field, v row.Value) error {
	if f.depth > row.MaxDepth {
		return fmt.Errorf("column %q nests more than %d deep at %s", f.lineage()[0].name, row.MaxDepth, l.witness(v).place)
	}
	switch f.family {
	case lists:
		return l.learnList(f, v)
	case maps:
		return l.learnMap(f, v)
	}
	return l.learnStruct(f, v)
}

func (l *Learner) learnList(f *field, v row.Value) error {
	elements := l.child(f, listElement, "")
	for element := range v.Elements() {
		if err := l.learn(elements, element); err != nil {
			return err
		}
	}
	return nil
}

func (l *Learner) learnMap(f *field, v row.Value) error {
	keys, values := l.child(f, mapKey, ""), l.child(f, mapValue, "")
	for key, value := range v.Entries() {
		if err := l.learn(keys, key); err != nil {
			return err
		}
		if err := l.learn(values, value); err != nil {
			return err
		}
	}
	return nil
}

func (l *Learner) learnStruct(f *field, v row.Value) error {
	index := 0
	for key, value := range v.Entries() {
		var child *field
		// Most structs have their fields in the same order, which saves a lookup.
		if index < len(f.children) && f.children[index].name == string(key.Bytes()) && f.children[index].role == member {
			child = f.children[index]
		} else {
			child = f.members[string(key.Bytes())]
		}
		if child == nil {
			child = l.child(f, member, string(key.Bytes()))
			if err := l.checkWidth(); err != nil {
				return err
			}
		}
		if err := l.learn(child, value); err != nil {
			return err
		}
		index++
	}
	return nil
}
