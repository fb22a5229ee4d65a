package parquet

import (
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A reader reads the rows of a piece, one row group after another.
type reader struct {
	fetcher fetcher
	footer  *footer
	// groups has the piece's row groups that have not been started.
	groups []groupPlace
	// The piece has no row before fromRow, and none from toRow on. Only a sample has less than whole groups.
	fromRow, toRow int64

	columns   []*columnReader
	outputs   []outputColumn
	assembler assembler
	shared    sharedState
	row       row.Row
	ahead     []row.Vector

	// nextRow counts from 0 at the start of the file. The current group has rows for the piece until groupEnd.
	nextRow, groupEnd int64
	// endsWithGroup says that the columns must end at groupEnd too.
	endsWithGroup bool
	err           error
}

// newReader reads only the footer.
func newReader(file *format.TableFile) (*reader, error) {
	r := &reader{fetcher: fetcher{file: file}, assembler: assembler{limit: min(file.RecordLimit(), maxRowBytes)}}
	r.shared.decompressor.budget = &r.shared.budget
	var err error
	if r.footer, err = readFooter(&r.fetcher); err != nil {
		return nil, err
	}
	if err := r.selectColumns(file.Wanted); err != nil {
		return nil, err
	}
	r.row.Values = make([]row.Value, len(r.outputs))
	window := min(max(allWindows/max(len(r.columns), 1), minWindow), maxWindow)
	if file.Piece.Sampled {
		window = min(window, sampleWindow)
	}
	for _, c := range r.columns {
		c.allocate(min(max(allBatches/len(r.columns), minBatch), maxBatch))
		c.stream.window = int64(window)
	}
	r.selectGroups(file)
	return r, nil
}

// selectGroups gives a piece the row groups that start within it, and a sample the same share of the rows as of the bytes.
func (r *reader) selectGroups(file *format.TableFile) {
	start, end := file.Piece.Offset, file.Piece.Offset+file.Piece.Length
	r.toRow = r.footer.rows
	if file.Piece.Sampled {
		r.fromRow, r.toRow = shareOf(r.footer.rows, start, file.Size), shareOf(r.footer.rows, end, file.Size)
		start, end = 0, file.Size
	}
	for _, g := range r.footer.groups {
		if start <= g.start && g.start < end && max(g.firstRow, r.fromRow) < min(g.firstRow+g.rows, r.toRow) {
			r.groups = append(r.groups, g)
		}
	}
}

// shareOf returns rows*part/whole, rounded up.
func shareOf(rows, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(rows), uint64(min(part, whole)))
	share, rest := bits.Div64(high, low, uint64(whole))
	return int64(share + min(rest, 1))
}

func (r *reader) Next() (row.Row, error) {
	if r.nextRow >= r.groupEnd {
		if err := r.nextGroup(); err != nil {
			return row.Row{}, err
		}
	}
	r.nextRow++
	r.assembler.encoded = r.assembler.encoded[:0]
	values := r.row.Values[:len(r.outputs)]
	size := 0
	for i := range values {
		out := &r.outputs[i]
		if c := out.flat; c != nil {
			if err := c.ready(); err != nil {
				return row.Row{}, r.fail(err)
			}
			v := &c.values[c.next]
			c.next++
			values[i] = *v
			size += len(v.Bytes())
		} else if out.nested != nil {
			v, err := r.assembler.read(out.nested)
			if err != nil {
				return row.Row{}, r.fail(err)
			}
			if out.key != "" {
				v = v.Field(out.key)
			}
			values[i] = v
		}
	}
	if size+len(r.assembler.encoded) > r.assembler.limit {
		return row.Row{}, r.fail(rowTooLong(r.assembler.limit))
	}
	return r.row, nil
}

func rowTooLong(limit int) error {
	if limit == maxRowBytes {
		return refusef("it is longer than %d bytes, which is the limit", limit)
	}
	return refusef("it is longer than --max-record (%d bytes)", limit)
}

// fail ends the reading with an error of the current row.
func (r *reader) fail(err error) error {
	r.groupEnd = 0
	r.err = explain(r.fetcher.file.Path, fmt.Sprintf("row %d: ", r.nextRow), err)
	return r.err
}

func (r *reader) nextGroup() error {
	if r.err != nil {
		return r.err
	}
	for _, c := range r.columns {
		if r.endsWithGroup && !c.atEnd() {
			return r.fail(c.named(errors.New("it has more rows than its row group")))
		}
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	g := r.groups[0]
	r.nextRow, r.groupEnd = max(g.firstRow, r.fromRow), min(g.firstRow+g.rows, r.toRow)
	r.endsWithGroup = r.groupEnd == g.firstRow+g.rows
	if err := r.startColumns(g); err != nil {
		r.nextRow++
		return r.fail(err)
	}
	r.groups = r.groups[1:]
	return nil
}

func (r *reader) startColumns(g groupPlace) error {
	if len(r.columns) == 0 {
		return nil
	}
	if err := r.fetcher.holdIfTiny(r.groups); err != nil {
		return err
	}
	places := g.chunkPlaces(make([]chunkPlace, 0, len(r.footer.leaves)))
	streams := make([]*chunkStream, len(r.columns))
	for i, c := range r.columns {
		c.startChunk(places[c.leaf.leaf])
		streams[i] = &c.stream
	}
	if err := r.fetcher.join(streams); err != nil {
		return err
	}
	for _, c := range r.columns {
		if err := c.skipRows(r.nextRow - g.firstRow); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) Position() format.Position { return format.Position{Row: r.nextRow} }

// Close has no range to close, since the fetcher keeps none open.
func (r *reader) Close() error {
	r.shared.decompressor.close()
	return nil
}
