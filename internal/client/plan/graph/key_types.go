package graph

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// An origin is the type that a column has in one place, such as a file.
type origin struct {
	column, place string
	// typ is nil in JSON, which declares none.
	typ *model.Type
}

func (o origin) String() string {
	if o.typ == nil {
		return fmt.Sprintf("%q is a JSON value in %s", o.column, o.place)
	}
	return fmt.Sprintf("%q is %s in %s", o.column, types.String(o.typ), o.place)
}

// checkKeyTypes refuses a key whose values could look the same and never be equal, such as a date and its text.
func checkKeyTypes(flag string, origins []origin) error {
	for i, a := range origins {
		for _, b := range origins[i+1:] {
			if !canBeEqual(a.typ, b.typ) {
				return fmt.Errorf("%s: %s and %s, so they are never equal: give them one type with --types", flag, a, b)
			}
		}
	}
	return nil
}

// canBeEqual is false for two types that have no value in common. nil stands for any value of JSON.
func canBeEqual(a, b *model.Type) bool {
	ka, kb := a.GetKind(), b.GetKind()
	bothIn := func(kinds ...model.Type_Kind) bool { return slices.Contains(kinds, ka) && slices.Contains(kinds, kb) }
	if a == nil || b == nil {
		notInJSON := []model.Type_Kind{model.Type_KIND_BYTES, model.Type_KIND_DATE, model.Type_KIND_TIME, model.Type_KIND_TIMESTAMP}
		return !slices.Contains(notInJSON, ka) && !slices.Contains(notInJSON, kb)
	}
	return ka == kb || ka == model.Type_KIND_UNSPECIFIED || kb == model.Type_KIND_UNSPECIFIED ||
		bothIn(model.Type_KIND_INT, model.Type_KIND_DECIMAL, model.Type_KIND_FLOAT) ||
		bothIn(model.Type_KIND_INT, model.Type_KIND_TEXT) ||
		bothIn(model.Type_KIND_MAP, model.Type_KIND_STRUCT)
}

// originsOf returns what is known of the types of a column that use has returned.
func (r Result) originsOf(c column) []origin {
	switch {
	case c.typ != nil:
		return []origin{{c.name, r.describe(), c.typ}}
	case r.input != nil:
		return r.input.originsOf(c.name)
	case r.members != nil:
		var origins []origin
		for _, member := range r.members {
			origins = append(origins, member.originsIn(c)...)
		}
		return origins
	case !r.step.RunsProgram && r.step.Lookup == nil && len(r.step.from) == 1 && !r.step.first.Lacks(c.name):
		from := r.step.first
		return from.originsOf(from.withCast(c))
	}
	return nil
}

// originsIn is originsOf for a column of a union that r is a member of.
func (r Result) originsIn(c column) []origin {
	if i := r.index(c.name); i >= 0 && r.complete {
		return r.originsOf(r.list[i])
	}
	if r.Lacks(c.name) {
		return nil
	}
	return r.originsOf(r.withCast(c))
}

// originsOf returns the first file with each kind of type.
func (in *Input) originsOf(name string) (origins []origin) {
	// inLaterRows is for JSON whose first row lacks the column. It counts only if no file is known to have it.
	var inLaterRows []origin
	for _, file := range in.Files {
		declared := file.Schema.GetColumns()
		places, err := row.Match([]string{name}, file.Schema.Names())
		if err != nil || places[0].Column < 0 {
			if inLaterRows == nil && len(declared) > 0 && declared[0].Type == nil {
				inLaterRows = []origin{{name, file.Path, nil}}
			}
			continue
		}
		whole := declared[places[0].Column].Type
		typ := row.FieldType(whole, places[0].Field)
		sameKind := func(o origin) bool { return (o.typ == nil) == (typ == nil) && o.typ.GetKind() == typ.GetKind() }
		if (typ != nil || whole == nil) && !slices.ContainsFunc(origins, sameKind) {
			origins = append(origins, origin{name, file.Path, typ})
		}
	}
	if origins == nil {
		return inLaterRows
	}
	return origins
}
