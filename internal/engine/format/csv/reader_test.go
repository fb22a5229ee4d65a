package csv

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func utf16(ascii string) string { return strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }

// expect compares what a file shows at several split sizes with want, in which … stands for any text without a slash.
func expect(t *testing.T, f testFile, want string) {
	t.Helper()
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", "[^/]*") + "$")
	for _, size := range []int64{f.size(), 1, 2, 7} {
		if got := f.show(size); !pattern.MatchString(got) {
			t.Errorf("%q naming %q, in pieces of %d:\n got %q\nwant %q", f.text, f.named, size, got, want)
			return
		}
	}
}

const clean = "k|v/a|1/b|2"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, f := range []testFile{
		{text: "k,v\na,1\nb,2\n"},
		{text: "k,v\na,1\nb,2"},
		{text: "k,v\r\na,1\r\nb,\"2\"\r\n"},
		{text: "k,v\r\r\na,\"1\"\r\r\nb,2\r\r\n"},
		{text: "k,v\ra,\"1\"\rb,2\r"},
		{text: "k;v\na;1\nb;2\n"},
		{text: "k\tv\na\t1\nb\t2\n"},
		{text: "k|v\na|1\nb|2\n"},
		{text: "k\tv\na\t1\nb\t2\n", tsv: true},
		{text: "k,v\na,1\nb,2\n", tsv: true},
		{text: "k:v\na:1\nb:2\n", delimiter: ":"},
		{text: "k§v\n\"a\"§1\n§\nb§2\n", delimiter: "§"},
		{text: "k\xa7v\na\xa71\nb\xa72\n", delimiter: "§", encoding: "latin1"},
		{text: "\"k\";\"v\"\n\"a\";\"1\"\n\"b\";\"2\"\n"},
		{text: "sep=;\nk;v\na;1\nb;2\n"},
		{text: "\ufeff\"sep=:\"\r\nk:v\r\na:1\r\nb:2\r\n"},
		{text: "\ufeff\"k\",v\na,1\nb,2\n"},
		{text: "\xff\xfe" + utf16("k\tv\r\na\t1\r\nb\t2\r\n")},
		{text: "\xff\xfe" + utf16("k,v\na,1\nb,2\n"), encoding: "shift_jis"},
		{text: utf16("k,v\na,1\nb,2\n"), encoding: "utf-16le"},
		{text: gzipped("k,v\na,1\nb,2\n")},
		{text: "\n\r\n,\nk,v\n\na,1\n,\n , \n,,,\nb,2\n,\n\n"},
		{text: ";\n;\nk;v\na;1\n;\nb;2\n"},
		{text: "k,v,\na,1,\nb,2,\n"},
		{text: "k,v,,\na,1\nb,2\n"},
		{text: "k,v\na,1,\nb,2,\n"},
		{text: ",k,,v\n,a,,1\n,b,,2\n"},
		{text: "k, v\na, 1\nb,\"2\"\n"},
		{text: "\"k\", \"v\"\n\"a\", \"1\"\n\"b\", 2\n"},
		{text: " k ,\tv\na,1\nb,2\n"},
		{text: "a \"title\nand, more\nk,v\na,1\nb,2\n", headerLines: 2},
		{text: "title\rk,v\ra,1\rb,2\r", headerLines: 1},
		{text: " K ,V\na,1\nb,2\n", spellings: []string{"k", "v"}},
	} {
		for _, f.named = range []string{"", "v", "k,v", "k,other"} {
			expect(t, f, clean)
		}
	}
}

