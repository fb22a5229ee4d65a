package types

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Widen returns the narrowest type that holds every value of a and of b exactly. nil is unknown, and stays so.
//
// False does not mean that two columns conflict, only that their types cannot tell: an int and a float may share a
// column if the integers are small. A Learner, which sees the values, decides that. One thing is left to the writer:
// nanoseconds hold only the years from 1677 to 2262.
func Widen(a, b *model.Type) (*model.Type, bool) {
	if a == nil || b == nil {
		return nil, true
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	var wide *model.Type
	switch {
	case a.Kind == kindNull:
		wide = b
	case a.Kind >= kindInt && b.Kind <= kindFloat:
		wide = widenNumbers(a, b)
	case a.Kind == kindDate && b.Kind == kindTimestamp && !b.Utc:
		wide = b
	case a.Kind != b.Kind:
	case a.Kind == kindTime || a.Kind == kindTimestamp:
		wide = widenTimes(a, b)
	case a.Kind >= kindList:
		wide = widenNested(a, b)
	default:
		wide = a
	}
	return wide, wide != nil
}

// widenNumbers needs a.Kind <= b.Kind.
func widenNumbers(a, b *model.Type) *model.Type {
	switch {
	case a.Kind == kindFloat:
		return floatType(max(a.Bits, b.Bits))
	case b.Kind == kindFloat && wholeDigitsOf(a)+a.Scale > sureDigits(64):
		return nil
	case b.Kind == kindFloat && wholeDigitsOf(a)+a.Scale > sureDigits(32):
		return floatType(64)
	case b.Kind == kindFloat:
		return b
	case b.Kind == kindInt && a.Unsigned == b.Unsigned:
		return &model.Type{Kind: kindInt, Bits: max(a.Bits, b.Bits), Unsigned: a.Unsigned}
	case b.Kind == kindInt && max(signedBits(a), signedBits(b)) <= 64:
		return intType(max(signedBits(a), signedBits(b)))
	}
	return decimalType(max(wholeDigitsOf(a), wholeDigitsOf(b)), max(a.Scale, b.Scale))
}

// signedBits is the size of the narrowest signed integer that holds t.
func signedBits(t *model.Type) int32 {
	if t.Unsigned {
		return 2 * t.Bits
	}
	return t.Bits
}

// wholeDigitsOf is how many digits an integer or a decimal may have before the point.
func wholeDigitsOf(t *model.Type) int32 {
	switch {
	case t.Kind == kindDecimal:
		return t.Precision - t.Scale
	case t.Bits == 8:
		return 3
	case t.Bits == 16:
		return 5
	case t.Bits == 32:
		return 10
	case t.Unsigned:
		return 20
	}
	return 19
}

func widenTimes(a, b *model.Type) *model.Type {
	switch {
	case a.Scale == unsettled:
		return a
	case b.Scale == unsettled:
		return b
	case a.Kind == kindTimestamp && a.Utc != b.Utc:
		return nil
	case a.Scale < b.Scale:
		return b
	}
	return a
}

// widenNested pairs the fields of structs by name, and those of lists and maps by position.
func widenNested(a, b *model.Type) *model.Type {
	wide := &model.Type{Kind: a.Kind, Fields: slices.Clone(a.Fields)}
	byName := make(map[string]int, len(a.Fields))
	for i, field := range a.Fields {
		byName[field.Name] = i
	}
	for i, field := range b.Fields {
		if a.Kind == kindStruct {
			var shared bool
			i, shared = byName[field.Name]
			if !shared {
				wide.Fields = append(wide.Fields, field)
				continue
			}
		}
		t, ok := Widen(a.Fields[i].Type, field.Type)
		if !ok {
			return nil
		}
		wide.Fields[i] = &model.Column{Name: a.Fields[i].Name, Type: t}
	}
	return wide
}
