package jsonl

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A fixture is a file, and how it is to be read.
type fixture struct {
	name, text  string   // the name is t.jsonl by default
	columns     []string // nil for all
	headerLines int64
	options     format.Options
}

func (f fixture) piece(offset, length int) *format.TableFile {
	open := func(offset, _ int64) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(f.text[offset:])), nil
	}
	file := &model.File{Path: f.name, Size: int64(len(f.text)), HeaderLines: f.headerLines}
	if f.name == "" {
		file.Path = "t.jsonl"
	}
	wanted := &model.RowReading{Columns: f.columns, AllColumns: f.columns == nil}
	return format.NewTableFile(open, file, &model.Piece{Offset: int64(offset), Length: int64(length)}, wanted, f.options)
}

func (f fixture) whole() *format.TableFile { return f.piece(0, len(f.text)) }

// readPiece returns each row as JSON, with "bad PLACE: CAUSE" for a bad row, and "failed: ERROR" for a final error.
func readPiece(file *format.TableFile) (rows []string) {
	r, err := JSONL.Open(file)
	if err != nil {
		return []string{"failed: " + err.Error()}
	}
	defer r.Close()
	for {
		next, err := r.Next()
		_, isBadRow := errors.AsType[*format.RowError](err)
		switch {
		case isBadRow:
			rows = append(rows, fmt.Sprintf("bad %s: %v", file.Describe(r.Position()), err))
		case errors.Is(err, io.EOF):
			return rows
		case err != nil:
			return append(rows, "failed: "+err.Error())
		default:
			rows = append(rows, string(row.AppendObject(nil, next)))
		}
	}
}

// checkSplits requires that a file which Inspect calls splittable reads the same in pieces of each size.
func checkSplits(t *testing.T, f fixture, sizes ...int) {
	t.Helper()
	found, err := JSONL.Inspect(f.whole())
	if err != nil || !found.Splittable {
		return
	}
	want := readPiece(f.whole())
	for _, size := range sizes {
		var got []string
		for offset := 0; offset < len(f.text); offset += size {
			got = append(got, readPiece(f.piece(offset, min(size, len(f.text)-offset)))...)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%q in pieces of %d (-whole +pieces):\n%s", f.text, size, diff)
		}
	}
}

func checkRows(t *testing.T, f fixture, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, readPiece(f.whole())); diff != "" {
		t.Errorf("%.200q (-want +got):\n%s", f.text, diff)
	}
}

func gzipped(text string) string {
	var stored bytes.Buffer
	w := gzip.NewWriter(&stored)
	_, _ = io.WriteString(w, text)
	w.Close()
	return stored.String()
}

func TestEachLayoutGivesTheSameRows(t *testing.T) {
	const a, b = `{"k":"é","n":1}`, `{"k":"b","l":[{"x":2}]}`
	const indented = "{\n  \"k\": \"é\",\n  \"n\": 1\n}\n{\n  \"k\": \"b\",\n  \"l\": [\n    {\"x\": 2}\n  ]\n}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		fixture
		splittable bool
	}{
		"lines":              {fixture{text: a + "\n" + b + "\n"}, true},
		"lines called .json": {fixture{name: "t.json", text: a + "\n" + b + "\n"}, true},
		"no last newline":    {fixture{text: a + "\n" + b}, true},
		"CRLF":               {fixture{text: a + "\r\n" + b + "\r\n"}, true},
		"blanks":             {fixture{text: "\n \r\n  " + a + " \n\n\t\n\t" + b + "\n\n "}, true},
		"byte order marks":   {fixture{text: byteOrderMark + a + "\n" + byteOrderMark + b}, true},
		"header":             {fixture{text: byteOrderMark + "[export]\n{\n" + a + "\n" + b, headerLines: 2}, true},
		"UTF-16":             {fixture{text: utf16}, false},
		"gzip":               {fixture{name: "t.jsonl.gz", text: gzipped(a + "\n" + b)}, false},
		"array":              {fixture{name: "t.json", text: "[" + a + "," + b + "]"}, false},
		"array in gzip":      {fixture{name: "t.json.gz", text: gzipped("[" + a + "," + b + "]")}, false},
		"array over lines":   {fixture{text: byteOrderMark + "\n[\r\n " + a + "\r\n ,\r\n " + b + "\r\n]\r\n"}, false},
		"array for a page":   {fixture{name: "t.json", text: "[" + a + "]\n[][" + b + "]"}, false},
		"array and header":   {fixture{name: "t.json", text: "title\n[" + a + "," + b + "]", headerLines: 1}, false},
		"indented":           {fixture{name: "t.json", text: indented}, false},
		"wrapped lines":      {fixture{text: "{\"k\":\"é\",\n \"n\":1}\n" + b}, false},
		"no newlines":        {fixture{text: a + b}, false},
		"CR alone":           {fixture{text: a + "\r" + b + "\r"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			checkRows(t, c.fixture, a, b)
			checkSplits(t, c.fixture, 1, 2, 3, 4, 7, 16, 17, 18)
			found, err := JSONL.Inspect(c.whole())
			if err != nil {
				t.Fatal(err)
			}
			if names := fmt.Sprint(found.Schema.Names()); names != "[k n]" || found.Known != format.NoColumns || found.Splittable != c.splittable {
				t.Errorf("Inspect found %s, known %v, splittable %v", names, found.Known, found.Splittable)
			}
		})
	}
	checkRows(t, fixture{text: "{}\n" + indented}, "{}", a, b)
}

