package tables

import (
	"io"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAQuickPlaceDoesNotReadAllThatComesBeforeThePiece(t *testing.T) {
	const line = `{"a":1}` + "\n"
	content := strings.Repeat(line, 3<<20)
	file := &model.File{Path: "a.jsonl", Size: int64(len(content))}
	for offset, want := range map[int64]struct {
		place    string
		recounts int
	}{
		8 << 20:  {"a.jsonl:1048579", 1},
		20 << 20: {"a.jsonl (line 4 from byte 20971519 on)", 0},
	} {
		opens := 0
		open := func(offset, _ int64) (io.ReadCloser, error) {
			opens++
			return io.NopCloser(strings.NewReader(content[offset:])), nil
		}
		rows := format.Rows{Wanted: &model.RowReading{AllColumns: true}}
		reader := testkit.Must(rows.Open(open, file, &model.Piece{Offset: offset, Length: 100})).(*format.RowReader)
		opens = 0
		var place string
		for range 3 {
			testkit.Must(reader.NextRow())
			place = reader.QuickPlace()
		}
		testkit.Check(t, reader.Close())
		testkit.Equal(t, place, want.place)
		testkit.Equal(t, opens, want.recounts)
	}
}
