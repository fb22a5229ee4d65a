package row

import (
	"fmt"
	"strings"
	"testing"
)

func TestJSONEscapesEachByteAtEachPlace(t *testing.T) {
	escapes := map[string]string{
		`"`: `\"`, `\`: `\\`, "\n": `\n`, "\r": `\r`, "\t": `\t`,
		"\xed\xa0\xbd": `\ud83d`, "\xed\xbf\xbf": `\udfff`, "한": "한", "\xed\xa0": "\xed\xa0",
	}
	for b := range 256 {
		text := string([]byte{byte(b)})
		switch {
		case escapes[text] != "":
		case b < ' ':
			escapes[text] = fmt.Sprintf(`\u%04x`, b)
		default:
			escapes[text] = text
		}
	}
	for text, escape := range escapes {
		for place := range 18 {
			before, after := strings.Repeat("#", place), strings.Repeat("]", 17-place)
			got := string(AppendJSON(nil, TextValue([]byte(before+text+after))))
			if want := `"` + before + escape + after + `"`; got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}

func TestJSONNumberKeepsItsDigits(t *testing.T) {
	for _, c := range []struct {
		text      string
		kind      Kind
		isLiteral bool
	}{
		{"0", Int, false},
		{"-7", Int, false},
		{"999999999999999999", Int, false},
		{"9223372036854775807", Int, false},
		{"-9223372036854775808", Int, false},
		{"9223372036854775808", Int, true},
		{"18446744073709551617", Int, true},
		{"-0", Int, true},
		{"2.50", Float, true},
		{"1e2", Float, true},
		{"0.00012345678901234567000", Float, true},
		{"0.123456789012345678", Decimal, true},
	} {
		v := JSONNumber([]byte(c.text))
		if written := string(AppendJSON(nil, v)); v.Kind() != c.kind || v.IsLiteral() != c.isLiteral || written != c.text {
			t.Errorf("%s is %s (literal: %v), and is written as %s", c.text, v.Kind(), v.IsLiteral(), written)
		}
	}
}
