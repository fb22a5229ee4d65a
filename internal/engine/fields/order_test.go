package fields

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func mustParse(t *testing.T, key, thenBy string) *Order {
	t.Helper()
	o, err := Parse(key, thenBy)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func fieldText(line string, f field) string {
	if all := append([]string{line}, strings.Split(line, "\t")...); f.number < len(all) {
		return all[f.number]
	}
	return ""
}

// compareBy is the plain way to order two lines.
func compareBy(fields []field, a, b string) (order int) {
	for _, f := range fields {
		x, y := fieldText(a, f), fieldText(b, f)
		if f.reverse {
			x, y = y, x
		}
		if f.numeric {
			order = cmp.Or(order, value(x).Cmp(value(y)))
		} else {
			order = cmp.Or(order, strings.Compare(x, y))
		}
	}
	return order
}

var orders = [][2]string{{"", ""}, {"0", ""}, {"1r", ""}, {"3,1", ""}, {"1", "2n"}, {"2nr,1r", "3,4r"}, {"3r,2n", "0"}}

func checkOrder(t *testing.T, which uint8, a, b string) {
	t.Helper()
	checkLines(t, orders[int(which)%len(orders)], a, b)
}

func checkLines(t *testing.T, flags [2]string, a, b string) {
	t.Helper()
	o := mustParse(t, flags[0], flags[1])
	var keys [2][]byte
	for i, line := range []string{a, b} {
		key, rest, err := o.Split(new([]byte), []byte(line))
		bad := slices.ContainsFunc(o.all, func(f field) bool { return f.numeric && value(fieldText(line, f)) == nil })
		if bad != (err != nil) {
			t.Fatalf("%q, %q: got %v", flags, line, err)
		}
		if bad {
			return
		}
		if got := o.AppendLine(nil, key, rest); string(got) != line {
			t.Fatalf("%q: %q comes back as %q", flags, line, got)
		}
		if group := o.Group(key); !bytes.Equal(o.Group(group), group) {
			t.Fatalf("%q: the group of %q is not its own group", flags, line)
		}
		keys[i] = key
	}
	if got, want := bytes.Compare(keys[0], keys[1]), compareBy(o.all, a, b); got != want {
		t.Fatalf("%q: the keys of %q and %q compare as %d, want %d", flags, a, b, got, want)
	}
	if got, want := bytes.Compare(o.Group(keys[0]), o.Group(keys[1])), compareBy(o.key, a, b); got != want {
		t.Fatalf("%q: the groups of %q and %q compare as %d, want %d", flags, a, b, got, want)
	}
}

var edgeTexts = []string{"", "\x00", "\x01", "\x02", "\x00\x00", "\x01\x01", "a", "a\x00", "a\x01", "ab", "\xfe", "\xff"}

func TestKeysCompareAsTheirFields(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	line := func() string {
		all := []string{pick(edgeTexts...), pick("9", "10", "1e1", "-2", "0", "-0.5", "1001", "1e99", "-1e-99"), pick(edgeTexts...), pick(edgeTexts...)}
		return strings.Join(all[:1+random.IntN(len(all))], "\t")
	}
	for i := range 30000 {
		checkOrder(t, uint8(i), line(), line())
	}
}

func FuzzKeysCompareAsTheirFields(f *testing.F) {
	for i := range orders {
		f.Add(uint8(i), "a\t9\t\x00", "a\t10\t\x01\tb")
	}
	f.Fuzz(checkOrder)
}

func TestPairs(t *testing.T) {
	for _, a := range edgeTexts {
		key := AppendPair(nil, []byte(a), []byte("\xff\x00"))
		if group, order := SplitPair(nil, key), key[len(PairGroup(key)):]; string(group) != a || string(order) != "\xff\x00" {
			t.Errorf("%q comes back as %q and %q", a, group, order)
		}
		for _, b := range edgeTexts {
			if got := bytes.Compare(key, AppendPair(nil, []byte(b), nil)); got != cmp.Or(strings.Compare(a, b), 1) {
				t.Errorf("%q and %q compare as %d", a, b, got)
			}
		}
	}
}

// Keys decide partitions, so a job that resumes under another version needs the same bytes.
func TestEncodingIsStable(t *testing.T) {
	key, _, err := mustParse(t, "1,2n", "3r").Split(new([]byte), []byte("a\x00\t9007199254740993\tb"))
	if want := "a\x01\x01\x00" + "\xd0\xb5\x0f\x27\xb9\x6d\x95\x13\xba" + "\x9d\xff"; err != nil || string(key) != want {
		t.Errorf("got %q, %v; want %q", key, err, want)
	}
}

func TestKeyTextAndRest(t *testing.T) {
	line := []byte("a\t01\tc\td")
	for flag, want := range map[string][2]string{
		"1": {"a", "01\tc\td"}, "2n,1r": {"01\ta", "c\td"}, "0": {string(line), ""}, "4": {"d", ""}, "1,9": {"a\t", ""},
	} {
		o := mustParse(t, flag, "")
		key, rest, err := o.Split(new([]byte), line)
		if got := [2]string{string(o.AppendKeyText(nil, key, rest)), string(o.Rest(line))}; err != nil || got != want {
			t.Errorf("--key %s: got %q, %v; want %q", flag, got, err, want)
		}
	}
}

func TestBadFieldLists(t *testing.T) {
	for _, list := range []string{"a", "1,", "-1", "1x", "n", "1nn", "1.2", "99999999999999999999"} {
		if _, err := Parse("1", list); err == nil || !strings.HasPrefix(err.Error(), `--then-by "`+list) {
			t.Errorf("%q: got %v", list, err)
		}
	}
}

func TestBadNumberQuotesTheLine(t *testing.T) {
	o := mustParse(t, "1", "2n")
	_, _, err := o.Split(new([]byte), []byte("\x1bk\t1,5"))
	if want := `field 2 of the line "\x1bk\t1,5": "1,5" is not a number`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if _, _, err = o.Split(new([]byte), bytes.Repeat([]byte("x"), 1e6)); err == nil || len(err.Error()) > 1000 {
		t.Errorf("a long line gives %.1100v", err)
	}
}

func TestSplitDoesNotAllocate(t *testing.T) {
	o, line, buf := mustParse(t, "1r,2n", "3nr"), []byte("key\t12\t-1.5e3"), new([]byte)
	if n := testing.AllocsPerRun(100, func() { _, _, _ = o.Split(buf, line) }); n != 0 {
		t.Errorf("%v allocations a line", n)
	}
}
