package tables

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// transcript lists a piece's rows, some of their places, and the error that ends them. take says how much of a batch to pass.
func transcript(reader format.RowBatches, take func(rows int) int) (lines map[int]string, places map[int]string, batched int) {
	lines, places = map[int]string{}, map[int]string{}
	for {
		next, err := reader.NextRow()
		if err != nil {
			lines[len(lines)] = err.Error()
			return lines, places, batched
		}
		lines[len(lines)] = next.String()
		if take != nil {
			batch := reader.Ahead()
			taken := take(batch.Len)
			for i := range taken {
				r := row.Row{Columns: batch.Columns, Values: make([]row.Value, len(batch.Vectors))}
				batch.CopyRow(r.Values, i)
				lines[len(lines)] = r.String()
			}
			reader.Pass(taken)
			batched += taken
		}
		places[len(lines)] = reader.Place()
	}
}

func TestBatchesHoldTheRowsThatNextRowWouldReturn(t *testing.T) {
	long := strings.Repeat("x", 20<<10)
	for name, c := range map[string]struct {
		header     string
		usual, odd []string
	}{
		"a.csv": {"a,b\n", []string{"%d,x\n", "%d,\"y\"\"\nz\"\r\n", "%d,\"\"\n"}, []string{"\n", " ,\n", "7," + long + "\n", "1,2,3\n", "\"a\"b,c\n", "n,o\n"}},
		"a.jsonl": {
			"", []string{`{"a":%d,"b":"x"}` + "\n", `{"a":%d,"b":["\n"]}` + "\n"},
			[]string{"\n", `{"b":1}` + "\n", `{"b":"` + long + `"}` + "\n", `{"c":1,"a":2}` + "\n", "{\n"},
		},
	} {
		total := 0
		for seed := range uint64(30) {
			random := rand.New(rand.NewPCG(seed, 0))
			content := c.header
			for i := range 300 {
				content += fmt.Sprintf(c.usual[random.IntN(len(c.usual))], i)
				if random.IntN(60) == 0 {
					content += c.odd[random.IntN(len(c.odd))]
				}
			}
			content = content[:len(content)-random.IntN(2)]
			wanted := []*model.RowReading{
				{AllColumns: true}, {Columns: []string{"b", "none", "a"}},
				{AllColumns: true, Types: []*model.Column{{Name: "a", Type: &model.Type{Kind: model.Type_KIND_INT, Bits: 64}}}},
			}[seed%3]
			file := &model.File{Path: name, Size: int64(len(content))}
			piece := &model.Piece{Length: file.Size - int64(seed%2)*file.Size/3}
			open := func() *format.RowReader {
				opener := func(offset, _ int64) (io.ReadCloser, error) {
					return io.NopCloser(strings.NewReader(content[offset:])), nil
				}
				reader := testkit.Must(format.Rows{Wanted: wanted}.Open(opener, file, piece)).(*format.RowReader)
				t.Cleanup(func() { reader.Close() })
				return reader
			}
			want, wantPlaces, _ := transcript(open(), nil)
			got, places, batched := transcript(open().InBatches(), func(rows int) int { return min(rows, random.IntN(2*rows+1)) })
			testkit.Equal(t, got, want)
			for at, place := range places {
				testkit.Equal(t, place, wantPlaces[at])
			}
			total += batched
		}
		if total < 1000 {
			t.Errorf("only %d rows of %s came in batches", total, name)
		}
	}
}
