package worker

import (
	"os"
	"sync"
	"sync/atomic"
)

// maxGatheredInMemory is the most that goes to a child in the message with its task.
const maxGatheredInMemory = 512 << 10

// A gatheredFile holds the copies of an attempt's segments: in data while they are few bytes, and then in a file
// without a name. That stays mostly in the page cache, and does not count towards the task's memory.
type gatheredFile struct {
	dir string
	// reserved is how many bytes have been given out to segments.
	reserved atomic.Int64

	mu   sync.Mutex
	data []byte
	file *os.File
}

// Reserve returns the offset for a segment.
func (g *gatheredFile) Reserve(length int64) int64 { return g.reserved.Add(length) - length }

// WriteAt is safe for concurrent use.
func (g *gatheredFile) WriteAt(p []byte, offset int64) (int, error) {
	file, err := g.keepInMemory(p, offset)
	if file != nil {
		return file.WriteAt(p, offset)
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// keepInMemory either copies p into data, or returns the file that it must be written to.
func (g *gatheredFile) keepInMemory(p []byte, offset int64) (*os.File, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.file != nil {
		return g.file, nil
	}
	end := offset + int64(len(p))
	if end > maxGatheredInMemory {
		err := g.moveToFile()
		return g.file, err
	}
	g.data = append(g.data, make([]byte, max(0, int(end)-len(g.data)))...)
	copy(g.data[offset:], p)
	return nil, nil
}

func (g *gatheredFile) moveToFile() error {
	if err := os.MkdirAll(g.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(g.dir, "gathered-")
	if err != nil {
		return err
	}
	_ = os.Remove(file.Name()) // If this fails, the file is removed with the job's directory.
	if _, err := file.Write(g.data); err != nil {
		file.Close()
		return err
	}
	g.file, g.data = file, nil
	return nil
}

func (g *gatheredFile) close() {
	g.file.Close() // Closing a nil file is harmless.
}