func TestFilesWithNoRows(t *testing.T) {
	for _, text := range []string{"", "\n \n", "[]", " [\n]\n", byteOrderMark} {
		f := fixture{name: "t.json", text: text}
		checkRows(t, f)
		if _, err := JSONL.Inspect(f.whole()); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	f := fixture{text: "{}\n{}", headerLines: 3}
	checkRows(t, f)
	checkSplits(t, f, 1, 2)
}

func TestAFileThatIsNoTableIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`42`:                                   "does not start with an object",
		"Export of May\n[{}]":                  "--header-lines",
		`[1,2]`:                                "{value: .}",
		"[\n [1],\n [2]\n]":                    "values that are not objects",
		`{"data":[{"a":1}]}`:                   "jq -c '.data[]'",
		"{\n\"n\":1,\n\"rows\": [\n{}\n]\n}\n": "jq -c '.rows[]'",
		`{"it's":[{"a":1}]}`:                   `jq -c '.["NAME"][]'`,
		`{"data":[]}`:                          `only wraps "data"`,
		`{"a":{"0":1},"b":{"0":2}}`:            `only wraps "a", "b"`,
	} {
		f := fixture{name: "t.json", text: text}
		_, inspectErr := JSONL.Inspect(f.whole())
		_, openErr := JSONL.Open(f.piece(0, 1))
		for _, err := range []error{inspectErr, openErr} {
			if got := fmt.Sprint(err); !strings.HasPrefix(got, "t.json is not a table: ") || !strings.Contains(got, want) {
				t.Errorf("%q: got %s, want a refusal with %q", text, got, want)
			}
		}
	}
}

func TestASingleObjectIsARow(t *testing.T) {
	const wrapper = `{"data":[{"a":1}]}`
	checkRows(t, fixture{name: "t.json", text: "{\n\"id\":1,\n\"tags\":[\"a\"],\n\"user\":{}\n}"}, `{"id":1,"tags":["a"],"user":{}}`)
	checkRows(t, fixture{name: "t.json", text: wrapper + "\n" + wrapper}, wrapper, wrapper)
	checkRows(t, fixture{name: "t.NDJSON", text: wrapper}, wrapper)
	checkRows(t, fixture{name: "t.json", text: wrapper, options: format.Options{Reading: &model.Reading{InputFormat: "jsonl"}}}, wrapper)
}

