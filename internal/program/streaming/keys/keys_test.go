package keys

import (
	"bytes"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func mustParse(t *testing.T, options string) Spec {
	s, err := Parse(options, '.')
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestOrder(t *testing.T) {
	huge := strings.Repeat("9", 300)
	for options, sorted := range map[string][]string{
		"":               {"", "B", "a", "a\x00", "\xff"},
		"-r":             {"b", "ab", "a", ""},
		"-rn":            {"10", "9"},
		"-n":             {"-1" + huge, "-" + huge, "-10", "-1.25", "-1.2", "0", "0.05", "0.5", "1e3", "007", "10", huge},
		"-nr":            {"10", "9", "-1"},
		"-k2":            {"z", "z.a", "y.a.b", "x.b"},
		"-k 2,2r":        {"a.b", "b.a", "c"},
		"-k2,2n -k1,1r":  {"b.2", "a.2", "c.10"},
		"-r -k1,1 -k2n":  {"b.1", "a.2", "a.10"},
		"-k1.2,1.4":      {"za.b9", "ya.c1", "xb"},
		"-k1.2,2.1 -k3r": {"za.bz.2", "ya.by.1", "xa.c"},
	} {
		s := mustParse(t, options)
		got := slices.Clone(sorted)
		slices.Reverse(got)
		slices.SortFunc(got, func(a, b string) int {
			return bytes.Compare(s.SortKey(new([]byte), []byte(a)), s.SortKey(new([]byte), []byte(b)))
		})
		if !slices.Equal(got, sorted) {
			t.Errorf("%s: sorted as %q", options, got)
		}
	}
	for _, bad := range []string{"-k", "-k0", "-k1.0", "-kx", "-k1,", "-k1,2b", "-k99999999999"} {
		if _, err := Parse(bad, '.'); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestPartitioners(t *testing.T) {
	const whole = 1<<31 - 1 // so many partitions that the hash shows
	for key, want := range map[string]int{"": 1, "ab": 31*31 + 31*'a' + 'b', "\xff": 30, "\x80": 1<<31 + 31 - 128} {
		if got := Partition([]byte(key), whole); got != want {
			t.Errorf("%q goes to %d, want %d", key, got, want)
		}
	}
	for _, c := range []struct {
		options, key string
		want         int
	}{
		{"", "hello", 99162322}, {"", "😀", 31*0xd83d + 0xde00}, {"", "\xff", 0xfffd}, {"-k1", "", 0},
		{"-k2,2", "a.hello.b", 99162322}, {"-k2,2 -k5 -k1,1", "a.b", 31*'b' + 'a'}, {"-k1,2", "a.b.c", (31*'a'+'.')*31 + 'b'},
		{"-k1", "\xff", 1<<31 + (-17*31-65)*31 - 67},
	} {
		if got := mustParse(t, c.options).Partition(new([]byte), []byte(c.key), whole); got != c.want {
			t.Errorf("%q by %q goes to %d, want %d", c.key, c.options, got, c.want)
		}
	}
}

func TestAsJavaReads(t *testing.T) {
	for text, want := range map[string]string{
		"é": "é", "\xe2\x82a": "?a", "\xf0\x9f\x98": "?", "\xc0\x80": "??", "\xed\xa0\x80": "?", "\xe0\x80\x80": "???", "\x80\xc3": "??",
	} {
		if got := ToValidUTF8(new([]byte), []byte(text)); string(got) != strings.ReplaceAll(want, "?", "\uFFFD") {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	s, key := mustParse(t, "-k2,2nr -k1,1"), []byte("a\xff.-12")
	var buf []byte
	if n := testing.AllocsPerRun(10, func() { s.SortKey(&buf, key); s.Partition(&buf, key, 7) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

// plainCut finds a range by splitting the key into all its fields.
func plainCut(key string, r keyRange) (text string, present bool) {
	fields := strings.SplitAfter(key, ".")
	before := func(field int) int { return len(strings.Join(fields[:field-1], "")) }
	if r.from.field > len(fields) || before(r.from.field)+r.from.char > len(key) {
		return "", false
	}
	start, end := before(r.from.field)+r.from.char-1, len(key)
	if last := r.to.field; last > 0 && last <= len(fields) {
		end = before(last) + r.to.char
		if r.to.char == 0 {
			end += len(strings.TrimSuffix(fields[last-1], "."))
		}
	}
	return key[start:max(start, min(end, len(key)))], true
}

var decimal = regexp.MustCompile(`^(-?)(\d*)(?:\.(\d*))?`)

func plainNumber(text string) *big.Rat {
	match := decimal.FindStringSubmatch(text)
	n, _ := new(big.Rat).SetString(match[1] + "0" + match[2] + "." + match[3] + "0")
	return n
}

func plainCompare(s Spec, a, b string) int {
	for _, r := range s.ranges {
		x, hasX := plainCut(a, r)
		y, hasY := plainCut(b, r)
		order := strings.Compare(x, y)
		switch {
		case hasX && !hasY:
			order = 1
		case hasY && !hasX:
			order = -1
		case r.numeric:
			order = plainNumber(x).Cmp(plainNumber(y))
		}
		if r.reverse {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func FuzzSortKey(f *testing.F) {
	f.Add("-k2,2nr -k1,1", "a.-10", "b.-9")
	f.Add("-r -k1.2,2.1 -k 3n", "a\x00.b.1.50", "a\x01.b.1.5")
	f.Add("-nr", "-0.0", "007")
	f.Add("-k3,1", "..", "a.b.c")
	f.Fuzz(func(t *testing.T, options, a, b string) {
		s, err := Parse(options, '.')
		if err != nil {
			return
		}
		x, y := s.SortKey(new([]byte), []byte(a)), s.SortKey(new([]byte), []byte(b))
		if string(s.Key(x)) != a {
			t.Fatalf("%q came back as %q", a, s.Key(x))
		}
		got, want := bytes.Compare(x, y), plainCompare(s, a, b)
		if want == 0 {
			got = bytes.Compare(s.appendRanges(nil, []byte(a)), s.appendRanges(nil, []byte(b)))
		}
		if got != want {
			t.Fatalf("%q: %q and %q compare as %d, want %d", options, a, b, got, want)
		}
		if n := s.Partition(new([]byte), []byte(a), 7); n < 0 || n >= 7 {
			t.Fatalf("partition %d", n)
		}
	})
}
