package csv

import (
	stdcsv "encoding/csv"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

func randomText(random *rand.Rand, most int, parts ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

func expectSameInPieces(t *testing.T, f testFile, sizes ...int64) {
	t.Helper()
	want, wantErr := f.read(f.size())
	for _, size := range sizes {
		got, err := f.read(size)
		if !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%.300q with a limit of %d, in pieces of %d:\n got %.20q, %v\nwant %.20q, %v", f.text, f.maxRecord, size, got, err, want, wantErr)
		}
	}
}

func TestAnyCellsThereAndBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	parts := []string{"a", "é", " ", ",", ";", "\t", "|", "\"", "\n", "\r", "\r\n", "=", "\xff", "sep=", "\ufeff"}
	for range 300 {
		f := testFile{tsv: random.IntN(2) == 0}
		names := make([]string, 1+random.IntN(3))
		for i := range names {
			names[i] = strings.TrimSpace(randomText(random, 2, parts...) + fmt.Sprint(i))
		}
		var want [][]string
		var rows [][]row.Value
		for range random.IntN(6) {
			texts := make([]string, len(names))
			for i := range texts {
				texts[i] = randomText(random, 3, parts...)
			}
			want = append(want, texts)
			rows = append(rows, cells(texts...))
		}
		f.text = write(t, f.table(), names, rows...)
		inspection, err := f.table().Inspect(f.piece(0, f.size()))
		if err != nil || !slices.Equal(inspection.Schema.Names(), names) {
			t.Fatalf("%q has %v, %v", f.text, inspection, err)
		}
		for size := int64(1); size <= f.size(); size++ {
			got, err := f.read(size)
			if err != nil || !slices.EqualFunc(got, want, func(a result, b []string) bool { return slices.Equal(a.Cells, b) }) {
				t.Fatalf("%q in pieces of %d: %q, %v", f.text, size, got, err)
			}
		}
	}
}

// A low limit makes the windows small, so that they seldom reach the header.
func TestAnyTextHasTheSameRowsAndErrorsInPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 400 {
		parts := []string{"a", ",", "\n", "\n", "\r\n", "a,b\n", "\"", "\"\"", "\"\n\""}
		text := "k,v\n" + randomText(random, 100, parts[:4+random.IntN(6)]...)
		expectSameInPieces(t, testFile{text: text, named: "k,v", maxRecord: 8 + random.Int64N(40)}, 1, 2+random.Int64N(30))
	}
}

func TestCellsThatLookLikeRows(t *testing.T) {
	for _, rows := range []string{
		strings.Repeat("a,\""+strings.Repeat("b,2\n", 50)+"\"\n", 400),
		"a,\"" + strings.Repeat("b,2\n", 100_000) + "\"\nc,3\n",
		strings.Repeat("a,\""+strings.Repeat("b,\"\"\"\"\n", 3000)+"\"\nc,3\n", 5),
		// This stays valid if its quotes are paired the other way.
		strings.Repeat("\"\n,\n\",\"\n,\n\"\n", 5000),
	} {
		f := testFile{text: "k,v\n" + rows, named: "k,v", maxRecord: 1 << 20}
		got, err := f.read(f.size())
		if err != nil || slices.ContainsFunc(got, func(r result) bool { return r.Bad != "" }) {
			t.Fatalf("%.40q is bad: %v", rows, err)
		}
		expectSameInPieces(t, f, f.size()/7, f.size()/23)
	}
}

func TestPieceReadsLittleBeyondItself(t *testing.T) {
	const head = 160 << 10
	plain := "k,v\n" + strings.Repeat("abc,123\n", 1<<20)
	for _, c := range []struct {
		file testFile
		most int
	}{
		{salesFile(50_000), head},
		{testFile{text: plain, maxRecord: 2 << 20}, head + 3200<<10},
		{testFile{text: plain, sampled: true}, head + 1100<<10},
	} {
		got, err := c.file.readPiece(c.file.size()-5000, 1000)
		if err != nil || len(got) == 0 || c.file.bytesRead > c.most {
			t.Errorf("%.20q: %d rows from %d bytes, %v", c.file.text, len(got), c.file.bytesRead, err)
		}
	}
}

