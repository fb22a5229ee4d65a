package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"

	pq "github.com/parquet-go/parquet-go/format"
)

// A pageHead is what the reader needs of a page's header.
type pageHead struct {
	typ              pq.PageType
	stored, expanded int64
	crc              uint32
	hasCRC           bool
	entries          int
	encoding         pq.Encoding
	// A page of version 1 has its levels in these encodings.
	repetitionEncoding, definitionEncoding pq.Encoding
	// A page of version 2 has its levels first, in so many bytes, and never compresses them.
	repetitionBytes, definitionBytes int64
	uncompressed                     bool
}

// nextHead moves past the next page's header.
func (c *chunkStream) nextHead() (pageHead, error) {
	for {
		t := readThrift(c.pending)
		h := parsePageHead(&t)
		had := int64(len(c.pending))
		if t.err == nil {
			c.pass(had - int64(len(t.rest)))
			return h, h.check(c.room())
		}
		if !errors.Is(t.err, errMetadataEnds) || had >= min(c.room(), maxPageHeader) {
			return h, fmt.Errorf("the page at byte %d has no valid header", c.offset)
		}
		if err := c.need(min(2*had+1, c.room())); err != nil {
			return h, err
		}
	}
}

func parsePageHead(t *thriftReader) (h pageHead) {
	for id := range t.fields() {
		switch id {
		case 1:
			h.typ = pq.PageType(t.int32())
		case 2:
			h.expanded = int64(t.int32())
		case 3:
			h.stored = int64(t.int32())
		case 4:
			h.crc, h.hasCRC = uint32(t.int32()), true
		case 5, 7: // A dictionary's header starts like a data page's.
			h.parseVersion1(t)
		case 8:
			h.parseVersion2(t)
		}
	}
	return h
}

func (h *pageHead) parseVersion1(t *thriftReader) {
	for id := range t.fields() {
		switch id {
		case 1:
			h.entries = int(t.int32())
		case 2:
			h.encoding = pq.Encoding(t.int32())
		case 3:
			h.definitionEncoding = pq.Encoding(t.int32())
		case 4:
			h.repetitionEncoding = pq.Encoding(t.int32())
		}
	}
}

func (h *pageHead) parseVersion2(t *thriftReader) {
	for id := range t.fields() {
		switch id {
		case 1:
			h.entries = int(t.int32())
		case 4:
			h.encoding = pq.Encoding(t.int32())
		case 5:
			h.definitionBytes = int64(t.int32())
		case 6:
			h.repetitionBytes = int64(t.int32())
		case 7:
			h.uncompressed = !t.bool()
		}
	}
}

func (h *pageHead) levelBytes() int64 { return h.repetitionBytes + h.definitionBytes }

func (h *pageHead) check(room int64) error {
	switch {
	case h.entries < 0, h.repetitionBytes < 0, h.definitionBytes < 0, h.levelBytes() > min(h.stored, h.expanded):
		return errors.New("a page's header has impossible sizes")
	case h.stored > room:
		return errPastChunk
	case max(h.stored, h.expanded) > maxPageBytes:
		return tooLarge("a page", max(h.stored, h.expanded), maxPageBytes)
	}
	return nil
}

// nextBody returns the stored bytes of the page whose header has just been read. They last until the stream's next call.
func (c *chunkStream) nextBody(h *pageHead) ([]byte, error) {
	if err := c.need(h.stored); err != nil {
		return nil, err
	}
	body := c.pending[:h.stored]
	if h.hasCRC && crc32.ChecksumIEEE(body) != h.crc {
		return nil, fmt.Errorf("the page at byte %d does not match its checksum", c.offset)
	}
	c.pass(h.stored)
	return body, nil
}
