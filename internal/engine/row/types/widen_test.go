package types

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

func structOf(t *testing.T, fields string) *model.Type {
	return &model.Type{Kind: kindStruct, Fields: mustParse(t, fields)}
}

func uintType(bits int32) *model.Type { return &model.Type{Kind: kindInt, Bits: bits, Unsigned: true} }

func timestampType(scale int32, utc bool) *model.Type {
	return &model.Type{Kind: kindTimestamp, Scale: scale, Utc: utc}
}

func TestWiden(t *testing.T) {
	date, text := &model.Type{Kind: kindDate}, &model.Type{Kind: kindText}
	for _, c := range []struct{ a, b, want *model.Type }{
		{&model.Type{}, text, text},
		{intType(32), intType(64), intType(64)},
		{uintType(32), intType(8), intType(64)},
		{uintType(64), intType(8), decimalType(20, 0)},
		{intType(16), floatType(32), floatType(32)},
		{intType(32), floatType(32), floatType(64)},
		{intType(64), floatType(64), nil},
		{intType(64), decimalType(3, 2), decimalType(19, 2)},
		{decimalType(4, 1), decimalType(2, 4), decimalType(4, 4)},
		{decimalType(70, 0), decimalType(0, 7), nil},
		{date, timestampType(3, false), timestampType(3, false)},
		{date, timestampType(3, true), nil},
		{timestampType(3, true), timestampType(9, true), timestampType(9, true)},
		{timestampType(6, true), timestampType(6, false), nil},
		{timestampType(unsettled, false), timestampType(6, true), timestampType(unsettled, false)},
		{text, intType(64), nil},
		{listOf(intType(8)), listOf(intType(32)), listOf(intType(32))},
		{listOf(text), listOf(date), nil},
		{structOf(t, "a=int32,b=text"), structOf(t, "a=int,b=text,c=date"), structOf(t, "a=int,b=text,c=date")},
	} {
		for _, pair := range [][2]*model.Type{{c.a, c.b}, {c.b, c.a}} {
			if got, ok := Widen(pair[0], pair[1]); !proto.Equal(got, c.want) || ok != (c.want != nil) {
				t.Errorf("%v and %v give %v, %v; want %v", pair[0], pair[1], got, ok, c.want)
			}
		}
	}
	if got, ok := Widen(nil, text); got != nil || !ok {
		t.Errorf("unknown and text give %v, %v", got, ok)
	}
}

// checkHolds converts a number to t, and wants the same value.
func checkHolds(t *testing.T, typ *model.Type, v row.Value) {
	t.Helper()
	got, err := convertOne(typ, v)
	if err != nil {
		t.Fatal(err)
	}
	if v.Kind() == row.Float && !v.IsLiteral() && got.Kind() == row.Float && got.Int64() == v.Int64() {
		return
	}
	before, _ := v.Number()
	if after, _ := got.Number(); after.Compare(before) != 0 {
		t.Fatalf("%s as %s is %s", v, String(typ), got)
	}
}

func TestAWidenedTypeHoldsTheNumbersOfBoth(t *testing.T) {
	g := rowtest.New(1)
	checked := 0
	for range 50_000 {
		a, b := g.Type(0), g.Type(0)
		if wide, ok := Widen(a, b); ok && wide.Kind >= kindInt && wide.Kind <= kindFloat {
			checkHolds(t, wide, g.NonNull(a))
			checkHolds(t, wide, g.NonNull(b))
			checked++
		}
	}
	if checked < 1000 {
		t.Errorf("only %d pairs were widened", checked)
	}
}