func TestSampleReportsOnlyRealBadRows(t *testing.T) {
	lines := strings.Repeat("one cell\n", 2*sampleWindow/9)
	for text, isBad := range map[string]bool{"k,v\n" + lines: true, "k,v\na,\"" + lines + "\"\n": false} {
		f := testFile{text: text, named: "k,v", sampled: true}
		got, err := f.readPiece(f.size()-100, 50)
		if err != nil || (len(got) > 0) != isBad {
			t.Errorf("%.20q: %q, %v", text, got, err)
		}
	}
}

func TestMarksAreTheSameOnEveryMachine(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	set := markSet{',', quote, '\n', 0xa7}
	for range 500 {
		parts := []string{",", "\"", "\n", "\xa7", "\x00", "\xac", "-", "\xff", "some longer text without any marks"}
		text := []byte(randomText(random, 600, parts[:1+random.IntN(len(parts))]...))
		from := random.IntN(len(text) + 1)
		for _, mark := range []func(*markList, *markSet, []byte, int) (int, int){findMarks, markChunks, markChunksPortably} {
			var marks markList
			end, count := mark(&marks, &set, text, from)
			want := []int{}
			for i := from; i < end; i++ {
				if slices.Contains(set[:], text[i]) {
					want = append(want, i)
				}
			}
			if !slices.Equal(marks[:count], want) || count < enoughMarks && end+chunkSize <= len(text) {
				t.Fatalf("%q from %d to %d: got %v, want %v", text, from, end, marks[:count], want)
			}
		}
	}
}

// FuzzRows compares rows with those of encoding/csv, where that accepts them, and with themselves in pieces.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{"a,1\n", "\"a\"\"\nb\",\"\"\r\n,\nc,d", "a\"b,\"c\"d\n\"e", "a\nb,c,d\n"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, rows string, size uint8) {
		if len(rows) > 400 {
			return
		}
		file := testFile{text: "k,v\nfirst,row\n" + rows, named: "k,v", maxRecord: 30}
		expectSameInPieces(t, file, int64(size)+1)

		// encoding/csv drops the CR of a quoted CRLF, and keeps rows that are blank.
		file.text = strings.ReplaceAll(file.text, "\r", "")
		file.maxRecord = 0
		want, err := stdcsv.NewReader(strings.NewReader(file.text)).ReadAll()
		if err != nil {
			return
		}
		results, err := file.read(file.size())
		got := want[:1:1]
		for _, found := range results {
			got = append(got, found.Cells)
		}
		isEmpty := func(cells []string) bool { return cells != nil && strings.Trim(strings.Join(cells, ""), " \t") == "" }
		if err != nil || !reflect.DeepEqual(slices.DeleteFunc(got, isEmpty), slices.DeleteFunc(want, isEmpty)) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

// FuzzHeader checks that any start of a file gives every piece the same columns, or the same error.
func FuzzHeader(f *testing.F) {
	for _, seed := range []string{"sep=;\nk;v\n1;2\n", "title,,\n\n,k,v,\n0,a,1,\n", "\"k\"x\r\"v\r", ";\n,\n|\n\"\""} {
		f.Add(seed, "k,v", uint8(0))
		f.Add(seed, "", uint8(1))
	}
	f.Fuzz(func(t *testing.T, text, named string, dropped uint8) {
		file := testFile{text: text, named: named, headerLines: int64(dropped % 3), maxRecord: 50}
		if whole, pieces := file.show(file.size()), file.show(1+file.size()/5); whole != pieces {
			t.Fatalf("whole: %q\nin pieces: %q", whole, pieces)
		}
	})
}