func TestABadLineIsNamedWhateverIsWanted(t *testing.T) {
	for line, want := range map[string]string{
		`{"a":1`:            `column 7: expected "," or "}", but found the end of the line`,
		`{"a":1,}`:          `column 8: expected a name in double quotes, but found "}"`,
		`{'a':1}`:           `column 2: expected a name in double quotes, but found "'"`,
		`{"a" 1}`:           `column 6: expected ":", but found "1"`,
		`{"a":01}`:          `column 7: expected "," or "}", but found "1"`,
		`{"a":1.}`:          `column 8: expected a digit, but found "}"`,
		`{"a":-}`:           `column 7: expected a digit, but found "}"`,
		`{"a":1e+}`:         `column 9: expected a digit, but found "}"`,
		`{"a":True}`:        `column 6: expected a value, but found "T"`,
		`{"a":nul}`:         `column 9: expected null, but found "}"`,
		`{"a":[1,]}`:        `column 9: expected a value, but found "]"`,
		`{"a":{"b":[1}}`:    `column 13: expected "," or "]", but found "}"`,
		`{"a":"x`:           `column 8: expected a closing quote, but found the end of the line`,
		"{\"a\":\"\t\"}":    `column 7: expected a closing quote, or an escape for a control character, but found "\t"`,
		`{"a":"\x"}`:        `column 8: expected one of "\/bfnrtu after a backslash, but found "x"`,
		`{"a":"\ud83d\u1"}`: `column 16: expected four hexadecimal digits after \u, but found "\""`,
		`  {"a":1},`:        `column 10: expected the end of the line, but found ","`,
		"{\"a\":1}\x00":     `column 8: expected the end of the line, but found "\x00"`,
	} {
		for _, columns := range [][]string{nil, {"a"}, {"a.b"}, {}} {
			good := readPiece(fixture{text: "{}", columns: columns}.whole())[0]
			f := fixture{text: line + "\n{}\n\n" + line + "\r\n{}", columns: columns}
			checkRows(t, f, "bad t.jsonl:1: invalid JSON at "+want, good, "bad t.jsonl:4: invalid JSON at "+want, good)
			checkSplits(t, f, 1, 5)
		}
	}
}

func TestARowThatIsNoObjectIsBad(t *testing.T) {
	const why = ": a row must be a JSON object, but this is "
	checkRows(t, fixture{text: "[1]\n7\n{}"}, "bad t.jsonl:1"+why+"an array", "bad t.jsonl:2"+why+"a number", "{}")
	checkRows(t, fixture{text: "[{},\nnull,{\"name\":\"long enough\"},\"x\"]"},
		"{}", "bad t.jsonl:2"+why+"null", `{"name":"long enough"}`, "bad t.jsonl, row 4"+why+"a string")
}

