package tables

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// kept gives all that each format keeps of a row. CSV keeps only text, and JSON has fewer types than Parquet.
var kept = map[string]func(row.Row) string{
	"csv":   namesAndText,
	"tsv":   namesAndText,
	"jsonl": func(r row.Row) string { return string(row.AppendObject(nil, r)) },
	"parquet": func(r row.Row) string {
		var all []byte
		for i, v := range r.Values {
			all = fmt.Appendf(all, "%q %s %s %x\n", r.Columns.Names[i], types.String(r.Columns.Type(i)), v, row.Append(nil, v))
		}
		return string(all)
	},
}

func namesAndText(r row.Row) string {
	return fmt.Sprintf("%q %s", r.Columns.Names, row.AppendLine(nil, r.Values))
}

// memoryFiles is the input of a job.
type memoryFiles struct {
	files    []*model.File
	contents map[string][]byte
}

func (m *memoryFiles) write(t *testing.T, table format.Table, codec string, schema *model.Schema, rows []row.Row) {
	var stored bytes.Buffer
	path := fmt.Sprint("/", len(m.files), table.Info().Suffixes[0])
	part, finish := io.Writer(&stored), func() error { return nil }
	if codec != "" && !table.Info().Binary {
		compressor := testkit.Must(compression.NewWriter(codec, &stored))
		part, finish = compressor, compressor.Close
		path += testkit.Must(compression.Suffix(codec))
	}
	w, err := table.NewWriter(part, schema, &model.Writing{Compression: codec})
	testkit.Check(t, err)
	for _, r := range rows {
		testkit.Check(t, w.Write(r))
	}
	testkit.Check(t, w.Close())
	testkit.Check(t, finish())
	m.files = append(m.files, &model.File{Path: path, Size: int64(stored.Len())})
	m.contents[path] = stored.Bytes()
}

func (m *memoryFiles) opener(file *model.File) format.Opener {
	return func(offset, _ int64) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(m.contents[file.Path][offset:])), nil
	}
}

// read cuts the files as the planner does, and reads every piece as a task does. It returns how many there were.
func (m *memoryFiles) read(t *testing.T, wanted *model.RowReading, splitSize int64, use func(row.Row)) (pieces int) {
	rows := format.For(&model.Spec{MaxRecord: 1 << 20}, wanted)
	splits, err := split.Splitter{Files: m.files, Format: rows, Open: m.opener, Size: splitSize, SplitCSV: true}.Splits(1 << 20)
	testkit.Check(t, err)
	for _, s := range splits {
		for _, piece := range s.Pieces {
			file := m.files[piece.File]
			reader, err := rows.Open(m.opener(file), file, piece)
			testkit.Check(t, err)
			testkit.Check(t, format.Each(reader.(*format.RowReader).NextRow, func(r row.Row) error {
				use(r)
				return nil
			}))
			testkit.Check(t, reader.Close())
			pieces++
		}
	}
	return pieces
}

func TestAnyRowsComeBackFromAnyFormatAtAnySplitSize(t *testing.T) {
	for _, table := range format.Tables {
		files, pieces := 0, 0
		for seed := range uint64(100) {
			t.Run(fmt.Sprint(table.Info().Name, "/", seed), func(t *testing.T) {
				g, keep := rowtest.New(seed), kept[table.Info().Name]
				schema := g.Schema(g.IntN(4))
				// Some of the columns, in any order, or all of them.
				wanted := &model.RowReading{AllColumns: g.IntN(2) == 0}
				selector := row.NewSelector(schema.Names()...)
				if !wanted.AllColumns {
					for _, i := range g.Perm(len(schema.Columns))[:1+g.IntN(len(schema.Columns))] {
						wanted.Columns = append(wanted.Columns, schema.Columns[i].Name)
					}
					wanted.Named = wanted.Columns
					selector = row.NewSelector(wanted.Columns...)
				}

				input := &memoryFiles{contents: map[string][]byte{}}
				var want []string
				for range 1 + g.IntN(3) {
					rows := g.Rows(schema, rowtest.OneOf(g, 0, 1, g.IntN(50), g.IntN(50)))
					input.write(t, table, rowtest.OneOf(g, "", "", "", "", "gzip", "zstd"), schema, rows)
					for _, r := range rows {
						want = append(want, keep(testkit.Must(selector.Select(r))))
					}
				}
				var size int64
				for _, file := range input.files {
					size += file.Size
				}
				for _, splitSize := range []int64{1 + size, 1 + g.Int64N(1+size), 1 + size/40} {
					var got []string
					pieces += input.read(t, wanted, splitSize, func(r row.Row) { got = append(got, keep(r)) })
					files += len(input.files)
					testkit.Equal(t, got, want)
				}
			})
		}
		if pieces < 2*files {
			t.Errorf("%s: %d files were cut into only %d pieces", table.Info().Name, files, pieces)
		}
	}
}
