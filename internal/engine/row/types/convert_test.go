package types

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

func cell(text string) row.Value { return row.Cell([]byte(text), false) }

// fromJSON returns the value that a JSON Lines reader would.
func fromJSON(t testing.TB, text string) row.Value {
	t.Helper()
	list, err := new(Converter).toList(cell("[" + text + "]"))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return slices.Collect(list.Elements())[0]
}

func rowOf(object row.Value) row.Row {
	var names []string
	var values []row.Value
	for key, value := range object.Entries() {
		names, values = append(names, string(key.Bytes())), append(values, value)
	}
	return row.Row{Columns: row.NewColumns(names...), Values: values}
}

func single(v row.Value) row.Row {
	return row.Row{Columns: row.NewColumns("c"), Values: []row.Value{v}}
}

func convertOne(t *model.Type, v row.Value) (row.Value, error) {
	r, err := NewConverter([]*model.Column{{Name: "c", Type: t}}).Convert(single(v))
	if err != nil {
		return row.Value{}, err
	}
	return r.Values[0], nil
}

func checkConversion(t *testing.T, typeName string, v row.Value, want string) {
	t.Helper()
	got, err := convertOne(mustParse(t, "c="+typeName)[0].Type, v)
	if cause, fails := strings.CutPrefix(want, "!"); fails {
		want = `!column "c": cannot convert …` + cause
	}
	if !matches(got.String(), err, want) {
		t.Errorf("%s to %s gives %s, %v; want %s", v, typeName, got, err, want)
	}
}

func TestCellsAreConverted(t *testing.T) {
	const iso, outOfRange = "!only ISO 8601", "!out of range"
	for typeName, cases := range map[string]map[string]string{
		"bool": {"TRUE": "true", " Yes": "true", "1": "true", "false": "false", "no": "false", "0": "false", "": "null", "2": `!"2" to bool`},
		"int": {
			" 007": "7", "3.00": "3", "1e3": "1000", "0e30": "0", "1,234,567": "1234567", "-9223372036854775808": "-9223372036854775808", "": "null",
			"2.5": `!"2.5" to int: it has a fraction`, "9223372036854775808": outOfRange, "1e900": outOfRange, "1,5": "!--decimal-comma", "x": "!not a number",
		},
		"int32": {"-2147483648": "-2147483648", "2147483648": outOfRange},
		"decimal(5,2)": {
			"1.5": "1.50", "-999.990": "-999.99", "0": "0.00", "1e-2": "0.01", "1.234": "!3 digits after the point", "1000": outOfRange, "1000.00": outOfRange,
		},
		"decimal(2,2)":   {"0": "0.00", "-.5": "-0.50", "1": outOfRange},
		"decimal(38,30)": {"-0.001": "-0.001" + strings.Repeat("0", 27), "12345678": "12345678." + strings.Repeat("0", 30), "123456789": outOfRange},
		"float": {
			"0.1": "0.1", "3": "3.0", "-0": "-0.0", "1e23": "1e+23", "nan": "NaN", "-Infinity": "-Infinity", "9007199254740992": "9007199254740992.0",
			"9007199254740993": "!would lose digits", "1e400": outOfRange, "1e-400": outOfRange, "0x10": "!not a number",
		},
		"float32": {"0.1": "0.1", "16777217": "!would lose digits", "1e39": outOfRange},
		"text":    {"": `""`, " 007": `" 007"`},
		"bytes":   {`a\x00\xfF`: `"a\\x00\\xFF"`, "": "null", `a\b`: "!backslash", `\x4`: "!backslash", `\x+4`: "!backslash"},
		"date": {
			"2024-02-29": `"2024-02-29"`, "1969-12-31 00:00:00": `"1969-12-31"`, "01/02/2024": iso, "2024-1-2": iso, "20240102": iso,
			"2023-02-29": "!no such day", "2024-13-01": "!no such day", "2024-01-00": "!no such day", "2024-01-02T10:00": "!time of day",
		},
		"time": {"23:59": `"23:59:00"`, "01:02:03.000000004": `"01:02:03.000000004"`, "25:00": "!no such time", "10:00Z": iso, "1:00": iso},
		"timestamp": {
			"2024-01-02": `"2024-01-02T00:00:00"`, "2024-01-02 03:04:05,5": `"2024-01-02T03:04:05.5"`, "2024-01-02T03:04Z": `"2024-01-02T03:04:00Z"`,
			"2024-01-01T00:30:00+01:00": `"2023-12-31T23:30:00Z"`, "2024-01-01 00:00:00 -0530": `"2024-01-01T05:30:00Z"`,
			"2024-01-01 00:00:00+02": `"2023-12-31T22:00:00Z"`, "01/02/2024 10:00": iso, "1704067200": iso, "2024-01-01T00:00:00 PST": iso,
			"2024-01-01T00:00:00.0000000001": "!finer than a nanosecond", "2016-12-31T23:59:60Z": "!no such time",
		},
		"list<int>": {` [1, "2", null, 3.0] `: "[1,2,null,3]", "[]": "[]", "": "null", "[2.5]": "!2.5 to int", "1,2": "!not a JSON array", "[1,]": "!not a JSON"},
		"list<text>": {
			`["\u00e9\ud83d\ude00\ud83d\n", 1.50, {"a":[true]}]`: `["é😀\ud83d\n","1.50","{\"a\":[true]}"]`, strings.Repeat("[", 1e6): "!more than 100 deep",
		},
		"list<list<date>>": {`[["2024-01-02"],null,"[]"]`: `[["2024-01-02"],null,[]]`},
	} {
		for text, want := range cases {
			checkConversion(t, typeName, cell(text), want)
		}
	}
}