func TestNamesFindTheHeader(t *testing.T) {
	for _, above := range []string{"Sales\n", "Sales,\n,\n", "Sales, by region, 2024\n\n", "Sales\nMade: today\n\n", "\"Sales\" so far\n", "K,\n"} {
		for _, named := range []string{"k", "K,v", "k,other"} {
			expect(t, testFile{text: above + "k,v\na,1\nb,2\n", named: named}, clean)
		}
	}
	for _, c := range []struct{ text, named, want string }{
		{"Sales\nk;v\na;1\nb;2\n", "v", clean},
		{"Sales;\n;\nk;v\na;1\nb;2\n", "v", clean},
		{"K,North\nk,v\na,1\nb,2\n", "k,v", clean},
		{"a, b;c\n1,5;2\n", "c", "a, b|c/1,5|2"},
		{"k,v\nk,v\n", "k,v", "k|v/k|v"},
		// A cell of data does not win over a proper first row.
		{"k,v\nx,y\n", "k,x,y", "k|v/x|y"},
		{",word\n0,word\n", "word", "column1|word/0|word"},
		{"tag\na\nx;tag\n", "tag", "tag/a/x;tag"},
		{"k,v\ncolor,red\n", "color", `f:1: …none of the columns…("color"), but only "k", "v". Line 2…--header-lines 1`},
		{"id,tags\n1,x;color;y\n", "color", "f:1: …none of the columns…"},
		{"K\nk;v\na;1\n", "k", "f:1: …--header-lines 1…--delimiter…"},
		{"k,v\na,1\n", "x", `f:1: …but only "k", "v"…--header-lines…--delimiter`},
		{"k,v\n", "x", "k|v"},
		{strings.Repeat("title\n", windowRows) + "k,v\n", "k", "f:1: …below the first 100 rows, give --header-lines…"},
	} {
		expect(t, testFile{text: c.text, named: c.named}, c.want)
	}
}

