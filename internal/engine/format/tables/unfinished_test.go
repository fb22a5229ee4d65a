package tables

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// readPlanned reads a file that holds text, and was planned when it had size bytes.
func readPlanned(path, text string, size int, grown bool, wanted *model.RowReading, splitSize int64) (records string, unfinished bool, _ error) {
	file := &model.File{Path: path, Size: int64(size), Grown: grown}
	m := &memoryFiles{files: []*model.File{file}, contents: map[string][]byte{path: []byte(text)}}
	f := format.For(&model.Spec{MaxRecord: 1 << 10}, wanted)
	splits, err := split.Splitter{Files: m.files, Format: f, Open: m.opener, Size: splitSize, SplitCSV: true}.Splits(1 << 10)
	if err != nil {
		return "", false, err
	}
	for _, s := range splits {
		for _, piece := range s.Pieces {
			reader, err := f.Open(m.opener(file), file, piece)
			if err != nil {
				return "", false, err
			}
			err = format.Each(reader.NextBytes, func(lines []byte) error {
				records += string(lines)
				return nil
			})
			unfinished = unfinished || format.ReadUnfinished(reader)
			reader.Close()
			if err != nil {
				return "", false, err
			}
		}
	}
	return records, unfinished, nil
}

func TestAGrownFileGivesItsWholeRecordsWhereverItWasCut(t *testing.T) {
	lines := []string{"one\n", "\n", "two\r\n", "上 three\n"}
	var utf16 []string
	for _, line := range lines {
		utf16 = append(utf16, testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(line)))
	}
	utf16[0] = "\xff\xfe" + utf16[0]
	rows := &model.RowReading{AllColumns: true}
	for _, c := range []struct {
		path    string
		wanted  *model.RowReading
		records []string
	}{
		{"/log", nil, lines},
		{"/utf16", nil, utf16},
		{"/as-rows.tsv", &model.RowReading{AllColumns: true, LineColumn: "line"}, lines},
		{"/log.jsonl", rows, []string{`{"a":1}` + "\n", `{"a":"}"}` + "\r\n", `{"a":{"b":23}}` + "\n"}},
		{"/log.csv", rows, []string{"a,b\n", "1,23\n", "\"x\ny\n\",\"\"\"\n\"\r\n", "4,\"5,6\n7,8\"\n"}},
		{"/log.tsv", rows, []string{"a\tb\n", "\"x\ny\"\t12\n", "3\t4\n"}},
	} {
		text := strings.Join(c.records, "")
		whole, next := 0, 0
		for size := 1; size <= len(text); size++ {
			if size == whole+len(c.records[next]) {
				whole, next = size, next+1
			}
			want, _, err := readPlanned(c.path, text[:whole], whole, false, c.wanted, 1<<10)
			testkit.Check(t, err)
			for _, splitSize := range []int64{1, 5, 1 << 10} {
				got, unfinished, err := readPlanned(c.path, text, size, true, c.wanted, splitSize)
				if got != want || unfinished || err != nil {
					t.Fatalf("%s, grown from %d bytes, in splits of %d: got %q, %t, %v; want %q", c.path, size, splitSize, got, unfinished, err, want)
				}
				// Until it grows, a reader must fail or own up to whatever growth would take back.
				got, unfinished, err = readPlanned(c.path, text[:size], size, false, c.wanted, splitSize)
				if err == nil && (got != want && !unfinished || size == whole && unfinished) {
					t.Fatalf("%s, of %d bytes, in splits of %d: got %q, %t", c.path, size, splitSize, got, unfinished)
				}
			}
		}
	}
}
