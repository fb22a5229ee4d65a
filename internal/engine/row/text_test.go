package row_test

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

func TestAppendText(t *testing.T) {
	for v, want := range map[row.Value]string{
		{}:                                    "",
		row.NullValue():                       "",
		row.BoolValue(false):                  "false",
		row.IntValue(math.MinInt64):           "-9223372036854775808",
		row.DecimalValue(-5, 3):               "-0.005",
		row.DecimalValue(math.MinInt64, 2):    "-92233720368547758.08",
		row.DecimalValue(0, 2):                "0.00",
		row.Literal(row.Float, []byte("1E2")): "1E2",
		row.FloatValue(3):                     "3.0",
		row.FloatValue(math.Copysign(0, -1)):  "-0.0",
		row.FloatValue(1e16):                  "1e+16",
		row.FloatValue(1e-7):                  "1e-07",
		row.FloatValue(math.NaN()):            "NaN",
		row.FloatValue(math.Inf(-1)):          "-Infinity",
		row.Float32Value(0.1):                 "0.1",
		text("a\tb"):                          "a\tb",
		row.BytesValue([]byte("a\\\x00\xff")): `a\x5C\x00\xFF`,
		row.DateValue(-1):                     "1969-12-31",
		row.TimeValue(3661e9 + 5e8):           "01:01:01.5",
		row.TimeValue(24 * 3600e9):            "24:00:00",
		row.TimestampValue(-1, 1, false):      "1969-12-31T23:59:59.000000001",
		row.TimestampValue(0, 0, true):        "1970-01-01T00:00:00Z",
		rowtest.List(text("a"), row.DateValue(0), row.NullValue()): `["a","1970-01-01",null]`,
	} {
		if got := string(row.AppendText([]byte("x"), v)); got != "x"+want {
			t.Errorf("got %q, want %q", got[1:], want)
		}
	}
}

func TestFloatsComeBackFromTheirText(t *testing.T) {
	g := rowtest.New(1)
	for range 20_000 {
		for bits, v := range map[int]row.Value{64: row.FloatValue(math.Float64frombits(g.Uint64())), 32: row.Float32Value(math.Float32frombits(g.Uint32()))} {
			written := string(row.AppendText(nil, v))
			f, err := strconv.ParseFloat(written, bits)
			if written != "NaN" && (err != nil || f != v.Float64() || !strings.ContainsAny(written, ".eI")) {
				t.Fatalf("%b is written as %s", v.Float64(), written)
			}
		}
	}
}

func TestAValueInAMessageIsShortAndPrintable(t *testing.T) {
	got := text("\x1b\xff" + strings.Repeat("é", 1000)).String()
	if len(got) > 230 || !utf8.ValidString(got) || strings.Contains(got, "\x1b") {
		t.Errorf("%q", got)
	}
}

func TestRowsComeBackFromLinesAsTheirText(t *testing.T) {
	for seed := range uint64(300) {
		g := rowtest.New(seed)
		schema := g.Schema(2)
		parser := row.NewLineParser(schema.Names())
		for _, r := range g.Rows(schema, 10) {
			line := row.AppendLine([]byte("\t"), r.Values)[1:]
			got, err := parser.Parse(line)
			if err != nil || bytes.ContainsAny(line, "\r\n") {
				t.Fatalf("seed %d: %q: %v", seed, line, err)
			}
			for i, v := range r.Values {
				if got.Values[i] != row.Cell(row.AppendText(nil, v), false) {
					t.Fatalf("seed %d: %s came back as %s", seed, v, got.Values[i])
				}
			}
		}
	}
}

func TestLineParser(t *testing.T) {
	parser := row.NewLineParser([]string{"a", "b"})
	for line, want := range map[string]string{
		"\t":                      `{"a":"","b":""}`,
		`C:\data\` + "\t" + `\\n`: `{"a":"C:\\data\\","b":"\\n"}`,
		"a b":                     `--output-columns names 2 fields, and the line "a b" has 1: fields are separated by tabs`,
	} {
		r, err := parser.Parse([]byte(line))
		if err == nil && r.String() != want || err != nil && err.Error() != want {
			t.Errorf("%q gives %v, %v", line, r.Values, err)
		}
	}
	values := []row.Value{text("a\tb"), row.DecimalValue(15, 1)}
	var line []byte
	allocations := testing.AllocsPerRun(10, func() {
		line = row.AppendLine(line[:0], values)
		_, _ = parser.Parse(line)
	})
	if allocations > 0 {
		t.Errorf("a line takes %v allocations", allocations)
	}
}

func FuzzLineParser(f *testing.F) {
	f.Add([]byte("a\\tb\t\\\\\t\\"))
	f.Add([]byte("\t\\x\r"))
	f.Fuzz(func(t *testing.T, line []byte) {
		names := []string{"a", "b", "c"}
		first, err := row.NewLineParser(names).Parse(line)
		if (err == nil) != (bytes.Count(line, []byte{'\t'}) == 2) {
			t.Fatalf("%q: %v", line, err)
		}
		if err != nil {
			return
		}
		second, err := row.NewLineParser(names).Parse(row.AppendLine(nil, first.Values))
		if err != nil || !slices.Equal(first.Values, second.Values) {
			t.Fatalf("%q is %v, and then %v, %v", line, first.Values, second.Values, err)
		}
	})
}