func TestInvalidJSONEndsAStream(t *testing.T) {
	for text, want := range map[string]string{
		`[{}`:                 `1: invalid JSON at column 4: expected "," or "]", but found the end of the file`,
		`[{},`:                `1: invalid JSON at column 5: expected a value, but found the end of the file`,
		`[{},]`:               `1: invalid JSON at column 5: expected a value, but found "]"`,
		`[{} {}]`:             `1: invalid JSON at column 5: expected "," or "]", but found "{"`,
		`[{}]]`:               `1: invalid JSON at column 5: expected a value, but found "]"`,
		"[{},\n{\n \"a\":x}]": `3: invalid JSON at column 6: expected a value, but found "x"`,
		"{\n}\n{\n\"a\":1":    `4: invalid JSON at column 6: expected "," or "}", but found the end of the file`,
	} {
		checkRows(t, fixture{text: text}, "{}", "failed: t.jsonl:"+want)
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	for _, same := range []string{
		`9007199254740993`, `-9223372036854775808`, `123456789012345678901234567890`, `-0`, `1.10`, `1E400`,
		`0.12345678901234567890123`, `NaN`, `Infinity`, `-Infinity`, `true`, `false`, `null`, `""`, `"null"`, `[]`, `{}`,
		`"\ud83d"`, `"\ude00\ud83dx"`, `"\u0000\n\"\\"`, "\"\xe9\"", `[[1,"a\n",{"\t":[null]}],{},"b\n"]`,
	} {
		checkRows(t, fixture{text: `{"a":` + same + `}`}, `{"a":`+same+`}`)
	}
	for text, want := range map[string]string{
		`{"\u0061":"\ud83d\uDE00\u00e9\/\b"}`:      `{"a":"😀é/\u0008"}`,
		`{"a":"\ud83d\ud83d\ude00\ud83d\u0041"}`:   `{"a":"\ud83d😀\ud83dA"}`,
		`{ "a" : [ 1 , { "b" : 2 } ] }`:            `{"a":[1,{"b":2}]}`,
		`{"a":1,"b":2,"\u0061":3}`:                 `{"a":3,"b":2}`,
		`{"x":[{"a":[1],"b":{"a":1},"a":{}},"y"]}`: `{"x":[{"a":{},"b":{"a":1}},"y"]}`,
	} {
		checkRows(t, fixture{text: text}, want)
	}
}

func TestWantedColumns(t *testing.T) {
	lines := []string{
		`{"n":1,"user":{"id":2,"at":{"x":3}}}`,
		`{"user":{"at":{"x":3},"id":2},"other":[{"n":0}],"n":1}`,
		`{" N ":1,"USER":{"Id":2,"at.x":3}}`,
		`{"N":0,"n":1,"user":{"id":0,"at":{"x":3}},"user.id":2}`,
		`{"n":0,"user":{"id":0},"user":{"id":0,"at":{"x":3},"id":2},"n":1}`,
	}
	columns := []string{"user.id", "n", "user.at.x"}
	for _, first := range lines {
		for _, second := range lines {
			const want = `{"user.id":2,"n":1,"user.at.x":3}`
			checkRows(t, fixture{text: first + "\n" + second, columns: columns}, want, want)
		}
	}
	checkRows(t, fixture{text: `{"u":{"id":1}}` + "\n" + `{"u":[{"id":1}]}`, columns: []string{"u.id", "u"}},
		`{"u.id":1,"u":{"id":1}}`, `{"u.id":null,"u":[{"id":1}]}`)
	checkRows(t, fixture{text: `{"Ab":1,"aB":2}`, columns: []string{"ab"}},
		`bad t.jsonl:1: "ab" could be the column "Ab" or "aB": spell it as one of them is`)
}

// The engine fails a job whose column no row has, so it must tell a missing field from null.
func TestAnAbsentFieldIsMissing(t *testing.T) {
	r, err := JSONL.Open(fixture{text: `{"a":null,"u":{"a":null}}`, columns: []string{"a", "b", "u.a", "u.b"}}.whole())
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	got, err := r.Next()
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []row.Kind{row.Null, row.Missing, row.Null, row.Missing} {
		if kind := got.Values[i].Kind(); kind != want {
			t.Errorf("%s is of kind %d, want %d", got.Columns.Names[i], kind, want)
		}
	}
}

func TestASampleOfAStreamStopsEarly(t *testing.T) {
	f := fixture{text: `[{"n":1},{"n":2},{"n":3}]`}
	if diff := cmp.Diff([]string{`{"n":1}`, `{"n":2}`}, readPiece(f.piece(0, 12))); diff != "" {
		t.Error(diff)
	}
}

func TestWriterRefusesTextThatIsNotUTF8(t *testing.T) {
	bad := row.TextValue([]byte("caf\xe9"))
	list, start := row.Begin(nil, row.List)
	for _, c := range []struct {
		name  string
		value row.Value
		want  string
	}{
		{"a", bad, `in the column "a"`},
		{"a", row.End(row.Append(list, bad), start), `in the column "a"`},
		{"caf\xe9", row.NullValue(), `the name of one of the columns "caf\xe9"`},
	} {
		var part bytes.Buffer
		w, _ := JSONL.NewWriter(&part, nil, nil)
		got := fmt.Sprint(w.Write(row.Row{Columns: row.NewColumns(c.name), Values: []row.Value{c.value}}))
		if !strings.Contains(got, c.want) || !strings.Contains(got, "--encoding") {
			t.Errorf("got %s, want %s and --encoding", got, c.want)
		}
		if err := w.Close(); err != nil || part.Len() > 0 {
			t.Errorf("the part has %q, and Close returns %v", part.String(), err)
		}
	}
}
