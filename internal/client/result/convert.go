package result

import (
	"bufio"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// convert reads the parts' rows, and writes them as one table.
func (p printer) convert(to io.Writer, table format.Table) error {
	info := table.Info()
	rows := format.Rows{Wanted: &model.RowReading{AllColumns: true, NeedsUtf8: info.NeedsUTF8}}
	schema, err := p.columns(rows, info.Needs)
	if err != nil {
		return err
	}
	write := func(to io.Writer) error { return p.writeRows(to, rows, table, schema) }
	if info.Binary { // It compresses within itself.
		return write(to)
	}
	return p.compressed(to, write)
}

func (p printer) writeRows(to io.Writer, rows format.Rows, table format.Table, schema *model.Schema) error {
	buffered := bufio.NewWriterSize(to, 64<<10)
	writer, err := table.NewWriter(buffered, schema, &model.Writing{Format: table.Info().Name, Compression: p.compression})
	if err != nil {
		return err
	}
	selector := row.NewSelector(schema.Names()...)
	err = p.eachRow(rows, func(r row.Row, _ func() string) (err error) {
		if schema != nil {
			if r, err = selector.Select(r); err != nil {
				return err
			}
		}
		return writer.Write(r)
	})
	if err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// columns returns what a writer needs to know before the first row, which may be nothing. Unless all the parts declare
// that, and agree, it takes a pass over the rows.
func (p printer) columns(rows format.Rows, needs format.Knowledge) (*model.Schema, error) {
	if needs == format.NoColumns {
		return nil, nil
	}
	var declared *model.Schema
	enough := true
	for _, part := range p.parts {
		if part.Size == 0 {
			continue
		}
		_, found, err := rows.Inspect(p.opener(part), part)
		if err != nil {
			return nil, err
		}
		if declared == nil && found.Known > format.NoColumns {
			declared = found.Schema
		}
		enough = found.Known >= needs && proto.Equal(found.Schema, declared)
		if !enough {
			break
		}
	}
	if enough && declared != nil {
		return declared, nil
	}
	learner := types.NewLearner(&model.Describing{Types: needs == format.ColumnTypes, Known: declared})
	if err := p.eachRow(rows, learner.Add); err != nil {
		return nil, err
	}
	return learner.Schema()
}

func (p printer) eachRow(rows format.Rows, use func(r row.Row, place func() string) error) error {
	for _, part := range p.parts {
		opened, err := rows.Open(p.opener(part), part, &model.Piece{Length: part.Size})
		if err != nil {
			return err
		}
		reader := opened.(*format.RowReader)
		place := reader.Place
		err = format.Each(reader.NextRow, func(r row.Row) error { return use(r, place) })
		reader.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
