// Package rowtest makes random types, values and rows for property tests. Start with New.
package rowtest

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Generator favours what breaks parsers and encoders: separators, quotes, empty things and the ends of ranges.
// What it returns borrows nothing.
type Generator struct{ *rand.Rand }

// New returns a Generator that gives the same for the same seed.
func New(seed uint64) Generator { return Generator{rand.New(rand.NewPCG(seed, 0))} }

// OneOf picks one of some choices.
func OneOf[T any](g Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// Text returns UTF-8, which may be empty.
func (g Generator) Text() string {
	var text strings.Builder
	for range OneOf(g, 0, 1, 1, 2, 3, 5, 8, 60) {
		text.WriteString(OneOf(g, "a", "Z", "word", "7", "-1.5", "null", " ", ",", ";", "\t", "\n", "\r", "\r\n", `"`, `""`, `\`, `\n`, `\x41`,
			"{", "]", "=", "\x00", "\x7f", "é", "한", "😀"))
	}
	return text.String()
}

// Schema returns from 1 to 6 columns, whose types nest at most depth deep.
func (g Generator) Schema(depth int) *model.Schema {
	schema := &model.Schema{}
	for i := range 1 + g.IntN(6) {
		name := fmt.Sprint(OneOf(g, "c", "Name ", "é", `a,"b`), i)
		schema.Columns = append(schema.Columns, &model.Column{Name: name, Type: g.Type(depth)})
	}
	return schema
}

// Type returns any type but that of null, nested at most depth deep.
func (g Generator) Type(depth int) *model.Type {
	last := model.Type_KIND_STRUCT
	if depth == 0 {
		last = model.Type_KIND_TIMESTAMP
	}
	t := &model.Type{Kind: 1 + model.Type_Kind(g.IntN(int(last)))}
	switch t.Kind {
	case model.Type_KIND_INT:
		t.Bits, t.Unsigned = OneOf[int32](g, 8, 16, 32, 64, 64), g.IntN(4) == 0
	case model.Type_KIND_DECIMAL:
		t.Precision = OneOf[int32](g, 1, 5, 9, 10, 18, 19, 38)
		t.Scale = g.Int32N(t.Precision + 1)
	case model.Type_KIND_FLOAT:
		t.Bits = OneOf[int32](g, 32, 64)
	case model.Type_KIND_TIME:
		t.Scale = OneOf[int32](g, 3, 6, 9)
	case model.Type_KIND_TIMESTAMP:
		t.Scale, t.Utc = OneOf[int32](g, 3, 6, 9), g.IntN(2) == 0
	case model.Type_KIND_LIST:
		t.Fields = []*model.Column{{Name: "element", Type: g.Type(depth - 1)}}
	case model.Type_KIND_MAP:
		key := OneOf(g, &model.Type{Kind: model.Type_KIND_TEXT}, &model.Type{Kind: model.Type_KIND_INT, Bits: 32})
		t.Fields = []*model.Column{{Name: "key", Type: key}, {Name: "value", Type: g.Type(depth - 1)}}
	case model.Type_KIND_STRUCT:
		t.Fields = g.Schema(depth - 1).Columns
	}
	return t
}

// Rows returns count rows of a schema. They share their Columns, which declare the types.
func (g Generator) Rows(schema *model.Schema, count int) []row.Row {
	columns := row.ColumnsOf(schema)
	rows := make([]row.Row, count)
	for i := range rows {
		rows[i].Columns = columns
		for _, t := range columns.Types {
			rows[i].Values = append(rows[i].Values, g.Value(t))
		}
	}
	return rows
}

// Value returns a value of type t, or now and then null.
func (g Generator) Value(t *model.Type) row.Value {
	if g.IntN(8) == 0 {
		return row.NullValue()
	}
	return g.NonNull(t)
}

// NonNull returns a value of type t.
func (g Generator) NonNull(t *model.Type) row.Value {
	switch t.Kind {
	case model.Type_KIND_BOOL:
		return row.BoolValue(g.IntN(2) == 0)
	case model.Type_KIND_INT:
		return g.integer(t)
	case model.Type_KIND_DECIMAL:
		return g.decimal(t)
	case model.Type_KIND_FLOAT:
		return g.float(t)
	case model.Type_KIND_TEXT:
		return row.TextValue([]byte(g.Text()))
	case model.Type_KIND_BYTES:
		return row.BytesValue([]byte(g.Text() + OneOf(g, "", "\xff", "\xed\xa0")))
	case model.Type_KIND_DATE:
		const firstDay, lastDay = -719162, 2932896 // of the years 1 and 9999
		return row.DateValue(OneOf(g, firstDay, -1, 0, lastDay, g.Int64N(40_000)-10_000))
	case model.Type_KIND_TIME:
		return row.TimeValue(g.Int64N(24*60*60)*1e9 + int64(g.nanoseconds(t)))
	case model.Type_KIND_TIMESTAMP:
		return row.TimestampValue(OneOf(g, -1, 0, g.Int64N(8e9)-4e9), g.nanoseconds(t), t.Utc)
	}
	return g.nested(t)
}

func (g Generator) nanoseconds(t *model.Type) int {
	unit := int(math.Pow10(9 - int(t.Scale)))
	return OneOf(g, 0, g.IntN(1e9), 1e9-1) / unit * unit
}

func (g Generator) integer(t *model.Type) row.Value {
	n := OneOf(g, 0, math.MaxInt64, math.MinInt64, -1, int64(g.Uint64()), int64(g.Uint64())>>g.IntN(64))
	if !t.Unsigned {
		return row.IntValue(n >> (64 - t.Bits))
	}
	unsigned := uint64(n) >> (64 - t.Bits)
	if unsigned > math.MaxInt64 {
		return row.Literal(row.Int, fmt.Append(nil, unsigned))
	}
	return row.IntValue(int64(unsigned))
}

func (g Generator) decimal(t *model.Type) row.Value {
	unscaled, ten := new(big.Int), big.NewInt(10)
	for range OneOf(g, t.Precision, g.Int32N(t.Precision+1)) {
		unscaled.Mul(unscaled, ten).Add(unscaled, big.NewInt(OneOf(g, 0, 9, g.Int64N(10))))
	}
	if g.IntN(2) == 0 {
		unscaled.Neg(unscaled)
	}
	if unscaled.IsInt64() {
		return row.DecimalValue(unscaled.Int64(), int(t.Scale))
	}
	value := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(ten, big.NewInt(int64(t.Scale)), nil))
	return row.Literal(row.Decimal, []byte(value.FloatString(int(t.Scale))))
}

func (g Generator) float(t *model.Type) row.Value {
	f := OneOf(g, 0, math.Copysign(0, -1), 0.1, 3, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat64, math.SmallestNonzeroFloat64,
		g.Float64(), g.NormFloat64()*1e6, g.NormFloat64()*math.Pow10(g.IntN(60)-30))
	if t.Bits == 32 {
		return row.Float32Value(float32(f))
	}
	return row.FloatValue(f)
}

func (g Generator) nested(t *model.Type) row.Value {
	var parts []row.Value
	switch t.Kind {
	case model.Type_KIND_LIST:
		for range g.IntN(4) {
			parts = append(parts, g.Value(t.Fields[0].Type))
		}
		return List(parts...)
	case model.Type_KIND_MAP:
		seen := map[string]bool{}
		for range g.IntN(4) {
			if key := g.NonNull(t.Fields[0].Type); !seen[key.String()] {
				seen[key.String()] = true
				parts = append(parts, key, g.Value(t.Fields[1].Type))
			}
		}
		return Map(parts...)
	}
	for _, field := range t.Fields {
		parts = append(parts, g.Value(field.Type))
	}
	return Struct((&model.Schema{Columns: t.Fields}).Names(), parts...)
}

// List returns a list of these values.
func List(elements ...row.Value) row.Value { return nest(row.List, nil, elements) }

// Map returns a map of keys and values, which come by turns.
func Map(keysAndValues ...row.Value) row.Value { return nest(row.Map, nil, keysAndValues) }

// Struct returns a struct with a value for each name.
func Struct(names []string, values ...row.Value) row.Value { return nest(row.Struct, names, values) }

func nest(kind row.Kind, names []string, values []row.Value) row.Value {
	encoded, start := row.Begin(nil, kind)
	for i, v := range values {
		if kind == row.Struct {
			encoded = row.AppendName(encoded, names[i])
		}
		encoded = row.Append(encoded, v)
	}
	return row.End(encoded, start)
}

// Same reports whether two values are alike in kind, form and every bit.
func Same(a, b row.Value) bool { return bytes.Equal(row.Append(nil, a), row.Append(nil, b)) }

// Clone returns a row whose values borrow nothing from r.
func Clone(r row.Row) row.Row {
	values := make([]row.Value, len(r.Values))
	for i, v := range r.Values {
		values[i], _ = row.Decode(row.Append(nil, v))
	}
	return row.Row{Columns: r.Columns, Values: values}
}