func TestTypedValuesAreConverted(t *testing.T) {
	checkConversion(t, "decimal(6,2)", row.Cell([]byte("1.234,5"), true), "1234.50")
	checkConversion(t, "float", row.Cell([]byte("1,5"), true), "1.5")
	checkConversion(t, "decimal(5,2)", row.FloatValue(0.1), "0.10")
	checkConversion(t, "int", row.FloatValue(1<<60), "1152921504606846976")
	checkConversion(t, "int", row.FloatValue(math.NaN()), "!not finite")
	checkConversion(t, "int", row.BoolValue(true), "!a boolean")
	checkConversion(t, "int", row.TextValue(nil), "!not a number")
	checkConversion(t, "float32", row.FloatValue(1e300), "!out of range")
	checkConversion(t, "float", row.IntValue(math.MaxInt64), "!would lose digits")
	checkConversion(t, "bool", row.IntValue(1), "true")
	checkConversion(t, "date", row.IntValue(20240102), "!it is an integer")
	checkConversion(t, "date", row.TimestampValue(0, 0, true), "!zone")
	checkConversion(t, "timestamp", row.DateValue(1), `"1970-01-02T00:00:00"`)
	checkConversion(t, "text", fromJSON(t, `{"a":1e3}`), `"{\"a\":1e3}"`)
	checkConversion(t, "text", row.NullValue(), "null")
	checkConversion(t, "list<int>", row.IntValue(1), "!it is an integer")
	for _, column := range mustParse(t, "a=int,b=text,c=list<int>") {
		if got, err := convertOne(column.Type, row.Value{}); err != nil || got.Kind() != row.Missing {
			t.Errorf("Missing to %s gives kind %d, %v", String(column.Type), got.Kind(), err)
		}
	}
}

func TestZonesMayNotBeMixed(t *testing.T) {
	c := NewConverter(mustParse(t, "c=timestamp"))
	if _, err := c.Convert(single(cell("2024-01-01T00:00:00Z"))); err != nil {
		t.Fatal(err)
	}
	_, err := c.Convert(single(cell("2024-01-02T00:00:00")))
	if !matches("", err, `!"2024-01-02T00:00:00"…no zone…"2024-01-01T00:00:00Z"`) {
		t.Error(err)
	}
}

func TestFieldsAreConverted(t *testing.T) {
	for _, c := range []struct{ types, in, want string }{
		{"user.id=text", `{"user.id":1,"user":{"id":2}}`, `{"user.id":"1","user":{"id":2}}`},
		{"user.id=text,USER.a.b=int", `{"user":{"x":0,"ID":1,"a":{"b":"2"},"y":3}}`, `{"user":{"x":0,"ID":"1","a":{"b":2},"y":3}}`},
		{"items.n=int", `{"items":[{"n":"1"},{},null,[{"n":"2"}]]}`, `{"items":[{"n":1},{},null,[{"n":2}]]}`},
		{"u=text,u.id=int", `{"u":{"id":"1"}}`, `{"u":"{\"id\":1}"}`},
		{"u.id=int,v.id=int,w=int", `{"u":5,"v":{}}`, `{"u":5,"v":{}}`},
		{"u.id=int", `{"u":{"id":"x"}}`, `!column "u.id": cannot convert "x" to int`},
		{"k=int", `{"K":1," k":2}`, `!--types: "k" could be`},
	} {
		in := rowOf(fromJSON(t, c.in))
		r, err := NewConverter(mustParse(t, c.types)).Convert(in)
		if !matches(r.String(), err, c.want) || in.String() != c.in {
			t.Errorf("%s with %s gives %s, %v, and is left as %s", c.in, c.types, r, err, in)
		}
	}
}

