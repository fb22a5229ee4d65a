package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A storedFile is read from memory, and counts how.
type storedFile struct {
	data      []byte
	wanted    *model.RowReading
	maxRecord int64
	// fail, if set, is the error of every request after okRequests.
	fail       error
	okRequests int

	requests, fetched, open, mostOpen int
}

func (f *storedFile) Close() error {
	f.open--
	return nil
}

func (f *storedFile) piece(piece *model.Piece) *format.TableFile {
	open := func(offset, length int64) (io.ReadCloser, error) {
		f.requests++
		if f.fail != nil && f.requests > f.okRequests {
			return nil, f.fail
		}
		f.fetched += int(length)
		f.open++
		f.mostOpen = max(f.mostOpen, f.open)
		return struct {
			io.Reader
			io.Closer
		}{bytes.NewReader(f.data[offset : offset+length]), f}, nil
	}
	file := &model.File{Path: "t.parquet", Size: int64(len(f.data))}
	return format.NewTableFile(open, file, piece, f.wanted, format.Options{MaxRecord: f.maxRecord})
}

func (f *storedFile) whole() *model.Piece { return &model.Piece{Length: int64(len(f.data))} }

func (f *storedFile) each(piece *model.Piece, use func(row.Row) error) error {
	r, err := Parquet.Open(f.piece(piece))
	if err != nil {
		return err
	}
	return errors.Join(format.Each(r.Next, use), r.Close())
}

// json returns the rows of some pieces, or of the whole file, as JSON objects.
func (f *storedFile) json(pieces ...*model.Piece) (rows []string, err error) {
	if pieces == nil {
		pieces = append(pieces, f.whole())
	}
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = f.each(pieces[i], func(r row.Row) error {
			rows = append(rows, string(row.AppendObject(nil, r)))
			return nil
		})
	}
	return rows, err
}

func (f *storedFile) cut(size int64, sampled bool) (pieces []*model.Piece) {
	for at, end := int64(0), int64(len(f.data)); at < end; at += size {
		pieces = append(pieces, &model.Piece{Offset: at, Length: min(size, end-at), Sampled: sampled})
	}
	return pieces
}

func onlyColumns(names ...string) *model.RowReading { return &model.RowReading{Columns: names} }

func wantRows(t *testing.T, f *storedFile, want ...string) {
	t.Helper()
	got, err := f.json()
	testkit.Check(t, err)
	if !slices.Equal(got, want) {
		testkit.Equal(t, got, want)
	}
}

func wantPermanent(t *testing.T, err error, words string) {
	t.Helper()
	problem, _ := errors.AsType[*model.Problem](err)
	if problem.GetClass() != model.Problem_CLASS_PERMANENT || !strings.HasPrefix(err.Error(), "t.parquet: ") || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want a permanent error of t.parquet with %q", err, words)
	}
}

// A madeFile is put together by hand, for what no writer at hand would write. It has one row group.
type madeFile struct {
	// schema is without its root, which has topColumns children.
	schema     []pq.SchemaElement
	topColumns int32
	rows       int64
	codec      pq.CompressionCodec
	chunks     [][]madePage
	// edit may change the footer.
	edit func(*pq.FileMetaData)
}

type madePage struct {
	pq.PageHeader
	body []byte
}

func (m madeFile) stored() *storedFile {
	marshal := func(v any) []byte { return testkit.Must(thrift.Marshal(&thrift.CompactProtocol{}, v)) }
	data := []byte(fileMagic)
	group := pq.RowGroup{NumRows: m.rows}
	for _, pages := range m.chunks {
		chunk := pq.ColumnMetaData{Codec: m.codec, DataPageOffset: int64(len(data))}
		for _, page := range pages {
			data = append(append(data, marshal(&page.PageHeader)...), page.body...)
			chunk.NumValues += int64(page.DataPageHeader.V.NumValues)
		}
		chunk.TotalCompressedSize = int64(len(data)) - chunk.DataPageOffset
		group.Columns = append(group.Columns, pq.ColumnChunk{MetaData: chunk})
	}
	root := groupElement("root", pq.Required, max(m.topColumns, 1))
	footer := pq.FileMetaData{Schema: append([]pq.SchemaElement{root}, m.schema...), NumRows: m.rows, RowGroups: []pq.RowGroup{group}}
	if m.edit != nil {
		m.edit(&footer)
	}
	return &storedFile{data: withFooter(data, marshal(&footer))}
}

func withFooter(pages, footer []byte) []byte {
	return slices.Concat(pages, footer, littleEndian(len(footer)), []byte(fileMagic))
}

func littleEndian(numbers ...int) (data []byte) {
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint32(data, uint32(n))
	}
	return data
}

func intElement(name string, repetition pq.FieldRepetitionType) pq.SchemaElement {
	return pq.SchemaElement{Name: name, Type: thrift.New(pq.Int32), RepetitionType: thrift.New(repetition)}
}

func groupElement(name string, repetition pq.FieldRepetitionType, children int32, is ...deprecated.ConvertedType) pq.SchemaElement {
	e := pq.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	if is != nil {
		e.ConvertedType = thrift.New(is[0])
	}
	return e
}

// levelRuns encodes levels, which are given as digits.
func levelRuns(digits string) []byte {
	var runs []byte
	for _, digit := range []byte(digits) {
		runs = append(runs, 1<<1, digit-'0')
	}
	return append(littleEndian(len(runs)), runs...)
}

func plainPage(entries int, parts ...[]byte) madePage {
	body := slices.Concat(parts...)
	data := pq.DataPageHeader{NumValues: int32(entries), DefinitionLevelEncoding: pq.RLE, RepetitionLevelEncoding: pq.RLE}
	return madePage{pq.PageHeader{
		UncompressedPageSize: int32(len(body)), CompressedPageSize: int32(len(body)), DataPageHeader: thrift.New(data),
	}, body}
}

// threeInts has the rows 1, 2 and 3 in a column n, and then whatever change makes of it.
func threeInts(change func(*madeFile, *madePage)) *storedFile {
	m := madeFile{schema: []pq.SchemaElement{intElement("n", pq.Required)}, rows: 3, chunks: [][]madePage{{plainPage(3, littleEndian(1, 2, 3))}}}
	change(&m, &m.chunks[0][0])
	return m.stored()
}

// store replaces a page's body with a compressed one.
func (p *madePage) store(body []byte) {
	p.body = body
	p.CompressedPageSize = int32(len(body))
}
