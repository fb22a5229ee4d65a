package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// trailerSize is that of the footer's length and the magic, which end the file.
	trailerSize    = 8
	encryptedMagic = "PARE"
	errEncrypted   = refusal("this Parquet file is encrypted, and Sheaf cannot decrypt it")
)

// A footer is a file's metadata. The numbers of fields in this file are those of parquet.thrift.
type footer struct {
	root   *schemaField
	leaves []*schemaField
	// groups has the row groups that have rows.
	groups []groupPlace
	rows   int64
	// offset is where the footer starts, and so where the pages end.
	offset int64
}

// A groupPlace says where a row group is.
type groupPlace struct {
	start, end     int64
	firstRow, rows int64
	// chunks is decoded again when the group is read, since a task reads few of a large file's groups.
	chunks thriftReader
}

// A chunkPlace says where one leaf's pages are in a row group.
type chunkPlace struct {
	start, end int64
	// entries counts values, nulls and empty lists.
	entries int64
	codec   pq.CompressionCodec
}

func readFooter(f *fetcher) (*footer, error) {
	size := f.file.Size
	tail, err := f.holdTail()
	if err != nil {
		return nil, err
	}
	if len(tail) < len(fileMagic)+trailerSize || !bytes.HasSuffix(tail, []byte(fileMagic)) {
		return nil, whyNoFooter(f, tail)
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerSize:]))
	offset := size - trailerSize - length
	switch {
	case offset < int64(len(fileMagic)):
		return nil, fmt.Errorf("its footer is said to have %d bytes, and the whole file has %d", length, size)
	case length > maxFooterBytes:
		return nil, tooLarge("the footer", length, maxFooterBytes)
	}
	data := make([]byte, length)
	if err := f.read(data, offset); err != nil {
		return nil, err
	}
	ft := &footer{offset: offset}
	return ft, ft.parse(data)
}

func whyNoFooter(f *fetcher, tail []byte) error {
	if bytes.HasSuffix(tail, []byte(encryptedMagic)) {
		return errEncrypted
	}
	head := make([]byte, min(f.file.Size, compression.HeadSize))
	if err := f.read(head, 0); err != nil {
		return err
	}
	if bytes.HasPrefix(head, []byte(fileMagic)) {
		return &format.CorruptError{Path: f.file.Path, Reason: "truncated Parquet file: it has no footer"}
	}
	if t := compression.Detect(f.file.Path, head, model.Reading_FORMATS_UNSPECIFIED); t != nil && t.Decodable() {
		return refusef("a Parquet file is read from its end, and this one is compressed with %s as a whole: decompress it first", t.Name)
	}
	return refusef("this is not a Parquet file: it neither starts nor ends with %s", fileMagic)
}

func (ft *footer) parse(data []byte) error {
	var schema, groups thriftReader
	t := readThrift(data)
	for id := range t.fields() {
		switch id {
		case 2:
			schema = t
		case 4:
			groups = t
		case 8:
			return errEncrypted
		}
	}
	if t.err != nil {
		return t.err
	}
	if groups.rest == nil {
		return errors.New("the footer has no list of row groups")
	}
	var err error
	if ft.root, ft.leaves, err = parseSchema(&schema); err != nil {
		return err
	}
	for i := range groups.elements() {
		if i == maxRowGroups {
			return refusef("it has more than %d row groups, which is the limit", maxRowGroups)
		}
		if err := ft.addGroup(&groups); err != nil {
			return fmt.Errorf("row group %d: %w", i+1, err)
		}
	}
	return nil
}

func (ft *footer) addGroup(t *thriftReader) error {
	g := groupPlace{start: ft.offset, firstRow: ft.rows, rows: -1}
	for id := range t.fields() {
		switch id {
		case 1:
			g.chunks = *t
		case 3:
			g.rows = t.int64()
		}
	}
	switch {
	case g.rows < 0:
		return errors.New("it has no count of rows")
	case g.rows > maxRowsInGroup:
		return refusef("it has %d rows, and the limit is %d", g.rows, maxRowsInGroup)
	}
	chunks, count := g.chunks, 0
	for i := range chunks.elements() {
		count++
		if i >= len(ft.leaves) {
			break
		}
		c, err := parseChunk(&chunks)
		if err == nil {
			err = ft.checkChunk(c, ft.leaves[i], g.rows)
		}
		if err != nil {
			return ft.leaves[i].named(err)
		}
		ft.leaves[i].storedBytes += c.end - c.start
		g.start, g.end = min(g.start, c.start), max(g.end, c.end)
	}
	if count != len(ft.leaves) {
		return fmt.Errorf("it does not have the schema's %d columns", len(ft.leaves))
	}
	if g.rows > 0 && count > 0 {
		ft.groups = append(ft.groups, g)
		ft.rows += g.rows
	}
	return nil
}

// checkChunk also vouches for the group's count of rows, which is all that a job reads if it uses no column.
func (ft *footer) checkChunk(c chunkPlace, leaf *schemaField, rows int64) error {
	switch {
	case c.entries < rows, c.entries > rows && (leaf.repetition == 0 || rows == 0):
		return fmt.Errorf("it has %d values for %d rows", c.entries, rows)
	case rows > 0 && (c.start < int64(len(fileMagic)) || c.end <= c.start || c.end > ft.offset):
		return fmt.Errorf("it is said to lie from byte %d to %d, and the pages end at %d", c.start, c.end, ft.offset)
	}
	return nil
}

func parseChunk(t *thriftReader) (c chunkPlace, err error) {
	for id := range t.fields() {
		switch id {
		case 1:
			if other := t.bytes(); len(other) > 0 {
				return c, refusef("its values are in another file, %.200q: read that one", other)
			}
		case 3:
			c = parseChunkMetadata(t)
		}
	}
	return c, nil
}

func parseChunkMetadata(t *thriftReader) (c chunkPlace) {
	var size, dictionary int64
	for id := range t.fields() {
		switch id {
		case 4:
			c.codec = pq.CompressionCodec(t.int32())
		case 5:
			c.entries = t.int64()
		case 7:
			size = t.int64()
		case 9:
			c.start = t.int64()
		case 11:
			dictionary = t.int64()
		}
	}
	// Some writers put 0 for an offset that they do not know.
	if dictionary > 0 && (dictionary < c.start || c.start == 0) {
		c.start = dictionary
	}
	c.end = c.start + size
	return c
}

// chunkPlaces appends the place of each leaf's chunk.
func (g groupPlace) chunkPlaces(places []chunkPlace) []chunkPlace {
	for range g.chunks.elements() {
		c, _ := parseChunk(&g.chunks) // addGroup has checked it.
		places = append(places, c)
	}
	return places
}