func TestRows(t *testing.T) {
	for _, c := range []struct {
		file testFile
		want string
	}{
		{testFile{text: ""}, ""},
		{testFile{text: "\n,,\n"}, ""},
		{testFile{text: "k,v"}, "k|v"},
		{testFile{text: "k,v\n\"a\r\nb\",\"\"\"\"\n5\" disk,x\"\"\n"}, "k|v/a\r\nb|\"/5\" disk|x\"\""},
		{testFile{text: "\"a\rb\",c\n1\r2,3\n"}, "a\rb|c/1\r2|3"},
		{testFile{text: "k\n\n\"\"\na\n"}, "k//a"},
		{testFile{text: "k,v\n\"\",\n"}, "k|v/|"},
		{testFile{text: "n,K,v\n1,a,2\n", columns: "k,x,n,v.field"}, "n|K|v/a|<missing>|1|<missing>"},
		{testFile{text: "a,A\n1,2\n", spellings: []string{"a"}}, "a|A/1|2"},
		{testFile{text: "Ab,aB\n1,2\n", spellings: []string{"ab"}}, `f:1: "ab" could be the column "Ab" or "aB"…`},
		{testFile{text: "\"\",column1\n1,a\n"}, "column1_|column1/1|a"},
		{testFile{text: "k,v,\na,1,note\n", named: "k"}, "k|v|column3/a|1|note"},
		{testFile{text: "k, v\na, 1\nb,2\n"}, "k|v/a| 1/b|2"},
		{testFile{text: "k, v\n a, \"5\"\"\"\n"}, "k|v/ a|5\""},
		{testFile{text: "a;b\n1,5;2\n"}, "a|b/1,5|2"},
		{testFile{text: "a\n1,5\n", decimalComma: true, named: "a"}, "a/1,5"},
		{testFile{text: "a,x\tb\n1,5\t2\n", tsv: true}, "a,x|b/1,5|2"},
		{testFile{text: "Stra\xdfe,v\n\"\x80\"\"\",\xe9\n", encoding: "windows-1252", named: "straße"}, "Straße|v/€\"|é"},
		{testFile{text: "k,v\n\x83\x7c,1\n", encoding: "shift_jis"}, "k|v/ポ|1"},
		{testFile{text: "\ufeffk\né\n", encoding: "latin1"}, "k/é"},

		// Reading goes on after these.
		{testFile{text: "k,v\n1234,678\r\n1234,6789\na,1\n", maxRecord: 8}, "k|v/1234|678/f:3: the row is longer than --max-record (8 bytes)/a|1"},
		{testFile{text: "k,v\n\"123456789012345,\",\"6\"\"789012345\"\na,1\n1234567890", maxRecord: 8}, "k|v/f:2: …longer…/a|1/f:4: …longer…"},
		{testFile{text: "k,v\na\nb,2,3\nc,3\n", named: "k"}, "k|v/f:2: the row has 1 cell, but the header on line 1 has 2/f:3: …3 cells…in quotes…/c|3"},
		{testFile{text: "k,v\na,1\nb,c,\n", named: "k"}, "k|v/a|1/f:3: the row has 3 cells…"},
		{testFile{text: "k,v\n\"a\nb\",1\n\"c\"d\",2\ne,3\n"}, "k|v/a\nb|1/f:4: text follows the closing quote…/e|3"},
		{testFile{text: "k,v\n\"a,1\n\"b\",2\nc,3\n"}, "k|v/f:2: a quoted cell runs on for 1 more line…/c|3"},
		{testFile{text: "Sales\nk,v\n"}, "Sales/f:2: …--header-lines…--delimiter"},
		{testFile{text: "Who,,What\nk,v,n\n"}, "Who|What/f:2: cell 2 has a value…--header-lines…"},
		{testFile{text: "Sales,\nk,v\n"}, "Sales/f:2: cell 2 has a value…--header-lines…"},
		{testFile{text: "a;b\n1,5;2\n3\n"}, "a|b/1,5|2/f:3: …--delimiter"},

		// These are final.
		{testFile{text: "k,v\na,1\n\"b\nc\",\"2\n\"\"\nd,3\n"}, "k|v/a|1/f:4: a quote opens a cell on this line, and never closes"},
		{testFile{text: "k,v\n1234,\"6789012\n\"\na,1\n", maxRecord: 8}, "k|v/f:2: the row is longer…/f:2: …ends within quotes"},
		{testFile{text: "k,v\na,\"1\nb,2\nc,3\nd,4\n", maxRecord: 8}, "k|v/f:2: a quote opens…within --max-record…"},
		{testFile{text: "\nk,v, k\n"}, `f:2: columns 1 and 3 are both named "k"…`},
		{testFile{text: "\"k,v\n"}, "f:1: a quote opens…"},
		{testFile{text: "K,k \n", columns: " k"}, `f: " k" could be the column…`},
		{testFile{text: "a,x;b\n1,5;2\n"}, `f:1: cells could be separated by "," or by ";"…--delimiter`},
		{testFile{text: "Sales\nk;v\na;1\n"}, "f:1: …--header-lines 1…--delimiter…"},
		{testFile{text: "k,v\na,1\n", headerLines: 1, named: "k"}, "f:2: …only the lines above the header…"},
		{testFile{text: "k,v\na,1\nb,2\n", headerLines: 1}, "f:2: …only the lines above the header…"},
		{testFile{text: utf16("k,v\na,1\n")}, "f:1: …--encoding utf-16le…"},
		{testFile{text: "k\n", encoding: "klingon"}, `--encoding "klingon" is not known…`},
	} {
		expect(t, c.file, c.want)
	}
}

func TestCellsKnowTheirKind(t *testing.T) {
	f := testFile{text: "a;b;c\n1.234,5;;\"\"\n", decimalComma: true}
	r, err := CSV.Open(f.piece(0, f.size()))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	got, err := r.Next()
	if err != nil {
		t.Fatal(err)
	}
	if n, err := got.Values[0].Number(); err != nil || string(n.Append(nil)) != "1234.5" {
		t.Errorf("the number is %s, %v", n.Append(nil), err)
	}
	if text := write(t, CSV, got.Columns.Names, got.Values); text != "a,b,c\n\"1.234,5\",,\"\"\n" {
		t.Errorf("it is written as %q", text)
	}
}

