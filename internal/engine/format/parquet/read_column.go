package parquet

import (
	"errors"
	"fmt"
	"math/bits"
	"unsafe"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// The columns in use share allBatches entries, which keeps their batches in the processor's cache.
const allBatches, minBatch, maxBatch = 8192, 8, 256

var errLevels = errors.New("its levels do not fit the schema or the other columns")

// sharedState is what a reader's columns have in common.
type sharedState struct {
	budget       budget
	decompressor decompressor
	// These hold a batch on its way to becoming values.
	indexes [maxBatch]uint32
	ints    [maxBatch]int64
	arrays  [maxBatch][]byte
}

// A columnReader decodes one leaf in batches of entries. An entry is a value, or else a null or an empty list at the
// depth that its definition level tells.
type columnReader struct {
	// values is the batch, with null for an entry that has no value, and next is the index of the next entry.
	values []row.Value
	next   int
	// None of values is larger than longest.
	longest, longestInDictionary int
	// These go with values, and are all 0 if the leaf has no such levels.
	definitions, repetitions []uint32
	// So many of definitions are known to be those of a value, and need not be written again for a batch without nulls.
	fullLevels int

	leaf   *schemaField
	shared *sharedState
	stream chunkStream
	codec  pq.CompressionCodec
	// These count the entries that are in no batch yet.
	chunkLeft int64
	pageLeft  int

	// pageBatch is the size of a batch in this page.
	pageBatch                      int
	definitionRuns, repetitionRuns runDecoder
	source                         valueSource
	converter                      valueConverter
	dictionary                     []row.Value
	// If pageHasCodes, codes has the index in dictionary of each of values. A null's is the one after the last.
	pageHasCodes bool
	codes        []uint32
	codeSet      *row.Dictionary
	// page and dictionaryPage are decompressed. rebuilt has values that are not in one piece in their page.
	page, dictionaryPage, rebuilt []byte
}

// allocate makes room for batches of a size.
func (c *columnReader) allocate(batch int) {
	c.values = make([]row.Value, 0, batch)
	c.codes = make([]uint32, batch)
	c.definitions = make([]uint32, batch)
	c.repetitions = make([]uint32, batch)
}

func (c *columnReader) startChunk(place chunkPlace) {
	c.stream.pending, c.stream.offset, c.stream.end = nil, place.start, place.end
	c.codec, c.chunkLeft, c.pageLeft = place.codec, place.entries, 0
	c.values, c.next = c.values[:0], 0
	c.dictionary, c.codeSet = c.dictionary[:0], nil
}

// atEnd reports whether all of the chunk's entries have been taken.
func (c *columnReader) atEnd() bool { return c.next == len(c.values) && c.chunkLeft == 0 }

// ready makes sure that the batch has a next entry. That may end the life of the values before it.
func (c *columnReader) ready() error {
	if c.next < len(c.values) {
		return nil
	}
	return c.nextBatch()
}

// nextBatch is apart from ready, so that ready is small enough to be inlined.
//
//go:noinline
func (c *columnReader) nextBatch() error { return c.named(c.decodeBatch()) }

func (c *columnReader) named(err error) error {
	if err == nil {
		return nil
	}
	return c.leaf.named(err)
}

func (c *columnReader) decodeBatch() error {
	for c.pageLeft == 0 {
		if _, err := c.nextPage(0); err != nil {
			return err
		}
	}
	n := min(c.pageLeft, c.pageBatch)
	c.pageLeft -= n
	c.chunkLeft -= int64(n)
	c.values, c.next = c.values[:n], 0
	present, err := c.decodeLevels(n)
	if err == nil && present > 0 {
		c.converter.text = c.converter.text[:0]
		err = c.source(c.values[:present])
	}
	if err != nil {
		return err
	}
	switch {
	case c.pageHasCodes:
		c.longest = c.longestInDictionary
	case c.leaf.layout.isArray() || len(c.converter.text) > 0:
		c.longest = longestOf(c.values[:present])
	default:
		c.longest = 0
	}
	// The values move back to their entries, from the last on, until no null is left before them.
	for i := n - 1; i >= present; i-- {
		if c.definitions[i] == c.leaf.definition {
			present--
			c.values[i], c.codes[i] = c.values[present], c.codes[present]
		} else {
			c.values[i], c.codes[i] = row.NullValue(), uint32(len(c.dictionary))
		}
	}
	return nil
}

// decodeLevels reads the levels of n entries, and counts those that have a value.
func (c *columnReader) decodeLevels(n int) (present int, err error) {
	if c.leaf.repetition > 0 {
		if err := c.repetitionRuns.read(c.repetitions[:n]); err != nil {
			return 0, err
		}
	}
	full := c.leaf.definition
	if full == 0 || n <= c.fullLevels && c.definitionRuns.passRepeats(full, n) {
		return n, nil
	}
	if err := c.definitionRuns.read(c.definitions[:n]); err != nil {
		return 0, err
	}
	for _, level := range c.definitions[:n] {
		if level == full {
			present++
		} else if level > full {
			return 0, errLevels
		}
	}
	c.fullLevels = 0
	if present == n {
		c.fullLevels = n
	}
	return present, nil
}

// nextPage reads a page of any kind. One with no more than skip entries is only passed, and those are counted.
func (c *columnReader) nextPage(skip int64) (skipped int64, err error) {
	if c.chunkLeft == 0 {
		return 0, errors.New("it has fewer rows than its row group")
	}
	h, err := c.stream.nextHead()
	switch entries := int64(h.entries); {
	case err != nil:
		return 0, err
	case h.typ == pq.DictionaryPage:
		return 0, c.readDictionary(&h)
	case h.typ != pq.DataPage && h.typ != pq.DataPageV2:
		c.stream.pass(h.stored)
		return 0, nil
	case entries > c.chunkLeft:
		return 0, errors.New("its pages have more values than the footer says")
	case entries <= skip:
		c.stream.pass(h.stored)
		c.chunkLeft -= entries
		return entries, nil
	}
	return 0, c.startPage(&h)
}

func (c *columnReader) startPage(h *pageHead) error {
	body, err := c.stream.nextBody(h)
	if err != nil {
		return err
	}
	data := body[h.levelBytes():]
	if c.codec != pq.Uncompressed && !h.uncompressed {
		if err := c.shared.decompressor.expand(c.codec, &c.page, data, int(h.expanded-h.levelBytes())); err != nil {
			return err
		}
		data = c.page
	}
	c.repetitionRuns = runDecoder{data: body[:h.repetitionBytes], width: uint(bits.Len32(c.leaf.repetition))}
	c.definitionRuns = runDecoder{data: body[h.repetitionBytes:h.levelBytes()], width: uint(bits.Len32(c.leaf.definition))}
	if h.typ == pq.DataPage {
		if data, err = cutLevels(&c.repetitionRuns, data, h.repetitionEncoding, h.entries); err != nil {
			return err
		}
		if data, err = cutLevels(&c.definitionRuns, data, h.definitionEncoding, h.entries); err != nil {
			return err
		}
	}
	c.pageLeft, c.pageBatch = h.entries, cap(c.values)
	c.pageHasCodes = false
	c.source, err = c.valuesOf(data, h.encoding, h.entries)
	return err
}

// cutLevels gives runs the levels that start a page of version 1.
func cutLevels(runs *runDecoder, data []byte, encoding pq.Encoding, entries int) (rest []byte, err error) {
	switch {
	case runs.width == 0:
		return data, nil
	case encoding == pq.RLE:
		runs.data, rest, err = cutPrefixed(data)
		return rest, err
	case encoding == pq.BitPacked:
		size := (entries*int(runs.width) + 7) / 8
		if size > len(data) {
			return nil, errValuesEnd
		}
		*runs = oldPackedRun(data[:size], runs.width, entries)
		return data[size:], nil
	}
	return nil, fmt.Errorf("a page's levels have encoding number %d", encoding)
}

func (c *columnReader) readDictionary(h *pageHead) error {
	if h.encoding != pq.Plain && h.encoding != plainDictionary {
		return refusef("its dictionary has encoding number %d, which Sheaf cannot read", h.encoding)
	}
	body, err := c.stream.nextBody(h)
	if err != nil {
		return err
	}
	if err := c.shared.decompressor.expand(c.codec, &c.dictionaryPage, body, int(h.expanded)); err != nil {
		return err
	}
	if h.entries > c.leaf.layout.mostValuesIn(len(c.dictionaryPage)) {
		return errValuesEnd
	}
	if err := resize(&c.shared.budget, &c.dictionary, h.entries, int64(unsafe.Sizeof(row.Value{}))); err != nil {
		return err
	}
	c.codeSet = &row.Dictionary{Size: h.entries + 1}
	// A converter of its own keeps the dictionary's text from being overwritten.
	source := c.plainValues(c.dictionaryPage, &valueConverter{layout: c.leaf.layout, shared: c.shared})
	for i := 0; i < h.entries; i += maxBatch {
		if err := source(c.dictionary[i:min(i+maxBatch, h.entries)]); err != nil {
			return err
		}
	}
	c.longestInDictionary = longestOf(c.dictionary)
	return nil
}

// skipRows moves from the start of the chunk to that of a later row.
func (c *columnReader) skipRows(rows int64) error {
	// Where each entry is a row, whole pages are passed without being decompressed.
	for c.leaf.repetition == 0 && rows > 0 && c.pageLeft == 0 {
		skipped, err := c.nextPage(rows)
		if err != nil {
			return c.named(err)
		}
		rows -= skipped
	}
	for {
		if err := c.ready(); err != nil {
			return err
		}
		for ; c.next < len(c.values); c.next++ {
			if c.repetitions[c.next] > 0 {
				continue
			}
			if rows == 0 {
				return nil
			}
			rows--
		}
	}
}
