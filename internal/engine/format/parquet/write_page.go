package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
)

// All writers share the codecs, which keep pools of compressors.
var (
	zstdPages = &zstd.Codec{Level: zstd.SpeedFastest}
	gzipPages = &gzip.Codec{Level: gzip.DefaultCompression}
)

func pageCodec(compression string) (compress.Codec, error) {
	switch compression {
	case "", "zstd":
		return zstdPages, nil
	case "gzip":
		return gzipPages, nil
	}
	return nil, format.Errorf("Parquet cannot be compressed with %s: --compress may be zstd, which is the default, or gzip", compression)
}

// A pageEncoder makes one page at a time, for all the leaves of a file.
type pageEncoder struct {
	codec compress.Codec
	// body is the data page that is being made.
	body    []byte
	indexes []int32

	runs, compressed []byte
	header           pq.PageHeader
	marshaled        bytes.Buffer
	thrift           *thrift.Encoder
}

func newPageEncoder() *pageEncoder {
	e := &pageEncoder{}
	e.thrift = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&e.marshaled))
	return e
}

// marshal returns the encoding of a struct of metadata, which lasts until the next call.
func (e *pageEncoder) marshal(metadata any) ([]byte, error) {
	e.marshaled.Reset()
	err := e.thrift.Encode(metadata)
	return e.marshaled.Bytes(), err
}

func (e *pageEncoder) appendLevels(levels []uint8, highest uint8) (err error) {
	if highest == 0 {
		return nil
	}
	encoding := rle.Encoding{BitWidth: bits.Len8(highest)}
	e.runs, err = encoding.EncodeLevels(e.runs, levels)
	e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.runs))), e.runs...)
	return err
}

func (e *pageEncoder) appendIndexes(bitWidth int) (err error) {
	encoding := rle.Encoding{BitWidth: bitWidth}
	e.runs, err = encoding.EncodeInt32(e.runs, e.indexes)
	e.body = append(append(e.body, byte(bitWidth)), e.runs...)
	return err
}

// appendBooleans packs bytes that are 0 or 1.
func (e *pageEncoder) appendBooleans(values []byte) {
	for eight := range slices.Chunk(values, 8) {
		var packed byte
		for i, value := range eight {
			packed |= value << i
		}
		e.body = append(e.body, packed)
	}
}

// dataPage returns the body as it is stored, and the size that this would have without compression.
func (e *pageEncoder) dataPage(levels int, encoding pq.Encoding) (page []byte, decodedBytes int, err error) {
	e.header = pq.PageHeader{Type: pq.DataPage, DataPageHeader: thrift.New(pq.DataPageHeader{
		NumValues: int32(levels), Encoding: encoding, DefinitionLevelEncoding: pq.RLE, RepetitionLevelEncoding: pq.RLE,
	})}
	return e.finishPage(e.body)
}

func (e *pageEncoder) dictionaryPage(plain []byte, count int) (page []byte, decodedBytes int, err error) {
	e.header = pq.PageHeader{Type: pq.DictionaryPage, DictionaryPageHeader: thrift.New(pq.DictionaryPageHeader{
		NumValues: int32(count), Encoding: pq.Plain,
	})}
	return e.finishPage(plain)
}

func (e *pageEncoder) finishPage(body []byte) (page []byte, decodedBytes int, err error) {
	e.compressed, err = e.codec.Encode(e.compressed, body)
	if err != nil {
		return nil, 0, err
	}
	e.header.UncompressedPageSize = int32(len(body))
	e.header.CompressedPageSize = int32(len(e.compressed))
	e.header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	header, err := e.marshal(&e.header)
	return slices.Concat(header, e.compressed), len(header) + len(body), err
}