func TestOnlyStoredBytesAreSplittable(t *testing.T) {
	for i, f := range []testFile{
		{text: "\ufeffk,v\r\n"}, {text: "k,v\n", encoding: "cp1252"},
		{text: gzipped("k,v\n")}, {text: "\xff\xfe" + utf16("k,v\n")}, {text: "k,v\n", encoding: "gbk"}, {text: "k,v\ra,1\r"},
	} {
		got, err := CSV.Inspect(f.piece(0, f.size()))
		if err != nil || got.Splittable != (i < 2) {
			t.Errorf("%q: %+v, %v", f.text, got, err)
		}
	}
}

func TestSampleOfCompressedFileCountsItsText(t *testing.T) {
	f := testFile{text: gzipped("k\n" + strings.Repeat("a\n", 1000))}
	if got, err := f.readPiece(0, 12); len(got) != 5 || err != nil {
		t.Errorf("%d rows, %v", len(got), err)
	}
}

func TestTruncatedFileIsCorrupt(t *testing.T) {
	whole := gzipped("k\n" + strings.Repeat("a\n", 100_000))
	f := testFile{text: whole[:len(whole)-6]}
	_, err := f.read(f.size())
	if _, ok := errors.AsType[*format.CorruptError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestWidestTable(t *testing.T) {
	names := make([]string, row.MaxColumns)
	for i := range names {
		names[i] = fmt.Sprint("a rather long name ", i)
	}
	line := strings.Join(names, ",")
	f := testFile{text: line + "\n" + line + "\n" + line + ",x\n", named: names[len(names)-1]}
	got, err := f.read(f.size())
	if err != nil || len(got) != 2 || strings.Join(got[0].Cells, ",") != line || !strings.Contains(got[1].Bad, "20001 cells") {
		t.Errorf("%d rows, %v", len(got), err)
	}
	f = testFile{text: line + ",x\n"}
	if got := f.show(f.size()); !strings.Contains(got, "20001 columns") {
		t.Errorf("got %.100s", got)
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestEndlessRowIsRefusedInBoundedMemory(t *testing.T) {
	const limit = 1 << 20
	for start, filler := range map[string]endless{"": 'x', "k": ',', "k\n\"": '\n', "k,v\n": ',', "k,v\na,1\n": '"'} {
		open := func(_, _ int64) (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(start), filler)), nil
		}
		const size = 1 << 40
		file := format.NewTableFile(open, &model.File{Path: "f", Size: size}, &model.Piece{Length: size}, nil, format.Options{MaxRecord: limit})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r, err := CSV.Open(file)
		for err == nil {
			_, err = r.Next()
		}
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !strings.Contains(err.Error(), "--max-record") || used > 6*limit {
			t.Errorf("%q: %v, after allocating %d bytes", start, err, used)
		}
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	f := testFile{text: "k,v\n" + strings.Repeat("\"a\"\"b\",1\n", 100_000)}
	r, err := CSV.Open(f.piece(0, f.size()))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	w := newWriter(io.Discard, []string{"k", "v"}, ",")
	allocations := testing.AllocsPerRun(1, func() {
		for range 40_000 {
			next, err := r.Next()
			if err != nil || w.Write(next) != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations != 0 || f.opens != 1 {
		t.Errorf("%v allocations, and %d opens", allocations, f.opens)
	}
}

func salesFile(rows int) testFile {
	var text strings.Builder
	text.WriteString("id,time,region,customer,product,note,quantity,amount\n")
	for i := range rows {
		note := strings.Repeat("note ", 4+i*i%7)
		if i*i%11 < 3 {
			note = `"` + note + `, and more"`
		}
		fmt.Fprintf(&text, "%d,2026-04-14 00:46:23,Zürich,c%d,product-%d,%s,%d,%d.61\n", i, i*7919%1e6, i%2000, note, i%20, i%999)
	}
	return testFile{text: text.String(), named: "region,product,amount", columns: "region,product,amount"}
}

func BenchmarkRead(b *testing.B) {
	for _, rows := range []int{100, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			f := salesFile(rows)
			b.SetBytes(f.size())
			for b.Loop() {
				r, err := CSV.Open(f.piece(0, f.size()))
				for err == nil {
					_, err = r.Next()
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
				r.Close()
			}
		})
	}
}
