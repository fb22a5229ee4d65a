package parquet

import (
	"bufio"
	"encoding/binary"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

// A job may write thousands of small parts, so their writers share buffers.
var (
	pageEncoders = sync.Pool{New: func() any { return newPageEncoder() }}
	partBuffers  = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}
)

// A fileEncoder lays out a file: the magic number, the row groups, the footer, its length, and the magic number again.
type fileEncoder struct {
	// out keeps its first error, and Flush returns that.
	out    *bufio.Writer
	offset int64
	pages  *pageEncoder
	footer writtenFooter
}

// writtenFooter is pq.FileMetaData with its row groups encoded already, in which form they take a tenth of the memory.
type writtenFooter struct {
	Version      int32              `thrift:"1,required"`
	Schema       []pq.SchemaElement `thrift:"2,required"`
	NumRows      int64              `thrift:"3,required"`
	RowGroups    []encodedRowGroup  `thrift:"4,required"`
	CreatedBy    string             `thrift:"6,optional"`
	ColumnOrders []pq.ColumnOrder   `thrift:"7,optional"`
}

func newFileEncoder(part io.Writer, schema []pq.SchemaElement, codec compress.Codec) *fileEncoder {
	f := &fileEncoder{
		out:   partBuffers.Get().(*bufio.Writer),
		pages: pageEncoders.Get().(*pageEncoder),
		// No version is named, since workers of two releases must write the same bytes.
		footer: writtenFooter{Version: 1, Schema: schema, CreatedBy: "sheaf"},
	}
	f.out.Reset(part)
	f.pages.codec = codec
	f.write([]byte(fileMagic))
	return f
}

func (f *fileEncoder) write(p []byte) {
	_, _ = f.out.Write(p)
	f.offset += int64(len(p))
}

func (f *fileEncoder) writeRowGroup(leaves []*chunkWriter, rows int) error {
	group := pq.RowGroup{
		Columns: make([]pq.ColumnChunk, len(leaves)), NumRows: int64(rows), FileOffset: f.offset,
		Ordinal: int16(len(f.footer.RowGroups)), // It matters only in encrypted files, so it may overflow.
	}
	for i, leaf := range leaves {
		pages, meta, err := leaf.endChunk(f.pages, f.offset)
		if err != nil {
			return err
		}
		for _, page := range pages {
			f.write(page)
		}
		group.Columns[i].MetaData = meta
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
	}
	encoded, err := f.pages.marshal(&group)
	if err != nil {
		return err
	}
	f.footer.RowGroups = append(f.footer.RowGroups, encodedRowGroup{slices.Clone(encoded)})
	f.footer.NumRows += group.NumRows
	return f.out.Flush()
}

func (f *fileEncoder) writeFooter(leaves int) error {
	f.footer.ColumnOrders = slices.Repeat([]pq.ColumnOrder{{Value: &pq.TypeDefinedOrder{}}}, leaves)
	encoded, err := f.pages.marshal(&f.footer)
	if err != nil {
		return err
	}
	f.write(encoded)
	f.write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), fileMagic...))
	return f.out.Flush()
}

func (f *fileEncoder) release() {
	f.out.Reset(nil)
	partBuffers.Put(f.out)
	pageEncoders.Put(f.pages)
}

// encodedRowGroup is a thrift.Value that is written as it is.
type encodedRowGroup struct{ Bytes []byte }

func (encodedRowGroup) Type() thrift.Type { return thrift.STRUCT }

func (encodedRowGroup) EncodeFunc(thrift.EncodeFuncCache) thrift.EncodeFunc {
	return func(w thrift.Writer, v reflect.Value, _ thrift.Flags) error {
		_, err := w.Writer().Write(v.Field(0).Bytes())
		return err
	}
}

func (encodedRowGroup) DecodeFunc(thrift.DecodeFuncCache) thrift.DecodeFunc { return nil }

func (encodedRowGroup) NullFunc() thrift.NullFunc { return reflect.Value.IsZero }
