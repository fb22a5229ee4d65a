package parquet

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
)

const (
	// A file of up to smallFileBytes is fetched whole. Of a larger one, tailBytes are likely to hold the footer.
	smallFileBytes, tailBytes = 256 << 10, 64 << 10
	// Fetching maxGap unwanted bytes costs less than another request.
	maxGap = 32 << 10
	// Row groups of up to tinyGroupBytes are fetched whole, tinyGroupsBytes at a time.
	tinyGroupBytes, tinyGroupsBytes = 2 * maxGap, 1 << 20
	// The columns in use share allWindows. A window is how much of a chunk is fetched at once, unless a page is larger.
	allWindows, minWindow, maxWindow = 32 << 20, 4 << 10, 8 << 20
	// sampleWindow is small, since a sample wants few of a chunk's pages.
	sampleWindow = 256 << 10
	// chunkSlack lets a chunk run past its stated end. parquet-mr before 1.2.9 did not count the dictionary's header.
	chunkSlack = 100
)

var errPastChunk = errors.New("a page runs past the end of its column")

// A fetcher reads ranges of a file. It reads each to its end at once, so any number of columns need one descriptor, and
// no connection is left idle while rows are processed.
type fetcher struct {
	file *format.TableFile
	// held is a copy of the file from heldAt on, which saves requests.
	held   []byte
	heldAt int64
	// joined holds the current row group's small chunks.
	joined []byte
}

// read fills dst from an offset on.
func (f *fetcher) read(dst []byte, offset int64) error {
	end := offset + int64(len(dst))
	if end > f.heldAt && end <= f.heldAt+int64(len(f.held)) {
		from := max(offset, f.heldAt)
		copy(dst[from-offset:], f.held[from-f.heldAt:])
		dst = dst[:from-offset]
	}
	if len(dst) == 0 {
		return nil
	}
	stream, err := f.file.Range(offset, int64(len(dst)))
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = io.ReadFull(stream, dst)
	return err
}

func (f *fetcher) hold(start, end int64) error {
	data := make([]byte, end-start)
	err := f.read(data, start)
	f.held, f.heldAt = data, start
	return err
}

func (f *fetcher) holdTail() ([]byte, error) {
	var start int64
	if f.file.Size > smallFileBytes {
		start = f.file.Size - tailBytes
	}
	err := f.hold(start, f.file.Size)
	return f.held, err
}

// holdIfTiny fetches the first of some row groups together with the next ones, if each is not worth a request.
func (f *fetcher) holdIfTiny(groups []groupPlace) error {
	start, end := groups[0].start, groups[0].start
	if start >= f.heldAt && groups[0].end <= f.heldAt+int64(len(f.held)) {
		return nil
	}
	for _, g := range groups {
		if g.end-g.start > tinyGroupBytes || g.start < end || g.end-start > tinyGroupsBytes {
			break
		}
		end = g.end
	}
	if end == start {
		return nil
	}
	return f.hold(start, end)
}

// join fetches the chunks that fit in their windows, with one request for those that are neighbours.
func (f *fetcher) join(chunks []*chunkStream) error {
	chunks = slices.DeleteFunc(chunks, func(c *chunkStream) bool { return c.end-c.offset > c.window })
	slices.SortFunc(chunks, func(a, b *chunkStream) int { return cmp.Compare(a.offset, b.offset) })
	type span struct {
		start, end int64
		chunks     []*chunkStream
	}
	var spans []span
	size := 0
	for _, c := range chunks {
		if len(spans) == 0 || c.offset > spans[len(spans)-1].end+min(maxGap, c.window) {
			spans = append(spans, span{start: c.offset, end: c.offset})
		}
		s := &spans[len(spans)-1]
		size += int(max(c.end-s.end, 0))
		s.end = max(s.end, c.end)
		s.chunks = append(s.chunks, c)
	}
	f.joined = slices.Grow(f.joined[:0], size)
	free := f.joined[:size]
	for _, s := range spans {
		if err := f.read(free[:s.end-s.start], s.start); err != nil {
			return err
		}
		for _, c := range s.chunks {
			c.pending = free[c.offset-s.start : c.end-s.start]
		}
		free = free[s.end-s.start:]
	}
	return nil
}

// A chunkStream reads a chunk's bytes in order, a window at a time.
type chunkStream struct {
	fetcher *fetcher
	budget  *budget
	window  int64
	// pending has been fetched, and starts at offset.
	pending     []byte
	offset, end int64
	buffer      []byte
}

// room is how many more bytes the chunk may have.
func (c *chunkStream) room() int64 { return min(c.end+chunkSlack, c.fetcher.file.Size) - c.offset }

// need makes at least n bytes pending. It may overwrite those that have been passed.
func (c *chunkStream) need(n int64) error {
	if n <= int64(len(c.pending)) {
		return nil
	}
	if n > c.room() {
		return errPastChunk
	}
	// With a large page comes the header of the next.
	size := max(n, min(max(c.window, n+minWindow), c.end-c.offset))
	if err := resize(c.budget, &c.buffer, int(size), 1); err != nil {
		return err
	}
	kept := copy(c.buffer, c.pending)
	c.pending = c.buffer
	return c.fetcher.read(c.buffer[kept:], c.offset+int64(kept))
}

// pass moves on by n bytes, which need not have been fetched.
func (c *chunkStream) pass(n int64) {
	c.pending = c.pending[min(n, int64(len(c.pending))):]
	c.offset += n
}
