package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	pq "github.com/parquet-go/parquet-go/format"
)

const (
	// lengthBytes is the size of the length before a byte array, and before a page's levels.
	lengthBytes = 4
	// levelBytes is what a value's levels take in memory.
	levelBytes = 2
)

// A chunkWriter gathers the pages of one leaf, for one row group after another.
type chunkWriter struct {
	// The values of the current batch, in the PLAIN encoding but with a byte for a boolean, and their levels.
	plain                    []byte
	definitions, repetitions []uint8

	maxDefinition, maxRepetition uint8
	// width is the size of each value, or 0 if each starts with its length.
	width    int
	physical pq.Type
	path     []string
	order    valueOrder

	chunk chunkPages
}

// chunkPages is what a leaf holds of the current row group.
type chunkPages struct {
	pages                     [][]byte
	storedBytes, decodedBytes int
	// levels counts values and nulls.
	levels, nulls int
	bounds        valueBounds
	dictionary    dictionaryBuilder
	// Pages use the dictionary until one does not gain from it. All later ones are plain.
	hasIndexPages, hasPlainPages bool
}

func newChunkWriter(leaf *pq.SchemaElement, at schemaPlace, unsigned bool) *chunkWriter {
	c := &chunkWriter{physical: leaf.Type.V, path: at.path, maxDefinition: at.definition, maxRepetition: at.repetition}
	c.order = orderOfValues(c.physical, unsigned)
	switch c.physical {
	case pq.Boolean:
		c.width = 1
	case pq.Int32, pq.Float:
		c.width = 4
	case pq.Int64, pq.Double:
		c.width = 8
	case pq.FixedLenByteArray:
		c.width = int(leaf.TypeLength.V)
	}
	return c
}

func (c *chunkWriter) addLevels(definition, repetition uint8) {
	c.definitions = append(c.definitions, definition)
	if c.maxRepetition > 0 {
		c.repetitions = append(c.repetitions, repetition)
	}
}

// plainSize returns the size of the first of some PLAIN values.
func plainSize(plain []byte, width int) int {
	if width > 0 {
		return width
	}
	return lengthBytes + int(binary.LittleEndian.Uint32(plain))
}

func (c *chunkWriter) heldBytes() int { return c.chunk.storedBytes + c.chunk.dictionary.heldBytes() }

// endPage turns the batch into a data page of version 1, which every reader knows.
func (c *chunkWriter) endPage(e *pageEncoder) error {
	e.body = e.body[:0]
	if err := e.appendLevels(c.repetitions, c.maxRepetition); err != nil {
		return err
	}
	if err := e.appendLevels(c.definitions, c.maxDefinition); err != nil {
		return err
	}
	encoding, err := c.appendValues(e)
	if err != nil {
		return err
	}
	page, decodedBytes, err := e.dataPage(len(c.definitions), encoding)
	if err != nil {
		return err
	}
	c.chunk.pages = append(c.chunk.pages, page)
	c.chunk.storedBytes += len(page)
	c.chunk.decodedBytes += decodedBytes
	c.chunk.levels += len(c.definitions)
	c.chunk.nulls += len(c.definitions) - bytes.Count(c.definitions, []byte{c.maxDefinition})
	c.plain, c.definitions, c.repetitions = emptied(c.plain), emptied(c.definitions), emptied(c.repetitions)
	return nil
}

func (c *chunkWriter) appendValues(e *pageEncoder) (pq.Encoding, error) {
	chunk := &c.chunk
	if c.physical != pq.Boolean && !chunk.hasPlainPages {
		var gains bool
		e.indexes, gains = chunk.dictionary.addPage(e.indexes[:0], c.plain, c.width)
		if gains {
			chunk.hasIndexPages = true
			return pq.RLEDictionary, e.appendIndexes(max(bits.Len(uint(max(chunk.dictionary.count-1, 0))), 1))
		}
	}
	chunk.hasPlainPages = true
	chunk.bounds.include(c.plain, c.width, c.order)
	if c.physical == pq.Boolean {
		e.appendBooleans(c.plain)
	} else {
		e.body = append(e.body, c.plain...)
	}
	return pq.Plain, nil
}

// emptied keeps a buffer for the next batch only if this one made use of it. Otherwise huge values in one column after
// another would leave a huge buffer in each.
func emptied(buf []byte) []byte {
	if cap(buf) > 2*len(buf)+64 {
		return nil
	}
	return buf[:0]
}

// endChunk returns the row group's pages, and their metadata given the offset at which they will be written.
func (c *chunkWriter) endChunk(e *pageEncoder, offset int64) ([][]byte, pq.ColumnMetaData, error) {
	chunk := c.chunk
	c.chunk = chunkPages{}
	meta := pq.ColumnMetaData{
		Type: c.physical, PathInSchema: c.path, Codec: e.codec.CompressionCodec(), Encoding: []pq.Encoding{pq.Plain, pq.RLE},
		NumValues: int64(chunk.levels), DataPageOffset: offset,
		TotalCompressedSize: int64(chunk.storedBytes), TotalUncompressedSize: int64(chunk.decodedBytes),
	}
	if chunk.hasIndexPages {
		page, decodedBytes, err := e.dictionaryPage(chunk.dictionary.plain, chunk.dictionary.count)
		if err != nil {
			return nil, meta, err
		}
		chunk.pages = slices.Insert(chunk.pages, 0, page)
		chunk.bounds.include(chunk.dictionary.plain, c.width, c.order)
		meta.Encoding = append(meta.Encoding, pq.RLEDictionary)
		meta.DictionaryPageOffset = offset
		meta.DataPageOffset += int64(len(page))
		meta.TotalCompressedSize += int64(len(page))
		meta.TotalUncompressedSize += int64(decodedBytes)
	}
	meta.Statistics.NullCount = int64(chunk.nulls)
	meta.Statistics.MinValue, meta.Statistics.MaxValue = chunk.bounds.stated(c.physical)
	return chunk.pages, meta, nil
}
