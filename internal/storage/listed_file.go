package storage

import (
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/zeebo/xxh3"
)

// A ListedFile is a name below an output, with the size and the XXH3 digest of the file's bytes.
type ListedFile struct {
	Name   string
	Size   int64
	Digest uint64
}

const digestBuffer = 256 << 10

var digestBuffers = sync.Pool{New: func() any { return new([digestBuffer]byte) }}

// listFile reads a file's content to its end.
func listFile(name string, content io.Reader) (ListedFile, error) {
	buffer := digestBuffers.Get().(*[digestBuffer]byte)
	defer digestBuffers.Put(buffer)
	var digest xxh3.Hasher
	size, err := io.CopyBuffer(&digest, content, buffer[:])
	return ListedFile{name, size, digest.Sum64()}, err
}

// Matches reads content to its end, and reports whether it has the file's size and digest.
func (f ListedFile) Matches(content io.Reader) (bool, error) {
	found, err := listFile(f.Name, content)
	return err == nil && found == f, err
}

// DigestOf stands for the names and the contents of a result's files. It is never 0.
func DigestOf(files iter.Seq[ListedFile]) uint64 {
	digest := xxh3.New()
	for file := range files {
		fmt.Fprintf(digest, "%s\x00%d %d\x00", file.Name, file.Size, file.Digest)
	}
	return digest.Sum64() | 1
}
