package row_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

func text(s string) row.Value { return row.TextValue([]byte(s)) }

func TestValuesComeBackFromTheirEncoding(t *testing.T) {
	values := []row.Value{
		{}, row.QuotedEmptyCell(), row.Cell(nil, false), row.Cell([]byte("1,5"), true), row.DecimalValue(7, -3),
		row.Literal(row.Float, []byte("1e400")), text(strings.Repeat("x", 127)), text(strings.Repeat("x", 128)), text(strings.Repeat("x", 1<<16)),
	}
	g := rowtest.New(1)
	for range 5000 {
		values = append(values, g.Value(g.Type(3)))
	}
	var encoded []byte
	for _, v := range values {
		encoded = row.Append(encoded, v)
	}
	for _, want := range values {
		var got row.Value
		got, encoded = row.Decode(encoded)
		if got != want {
			t.Fatalf("%s came back as %s", want, got)
		}
	}
	if len(encoded) > 0 {
		t.Errorf("%d bytes are left", len(encoded))
	}
}

// Shuffle files hold these bytes, so a change here needs a new model.SpecFormat.
func TestTheEncodingIsFixed(t *testing.T) {
	v := rowtest.Struct([]string{"a"}, rowtest.List(
		row.NullValue(), row.BoolValue(true), row.IntValue(-2), row.DecimalValue(3, 1), row.Float32Value(2), row.Cell([]byte("x"), true),
		row.BytesValue([]byte{9}), row.DateValue(1), row.TimeValue(2), row.TimestampValue(3, 4, true), row.Literal(row.Int, []byte("7")), rowtest.Map()))
	const want = "0d2d0000000161" + "0b26000000" + "01" + "0202" + "0303" + "040106" + "250000000000000040" + "560178" + "070109" + "0802" + "0904" +
		"3a0406" + "130137" + "0c00000000"
	got := fmt.Sprintf("%x", row.Append(nil, v))
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestNestedValuesYieldTheirParts(t *testing.T) {
	parts := []row.Value{text("k"), rowtest.List(row.IntValue(1)), row.IntValue(2), row.NullValue()}
	if got := slices.Collect(rowtest.List(parts...).Elements()); !slices.Equal(got, parts) {
		t.Errorf("the list has %v", got)
	}
	entries := func(v row.Value) (all []row.Value) {
		for key, value := range v.Entries() {
			all = append(all, key, value)
		}
		return all
	}
	if got := entries(rowtest.Map(parts...)); !slices.Equal(got, parts) {
		t.Errorf("the map has %v", got)
	}
	if got := entries(rowtest.Struct([]string{"k"}, parts[1])); !slices.Equal(got, parts[:2]) {
		t.Errorf("the struct has %v", got)
	}
}

func TestRowsComeBackFromACodecInAnyOrder(t *testing.T) {
	for seed := range uint64(100) {
		g := rowtest.New(seed)
		var usual []*model.Schema
		rows := []row.Row{{Columns: row.NewColumns()}}
		for range 4 {
			schema := g.Schema(2)
			if g.IntN(2) == 0 {
				usual = append(usual, schema)
			}
			rows = append(rows, g.Rows(schema, 5)...)
		}
		writer, reader := row.NewCodec(usual), row.NewCodec(usual)
		encoded := make([][]byte, len(rows))
		for _, i := range g.Perm(len(rows)) {
			encoded[i] = writer.Append(nil, rows[i])
		}
		for _, i := range g.Perm(len(rows)) {
			got := reader.Decode(encoded[i])
			if !slices.Equal(got.Columns.Names, rows[i].Columns.Names) || !slices.Equal(got.Values, rows[i].Values) {
				t.Fatalf("seed %d: %s came back as %s", seed, rows[i], got)
			}
		}
	}
}

func TestACodecStoresNoUsualNamesAndAllocatesNothing(t *testing.T) {
	codec := row.NewCodec([]*model.Schema{model.SchemaOf("usual")})
	for name, isStored := range map[string]bool{"usual": false, "other": true} {
		r := row.Row{Columns: row.NewColumns(name), Values: []row.Value{text("x")}}
		var encoded []byte
		allocations := testing.AllocsPerRun(10, func() {
			encoded = codec.Append(encoded[:0], r)
			codec.Decode(encoded)
		})
		if allocations > 0 || strings.Contains(string(encoded), name) != isStored {
			t.Errorf("%s is stored as %q, with %v allocations", r, encoded, allocations)
		}
	}
}
