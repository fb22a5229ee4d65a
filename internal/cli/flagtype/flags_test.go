package flagtype

import (
	"testing"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"1": 1, "100B": 100, "64MiB": 64 << 20, "1.5 kb": 1500,
		"": 0, "0": 0, "-1": 0, "1,5MB": 0, "lots": 0, "9EiB": 0, "99999999999999999999": 0,
	} {
		var got Size
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
}
