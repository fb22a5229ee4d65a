package row_test

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

// checkNumber wants the digits of the number, or after a "!" a part of the error.
func checkNumber(t *testing.T, v row.Value, want string) {
	t.Helper()
	n, err := v.Number()
	if part, fails := strings.CutPrefix(want, "!"); fails {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%s gives %s, %v; want an error with %q", v, n.Append(nil), err, part)
		}
	} else if err != nil || string(n.Append(nil)) != want {
		t.Errorf("%s gives %s, %v; want %s", v, n.Append(nil), err, want)
	}
}

func TestNumbersAsPeopleWriteThem(t *testing.T) {
	const addFlag, dropFlag, no = "!add --decimal-comma", "!which --decimal-comma asks for", `!" is not a number`
	for _, c := range []struct{ text, withPoint, withComma string }{
		{"15", "15", "15"},
		{" -15\t", "-15", "-15"},
		{"1.5", "1.5", dropFlag},
		{"1,5", addFlag, "1.5"},
		{",5", addFlag, "0.5"},
		{"1.234,50", addFlag, "1234.50"},
		{"1,234.50", "1234.50", dropFlag},
		{"1,234", "!could be 1234 or 1.234", "1.234"},
		{"1.234", "1.234", "1234"},
		{"0,234", addFlag, "0.234"},
		{"0.234", "0.234", dropFlag},
		{"1234,567", addFlag, "1234.567"},
		{"-1,234,567", "-1234567", dropFlag},
		{"+1.234.567", addFlag, "1234567"},
		{"1,5E-03", addFlag, "0.0015"},
		{"1.5e3", "1500", dropFlag},
		{"12.345.678.901.234.567.890,12", addFlag, "12345678901234567890.12"},
		{"12,345,678,901,234,567,890.12", "12345678901234567890.12", dropFlag},
		{"1e1001", "!more than 1000 digits", "!more than 1000 digits"},
		{"1e99999999999999999999", "!more than 1000 digits", "!more than 1000 digits"},
		{"1,23,456", no, no},
		{"1,,234", no, no},
		{",234.5", no, no},
		{"1 234", no, no},
		{"31.12.2024", no, no},
		{"1e", no, no},
		{"$5", no, no},
		{"0x10", no, no},
		{"NaN", no, no},
		{"-", no, no},
		{"", no, no},
	} {
		checkNumber(t, row.Cell([]byte(c.text), false), c.withPoint)
		checkNumber(t, text(c.text), c.withPoint)
		checkNumber(t, row.Cell([]byte(c.text), true), c.withComma)
	}
}

func TestNumbersOfTypedValues(t *testing.T) {
	checkNumber(t, row.IntValue(math.MinInt64), "-9223372036854775808")
	checkNumber(t, row.DecimalValue(-50, 3), "-0.050")
	checkNumber(t, row.Literal(row.Int, []byte("18446744073709551616")), "18446744073709551616")
	checkNumber(t, row.FloatValue(0.1), "0.1")
	checkNumber(t, row.Float32Value(0.1), "0.1")
	checkNumber(t, row.BoolValue(true), "!true is a boolean")
	for _, f := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if _, err := row.FloatValue(f).Number(); !errors.Is(err, row.ErrNotFinite) {
			t.Errorf("%v gives %v", f, err)
		}
	}
}

func TestNumberAllocatesNothing(t *testing.T) {
	for written, comma := range map[string]bool{
		"12.5": false, " 1,234.50 ": false, "1e-3": false, "123456789012345678901234.5": false, "12,5": true, "1.234,50": true, "1,5E-03": true,
	} {
		v := row.Cell([]byte(written), comma)
		if allocations := testing.AllocsPerRun(10, func() { _, _ = v.Number() }); allocations > 0 {
			t.Errorf("%s takes %v allocations", v, allocations)
		}
	}
}

var (
	plainSyntax   = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	groupedSyntax = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
	swapSigns     = strings.NewReplacer(",", ".", ".", ",")
)

// checkAgainstSyntax compares Number with a second reading of its rules.
func checkAgainstSyntax(t *testing.T, written string, comma bool) {
	usual := strings.TrimSpace(written)
	if comma {
		usual = swapSigns.Replace(usual)
	}
	ambiguous := !comma && strings.Count(usual, ",") == 1 && !strings.Contains(usual, ".")
	want, err := fields.ParseNumber([]byte(strings.ReplaceAll(usual, ",", "")))
	valid := err == nil && (plainSyntax.MatchString(usual) || groupedSyntax.MatchString(usual) && !ambiguous)
	got, err := row.Cell([]byte(written), comma).Number()
	if (err == nil) != valid || valid && got != want {
		t.Fatalf("%q with comma %v gives %+v, %v; want %+v, valid %v", written, comma, got, err, want, valid)
	}
}

func TestNumberFollowsItsSyntax(t *testing.T) {
	g := rowtest.New(1)
	for range 50_000 {
		var written string
		for range g.IntN(7) {
			written += rowtest.OneOf(g, "0", "1", "25", "999", ",000", ".500", ",", ".", "-", "+", "e", "E-", " ", "922337203685477")
		}
		checkAgainstSyntax(t, written, g.IntN(2) == 0)
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1,5", "1.234,50", "-1,234.50", "1,234", "1.5e-990", "12345678901234567890,5"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(checkAgainstSyntax)
}