func TestTheResultDeclaresItsTypes(t *testing.T) {
	from := row.ColumnsOf(&model.Schema{Columns: []*model.Column{
		{Name: "a"}, {Name: "b", Type: intType(32)}, {Name: "c", Type: listOf(structOf(t, "x=int,y=date"))}, {Name: "d"},
	}})
	got, err := NewConverter(mustParse(t, "A=date,c.x=text,d.x=int")).Columns(from)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"date", "int32", "list<struct<x:text,y:date>>", "unknown"} {
		if String(got.Types[i]) != want {
			t.Errorf("%s is %s, want %s", got.Names[i], String(got.Types[i]), want)
		}
	}
	if from.Types[0] != nil || String(from.Types[2]) != "list<struct<x:int,y:date>>" {
		t.Error("the types of the input have changed")
	}
}

func TestValuesComeBackFromTheirText(t *testing.T) {
	g := rowtest.New(1)
	for range 20_000 {
		typ := g.Type(0)
		for range g.IntN(3) {
			typ = listOf(typ)
		}
		v := g.NonNull(typ)
		for _, from := range []row.Value{v, row.TextValue(row.AppendText(nil, v))} {
			if got, err := convertOne(typ, from); err != nil || got != v {
				t.Fatalf("%s to %s gives %s, %v", from, String(typ), got, err)
			}
		}
	}
}

func TestADecimalIsExactOrRefused(t *testing.T) {
	g := rowtest.New(2)
	randomType := func() *model.Type { return decimalType(g.Int32N(22), g.Int32N(22)) }
	exactValue := func(v row.Value) *big.Rat {
		value, _ := new(big.Rat).SetString(v.String())
		return value
	}
	power := func(n int32) *big.Rat { return exactValue(row.DecimalValue(1, -int(n))) }
	for range 10_000 {
		v, to := g.NonNull(randomType()), randomType()
		scaled := new(big.Rat).Mul(exactValue(v), power(to.Scale))
		fits := scaled.IsInt() && scaled.Abs(scaled).Cmp(power(to.Precision)) < 0
		got, err := convertOne(to, v)
		if fits != (err == nil) || fits && exactValue(got).Cmp(exactValue(v)) != 0 {
			t.Fatalf("%s to %s gives %s, %v", v, String(to), got, err)
		}
	}
}

func TestConvertAllocatesNothing(t *testing.T) {
	c := NewConverter(mustParse(t, "a=int,b=decimal(30,12),c=float,d=timestamp,e=bool,f=bytes,g=list<float32>,h.x=text,i=date,j=time,k=float"))
	r := rowOf(fromJSON(t, `{"a":"12","b":"123456789.5","c":"0.25","d":"2024-01-02T03:04:05+01:00","e":"no","f":"\\x00","g":"[1.5,\"2\"]",
		"h":{"w":1,"X":2.5},"i":"2024-01-02","j":"10:00","k":9007199254740992}`))
	allocations := testing.AllocsPerRun(10, func() {
		if _, err := c.Convert(r); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("a row takes %v allocations", allocations)
	}
}

// FuzzConvert checks that what is accepted reads the same again, and that no array of valid JSON is refused.
func FuzzConvert(f *testing.F) {
	for _, seed := range []string{"-1.50e1", "2024-01-02T03:04:05.5+01:00", "10:00", `a\x00`, `[1,"\ud83d\ude00",{"a":[null]}]`} {
		f.Add(seed)
	}
	columns := mustParse(f, "a=int,b=decimal(25,3),c=float,d=float32,e=bytes,f=date,g=time,h=bool,i=list<text>,j=timestamp")
	f.Fuzz(func(t *testing.T, text string) {
		for _, column := range columns {
			v, err := convertOne(column.Type, cell(text))
			if column.Type.Kind == kindList && err != nil && strings.HasPrefix(text, "[") && len(text) < 2*row.MaxDepth && json.Valid([]byte(text)) {
				t.Fatal(err)
			}
			// A zone can move a timestamp out of the years that have four digits.
			if err != nil || !utf8.ValidString(text) || strings.Contains(text, "9999-") || strings.Contains(text, "0000-") {
				continue
			}
			if again, err := convertOne(column.Type, cell(string(row.AppendText(nil, v)))); err != nil || again.String() != v.String() {
				t.Fatalf("%q to %s is %s, and then %s, %v", text, String(column.Type), v, again, err)
			}
		}
	})
}
