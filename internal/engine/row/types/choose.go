package types

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Schema returns the columns of all the rows so far. With Describing.Types each has a type that is Settled, and otherwise none.
func (l *Learner) Schema() (*model.Schema, error) {
	if len(l.root.children) == 0 {
		// Few programs can read a table that has no columns.
		for _, column := range l.former.GetColumns() {
			l.child(&l.root, member, column.Name)
		}
	}
	if err := l.checkWidth(); err != nil {
		return nil, err
	}
	if err := l.mergeSpellings(); err != nil {
		return nil, err
	}
	if !l.learnsTypes {
		return model.SchemaOf(l.root.memberNames()...), nil
	}
	for _, column := range l.fieldTypes {
		if f := l.root.descendant(column.Name); f != nil {
			l.declare(f, column.Type, false)
		}
	}
	columns, err := l.root.columns(member)
	if err != nil {
		return nil, err
	}
	return &model.Schema{Columns: columns}, nil
}

func (f *field) memberNames() []string {
	var names []string
	for _, child := range f.children {
		if child.role == member {
			names = append(names, child.name)
		}
	}
	return names
}

// descendant returns the field that a Converter finds at a path, or nil.
func (f *field) descendant(path string) *field {
	if path == "" {
		return f
	}
	if f.family == lists {
		return f.find(listElement, "").descendant(path)
	}
	names := f.memberNames()
	place := locate(path, names)
	if place.Column < 0 {
		return nil
	}
	return f.members[names[place.Column]].descendant(place.Field)
}

// columns returns the children that have one of some roles, with their types.
func (f *field) columns(roles ...role) ([]*model.Column, error) {
	var columns []*model.Column
	for _, child := range f.children {
		if !slices.Contains(roles, child.role) {
			continue
		}
		t, err := child.chooseType()
		if err != nil {
			return nil, err
		}
		columns = append(columns, &model.Column{Name: child.name, Type: t})
	}
	return columns, nil
}

func (f *field) chooseType() (*model.Type, error) {
	if f.family == noFamily && len(f.declared) == 0 && Settled(f.former) {
		return f.former, nil
	}
	candidates := f.candidates()
	chosen := slices.IndexFunc(candidates, f.fits)
	if chosen < 0 {
		return nil, f.whyNoTypeFits()
	}
	t := candidates[chosen]
	var roles []role
	switch t.Kind {
	case kindList:
		roles = []role{listElement}
	case kindMap:
		roles = []role{mapKey, mapValue}
	case kindStruct:
		roles = []role{member}
	default:
		return t, nil
	}
	fields, err := f.columns(roles...)
	return &model.Type{Kind: t.Kind, Fields: fields}, err
}

// candidates lists the types that f might have, the best first. Some may be nil.
func (f *field) candidates() []*model.Type {
	var declared *model.Type
	for i, t := range f.declared {
		if i == 0 {
			declared = t
		}
		declared, _ = Widen(declared, t)
	}
	candidates := []*model.Type{f.known, declared}
	if Settled(f.former) && f.family != noFamily {
		candidates = append(candidates, f.former)
	}
	if declared.GetKind() == kindDecimal {
		candidates = append(candidates, decimalType(max(wholeDigitsOf(declared), f.levels[wholeDigits]), max(declared.Scale, f.levels[neededScale])))
	}
	if f.family == noFamily {
		candidates = append(candidates, f.declared...)
	}
	for _, own := range f.typesOfValues() {
		if f.fits(own) {
			wide, _ := Widen(declared, own)
			return append(candidates, wide, own)
		}
	}
	return candidates
}

var kindOfFamily = [...]model.Type_Kind{
	bools: kindBool, texts: kindText, binaries: kindBytes, times: kindTime, localTimes: kindTimestamp, instants: kindTimestamp,
	lists: kindList, maps: kindMap, structs: kindStruct,
}

// typesOfValues is like candidates, for a field that nothing declares.
func (f *field) typesOfValues() []*model.Type {
	own := &model.Type{Kind: kindOfFamily[f.family]}
	switch {
	case f.family == numbers:
		decimals := []*model.Type{
			decimalType(f.levels[wholeDigits], f.levels[writtenScale]),
			decimalType(f.levels[wholeDigits], f.levels[neededScale]),
		}
		if f.has(floatBits) {
			return append([]*model.Type{floatType(f.levels[floatBits]), floatType(64)}, decimals...)
		}
		return append([]*model.Type{intType(64)}, decimals...)
	case f.family == noFamily && f.has(hasEmptyCell):
		own.Kind = kindText
	case f.family == localTimes && !f.has(hasTimestamp):
		own.Kind = kindDate
	case own.Kind == kindTime || own.Kind == kindTimestamp:
		own.Scale = max(f.levels[neededScale], microseconds)
		own.Utc = f.family == instants
	}
	return []*model.Type{own}
}

// fits reports whether t holds every value of f, leaving aside the parts of nested ones.
func (f *field) fits(t *model.Type) bool {
	if t == nil || f.family == noFamily {
		return t != nil
	}
	switch t.Kind {
	case kindInt:
		return f.family == numbers && !f.has(hasDecimal) && !f.has(floatBits) && intHolds(t, int(f.levels[intBits]), f.has(isNegative))
	case kindDecimal:
		return f.family == numbers && !f.has(exceedsDecimal) && f.levels[wholeDigits] <= wholeDigitsOf(t) && f.levels[neededScale] <= t.Scale
	case kindFloat:
		return f.family == numbers && !f.has(exceedsFloat64) && (t.Bits == 64 || !f.has(exceedsFloat32))
	case kindDate:
		return f.family == localTimes && !f.has(hasTimestamp)
	case kindTime:
		return f.family == times && f.levels[neededScale] <= t.Scale
	case kindTimestamp:
		sameZone := t.Utc && f.family == instants || !t.Utc && f.family == localTimes
		return sameZone && f.levels[neededScale] <= t.Scale && (t.Scale < nanoseconds || !f.has(exceedsNanoseconds))
	}
	return t.Kind == kindOfFamily[f.family]
}
