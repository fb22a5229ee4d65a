package shuffle

import (
	"fmt"
	"io"
	"sync"
)

const (
	// cacheSize bounds the bytes of a Cache, and maxShare those that one file has in it.
	cacheSize = 32 << 20
	maxShare  = 128 << 10
	// entryOverhead is about what a file takes beside its index and its bytes.
	entryOverhead = 256
	// minReadAhead is how many segments must fit in one read for it to be worth keeping.
	minReadAhead = 4
)

// A Cache saves a worker from opening each shuffle file once for each reducer. Of each file it keeps the index and, if
// the segments are small, those around the last one that was read. Reducers run roughly in order, so these are wanted
// next. With many files, each has room for only a part of its index.
//
// It holds no descriptors. The zero Cache is empty, and is safe for concurrent use.
type Cache struct {
	mu    sync.Mutex
	files map[FileID]cachedFile
	size  int64
}

// A FileID names the winner whose file it is. Such a file never changes.
type FileID struct{ Job, Attempt string }

// A Segment is one partition of a file.
type Segment struct {
	Offset, Length int64
	// Data is its bytes, or nil if they must be read from the file. It must not be changed.
	Data []byte
}

type cachedFile struct {
	index index
	// data is the file's bytes from dataAt on.
	data   []byte
	dataAt int64
}

func (f cachedFile) size() int64 { return entryOverhead + f.index.size() + int64(len(f.data)) }

func (f cachedFile) find(partition int) (s Segment, ok bool) {
	s.Offset, s.Length, ok = f.index.find(partition)
	if start := s.Offset - f.dataAt; ok && start >= 0 && start+s.Length <= int64(len(f.data)) {
		s.Data = f.data[start:][:s.Length:s.Length]
	}
	return s, ok
}

// Find returns a segment if the Cache knows where it is.
func (c *Cache) Find(id FileID, partition int) (s Segment, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.files[id].find(partition)
}

// Load is Find for a caller that has opened the file. It reads what is missing, as far as that is worth keeping.
// files is how many the caller reads by turns.
func (c *Cache) Load(id FileID, partition int, file io.ReaderAt, size int64, files int) (_ Segment, err error) {
	c.mu.Lock()
	cached := c.files[id]
	// A segment may reach past the end of a share, so a quarter is left spare.
	share := min(maxShare, cacheSize*3/4/int64(max(files, len(c.files), 1)))
	c.mu.Unlock()

	s, ok := cached.find(partition)
	if !ok {
		if cached.index, err = readIndex(file, size, partition, int(max(share/2/boundSize, 1))); err != nil {
			return Segment{}, err
		}
		s, _ = cached.find(partition)
	}
	if room := share - cached.index.size(); s.Data == nil && s.Length < room/minReadAhead {
		cached.dataAt = s.Offset - s.Offset%room
		end := max(min(cached.dataAt+room, cached.index.start), s.Offset+s.Length)
		cached.data = make([]byte, end-cached.dataAt)
		if n, err := file.ReadAt(cached.data, cached.dataAt); n < len(cached.data) {
			return Segment{}, fmt.Errorf("near byte %d: %w", cached.dataAt+int64(n), noEOF(err))
		}
		s, _ = cached.find(partition)
	}
	c.put(id, cached)
	return s, nil
}

// put makes room by dropping files at random. They are read by turns, so the least recently used is wanted soonest.
func (c *Cache) put(id FileID, file cachedFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(id)
	for other := range c.files {
		if c.size+file.size() <= cacheSize {
			break
		}
		c.drop(other)
	}
	if c.files == nil {
		c.files = map[FileID]cachedFile{}
	}
	c.files[id] = file
	c.size += file.size()
}

func (c *Cache) drop(id FileID) {
	if file, ok := c.files[id]; ok {
		c.size -= file.size()
		delete(c.files, id)
	}
}

// Forget drops a job's files.
func (c *Cache) Forget(job string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.files {
		if id.Job == job {
			c.drop(id)
		}
	}
}
