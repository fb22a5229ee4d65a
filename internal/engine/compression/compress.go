// Package compression recognises compressed files, decompresses input and compresses parts. It also recognises
// archives and other binary files, so that they can be refused by name. It deals in bytes, and knows nothing of
// records: those belong to package format.
//
// A new codec is one line of fileTypes, in detect.go, and its decoder.
package compression

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// readSize is how many compressed bytes are read at a time.
const readSize = 128 << 10

var readBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, readSize) }}

// Suffix returns the ending of the names of files that NewWriter writes with this codec.
func Suffix(codec string) (string, error) {
	t, err := writable(codec)
	if err != nil {
		return "", err
	}
	return t.suffix, nil
}

// Suffixes returns the suffix of every codec that can be written.
func Suffixes() (suffixes []string) {
	for _, t := range fileTypes {
		if t.encode != nil {
			suffixes = append(suffixes, t.suffix)
		}
	}
	return suffixes
}

// IsSuffix reports whether suffix is one of Suffixes.
func IsSuffix(suffix string) bool { return slices.Contains(Suffixes(), suffix) }

// NewWriter returns a writer whose output depends only on the bytes written, and is valid even if there are none.
// Its Close leaves stored open.
func NewWriter(codec string, stored io.Writer) (io.WriteCloser, error) {
	t, err := writable(codec)
	if err != nil {
		return nil, err
	}
	return t.encode(stored)
}

// EmptySize is the size of a file of this name to which NewWriter has written nothing. Any other is larger.
// It is 0 unless the name ends in one of Suffixes.
func EmptySize(name string) int64 {
	var stored bytes.Buffer
	if t := find(func(t *FileType) bool { return t.encode != nil && strings.HasSuffix(name, t.suffix) }); t != nil {
		if w, err := t.encode(&stored); err == nil {
			_ = w.Close() // A buffer cannot fail.
		}
	}
	return int64(stored.Len())
}

// NewReader decompresses a stream of a codec that NewWriter knows. Its Close leaves stored open.
func NewReader(codec string, stored io.Reader) (io.ReadCloser, error) {
	t, err := writable(codec)
	if err != nil {
		return nil, err
	}
	return t.Decompress(stored)
}

// Decompress reads a file of a type that is Decodable. Close the result once; that leaves stored open.
func (t *FileType) Decompress(stored io.Reader) (_ io.ReadCloser, err error) {
	r := &aheadReader{file: stored}
	r.decoder, err = t.decodeInLine(decoderInput{r})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (t *FileType) decodeInLine(stored io.Reader) (io.ReadCloser, error) {
	buffered := readBuffers.Get().(*bufio.Reader)
	buffered.Reset(stored)
	text, err := t.decode(buffered)
	if err != nil {
		return nil, err
	}
	return decoder{text, func() {
		text.Close()
		buffered.Reset(nil)
		readBuffers.Put(buffered)
	}}, nil
}

func writable(codec string) (*FileType, error) {
	if t := find(func(t *FileType) bool { return t.encode != nil && t.Name == codec }); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("cannot compress with %q", codec)
}
