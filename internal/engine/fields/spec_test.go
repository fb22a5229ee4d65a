package fields

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// plainList reads a list of fields from the end of each entry. It returns nil for a bad one.
func plainList(list string) (fields []field) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		digits := strings.TrimRight(entry, "nr")
		n, r := strings.Count(entry, "n"), strings.Count(entry, "r")
		number, err := strconv.ParseUint(digits, 10, strconv.IntSize-1)
		if err != nil || n > 1 || r > 1 {
			return nil
		}
		fields = append(fields, field{int(number), n == 1, r == 1})
	}
	return fields
}

// Any --key and --then-by are either refused, or order any two lines as their fields do.
func FuzzKeySpecs(f *testing.F) {
	for _, flags := range slices.Concat(orders, [][2]string{{" 02rn , 0r", "1n"}, {"1,", "2nn"}, {"9223372036854775807", "+1"}}) {
		f.Add(flags[0], flags[1], "1\t9\t\x00", "1\t10\t\x01\tb")
	}
	f.Fuzz(func(t *testing.T, key, thenBy, a, b string) {
		first, second := plainList(cmp.Or(key, "1")), plainList(thenBy)
		o, err := Parse(key, thenBy)
		if valid := first != nil && (second != nil || thenBy == ""); valid != (err == nil) {
			t.Fatalf("%q, %q: got %v", key, thenBy, err)
		}
		if err != nil {
			return
		}
		if !slices.Equal(o.key, first) || !slices.Equal(o.all, slices.Concat(first, second)) {
			t.Fatalf("%q, %q: got %v, want %v and %v", key, thenBy, o.all, first, second)
		}
		checkLines(t, [2]string{key, thenBy}, a, b)
	})
}
