package jsonl

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

func pick(random *rand.Rand, from ...string) string { return from[random.IntN(len(from))] }

func randomText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(8) {
		text.WriteString(pick(random, "a", "some words", "\n", "\r\n", `"`, `\`, "\x00", "\x1f", "\x7f", "é", "😀", "한", "\xed\xa0\xbd", "}\n{", `\u0041`))
	}
	return text.String()
}

func randomNames(random *rand.Rand) []string {
	var names []string
	for range random.IntN(5) {
		names = append(names, pick(random, "a", "b", "c", "a.b", "", randomText(random)))
	}
	names, _ = distinct(names)
	return names
}

func randomValue(random *rand.Rand, depth int) row.Value {
	switch kind := random.IntN(8 - depth); kind {
	case 0:
		return row.NullValue()
	case 1:
		return row.IntValue(int64(random.Uint64()) >> random.IntN(64))
	case 2:
		return row.FloatValue(random.NormFloat64() * 1e15)
	case 3:
		return row.BoolValue(random.IntN(2) == 0)
	case 4:
		return row.TextValue([]byte(randomText(random)))
	case 5:
		list, start := row.Begin(nil, row.List)
		for range random.IntN(4) {
			list = row.Append(list, randomValue(random, depth+1))
		}
		return row.End(list, start)
	}
	object, start := row.Begin(nil, row.Struct)
	for _, name := range randomNames(random) {
		object = row.Append(row.AppendName(object, name), randomValue(random, depth+1))
	}
	return row.End(object, start)
}

func TestAnyRowsComeBack(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		columns := []string{pick(random, "a", "B", "a.b"), pick(random, "c", "a.a", "b.a.b", "a.b.c")}
		selector := row.NewSelector(columns...)
		var part strings.Builder
		w, _ := JSONL.NewWriter(&part, nil, nil)
		var all, selected []string
		for range 1 + random.IntN(8) {
			r := row.Row{Columns: row.NewColumns(randomNames(random)...)}
			for range r.Columns.Names {
				r.Values = append(r.Values, randomValue(random, 0))
			}
			if err := w.Write(r); err != nil {
				t.Fatal(err)
			}
			some, err := selector.Select(r)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, string(row.AppendObject(nil, r)))
			selected = append(selected, string(row.AppendObject(nil, some)))
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		array := "[" + strings.Join(all, ",") + "]"
		var indented bytes.Buffer
		for _, line := range all {
			if err := json.Indent(&indented, []byte(line+"\n"), "", "  "); err != nil {
				t.Fatalf("seed %d: %s: %v", seed, line, err)
			}
		}
		for _, text := range []string{part.String(), array, indented.String()} {
			checkRows(t, fixture{text: text}, all...)
			checkRows(t, fixture{text: text, columns: columns}, selected...)
		}
		checkSplits(t, fixture{text: part.String()}, 1+random.IntN(9), 10+random.IntN(50), 60+random.IntN(500))
	}
}

func TestEverySplitSize(t *testing.T) {
	f := fixture{text: byteOrderMark + "title\r\n\n {\"a\":1}\r\n{\"a\":\n\n\n{\"b\":\"\\n\"}\n{}\n  \n{\"a\":2}", headerLines: 1}
	if rows := readPiece(f.whole()); len(rows) != 5 {
		t.Fatalf("got %q, want five rows", rows)
	}
	for size := range len(f.text) {
		checkSplits(t, f, size+1)
	}
}

func decodeWithStandardLibrary(t *testing.T, text string) any {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return value
}

var (
	notStandard = regexp.MustCompile(`NaN|Infinity`)
	// Package json turns a lone one into U+FFFD, which can make two names the same.
	surrogateInName = regexp.MustCompile(`(?i)\\ud[89a-f].*:`)
)

// FuzzValue compares both the checking and the decoding of a value with package json.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e+3,true,false,null],"a":{"b":"\ud83d\ude00\n\u00e9"}}`, `"a string of more than eight bytes\\"`, `[01]`, ` [ { } , [ ] ] `,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := &scanner{text: []byte(text)}
		start := s.skipSpace(0)
		checkedTo := s.skipValue(start, 0)
		value, end := s.value(start, 0)
		if end != checkedTo {
			t.Fatalf("checking ends at %d, and decoding at %d", checkedTo, end)
		}
		if s.limit != nil || notStandard.MatchString(text) {
			return
		}
		isValid := s.skipSpace(end) == len(text)
		if isValid != json.Valid([]byte(text)) {
			t.Fatalf("valid is %v, and package json disagrees", isValid)
		}
		if !isValid || !utf8.ValidString(text) || surrogateInName.MatchString(text) {
			return
		}
		written := string(row.AppendJSON(nil, value))
		if !reflect.DeepEqual(decodeWithStandardLibrary(t, written), decodeWithStandardLibrary(t, text)) {
			t.Fatalf("it is written back as %s", written)
		}
	})
}

// FuzzFile requires that neither the split size nor the wanted columns change which rows a file has.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{"{\"a\":{\"b\":1}}\n{\"a\":{\"b\":x}}\r\n\n{\"a\" :2}", `[{"a":1},{"b":[]}]`, "{\n\"a\":1\n}{}"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		checkSplits(t, fixture{text: text}, 1+int(size)+len(text)/20)
		all := readPiece(fixture{text: text}.whole())
		some := readPiece(fixture{text: text, columns: []string{"a.b"}}.whole())
		if len(all) != len(some) {
			t.Fatalf("all columns give %q, and one gives %q", all, some)
		}
		for i := range all {
			bothAreRows := all[i][0] == '{' && (some[i][0] == '{' || strings.Contains(some[i], "could be the column"))
			if !bothAreRows && all[i] != some[i] {
				t.Fatalf("all columns give %s, and one gives %s", all[i], some[i])
			}
		}
	})
}
