// Package types gives columns their types. Parse reads --types, and a Converter applies it to rows. Widen finds the type
// that holds two others, and a Learner the types that hold all the values of a table.
//
// What a type cannot hold exactly is an error, except that a fraction which is declared a float becomes the nearest one.
// Every Go job links this package, so it stays small.
package types

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// MaxPrecision is how many digits a decimal type may have. It is what 256 bits hold, and the most that Arrow reads.
const MaxPrecision = 76

const (
	kindNull      = model.Type_KIND_UNSPECIFIED
	kindBool      = model.Type_KIND_BOOL
	kindInt       = model.Type_KIND_INT
	kindDecimal   = model.Type_KIND_DECIMAL
	kindFloat     = model.Type_KIND_FLOAT
	kindText      = model.Type_KIND_TEXT
	kindBytes     = model.Type_KIND_BYTES
	kindDate      = model.Type_KIND_DATE
	kindTime      = model.Type_KIND_TIME
	kindTimestamp = model.Type_KIND_TIMESTAMP
	kindList      = model.Type_KIND_LIST
	kindMap       = model.Type_KIND_MAP
	kindStruct    = model.Type_KIND_STRUCT
)

// The scales of times and timestamps.
const (
	// unsettled is that of a type from Parse.
	unsettled    = 0
	microseconds = 6
	nanoseconds  = 9
)

func intType(bits int32) *model.Type   { return &model.Type{Kind: kindInt, Bits: bits} }
func floatType(bits int32) *model.Type { return &model.Type{Kind: kindFloat, Bits: bits} }

// decimalType has room for so many digits before and after the point. It is nil if they are too many.
func decimalType(whole, scale int32) *model.Type {
	if whole+scale > MaxPrecision {
		return nil
	}
	return &model.Type{Kind: kindDecimal, Precision: max(whole+scale, 1), Scale: scale}
}

func listOf(element *model.Type) *model.Type {
	return &model.Type{Kind: kindList, Fields: []*model.Column{{Name: "element", Type: element}}}
}

// Settled reports whether t says all that a writer must know. A time or timestamp from Parse does not: only its values
// show whether it has a zone, and whether it needs nanoseconds. A Learner settles it.
func Settled(t *model.Type) bool {
	switch {
	case t == nil:
		return false
	case t.Kind == kindTime || t.Kind == kindTimestamp:
		return t.Scale != unsettled
	}
	return !slices.ContainsFunc(t.Fields, func(field *model.Column) bool { return !Settled(field.Type) })
}

var plainNames = map[model.Type_Kind]string{
	kindNull: "null", kindBool: "bool", kindText: "text", kindBytes: "bytes", kindDate: "date", kindTime: "time", kindTimestamp: "timestamp",
}

// String spells t as --types does. It spells the types that only files have in the same manner.
func String(t *model.Type) string {
	if t == nil {
		return "unknown"
	}
	switch t.Kind {
	case kindInt, kindFloat:
		return numberName(t)
	case kindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case kindList:
		return "list<" + String(t.Fields[0].Type) + ">"
	case kindMap:
		return "map<" + String(t.Fields[0].Type) + "," + String(t.Fields[1].Type) + ">"
	case kindStruct:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = field.Name + ":" + String(field.Type)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return plainNames[t.Kind]
}

func numberName(t *model.Type) string {
	name := "int"
	switch {
	case t.Kind == kindFloat:
		name = "float"
	case t.Unsigned:
		return fmt.Sprint("uint", t.Bits)
	}
	if t.Bits == 64 {
		return name
	}
	return fmt.Sprint(name, t.Bits)
}
