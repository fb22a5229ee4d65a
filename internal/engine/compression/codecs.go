package compression

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz/lzma"
)

// maxWindow bounds a decoder's memory. It is zstd(1)'s own limit, and twice what xz -9 needs.
const maxWindow = 128 << 20

// An unsupported error says why a file that may well be intact cannot be read. It completes "this gzip file ...".
type unsupported string

func (u unsupported) Error() string { return string(u) }

// WhyUnsupported explains a decoder's error if the file may be intact, in words that complete "this gzip file ...".
// It returns "" if the error means that the file is damaged.
func WhyUnsupported(err error) string {
	if why, ok := errors.AsType[unsupported](err); ok {
		return string(why)
	}
	_, hugeDictionary := errors.AsType[*lzma.ErrDictSize](err)
	switch {
	case hugeDictionary, errors.Is(err, xz.ErrMemlimit),
		errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Sprintf("needs a window of over %d MiB, which is the limit", maxWindow>>20)
	case errors.Is(err, zstd.ErrUnknownDictionary), errors.Is(err, zlib.ErrDictionary):
		return "needs the dictionary that it was compressed with, which is not supported"
	case errors.Is(err, xz.ErrOptions), errors.Is(err, xz.ErrUnsupportedCheck):
		return "uses a filter or a kind of checksum that is not supported"
	case errors.Is(err, lz4.ErrInvalidFrameDescriptor):
		return "uses a dictionary or another option that is not supported"
	case errors.Is(err, errRandomizedBzip2):
		return "has randomized blocks, which are not supported"
	}
	return ""
}

// IsTruncated reports whether a decoder's error means that the file ends too soon.
func IsTruncated(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, xz.ErrBuf)
}

// Decoders are reused, since setting one up costs more than a small file does.
var inflaters, zstdReaders sync.Pool

// A decoder is a stream whose Close returns its buffers to their pools.
type decoder struct {
	io.Reader
	release func()
}

func (d decoder) Close() error {
	d.release()
	return nil
}

func decodeZlib(stored *bufio.Reader) (io.ReadCloser, error) {
	head, _ := stored.Peek(2) // An error comes again with the next read.
	if len(head) == 2 && !isZlibHeader(head) {
		return nil, unsupported("has no zlib header, and raw deflate is not supported")
	}
	return io.NopCloser(&members{stored: stored, start: func() (io.Reader, error) { return zlib.NewReader(stored) }}), nil
}

func decodeZstd(stored *bufio.Reader) (_ io.ReadCloser, err error) {
	d, _ := zstdReaders.Get().(*zstd.Decoder)
	if d == nil {
		// With no concurrency it starts no goroutine, so the pool may drop it.
		if d, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err != nil {
			return nil, err
		}
	}
	return decoder{d, func() { zstdReaders.Put(d) }}, d.Reset(stored)
}

func decodeXz(stored *bufio.Reader) (io.ReadCloser, error) {
	r, err := xz.NewReader(stored, maxWindow)
	return io.NopCloser(r), err
}

// decodeLzma reads the one stream that such a file can hold. The library would not notice bytes after it.
func decodeLzma(stored *bufio.Reader) (io.ReadCloser, error) {
	first := true
	start := func() (io.Reader, error) {
		if !first {
			return nil, errors.New("data follows the end of the stream")
		}
		first = false
		return lzma.ReaderConfig{DictCap: maxWindow}.NewReader(stored)
	}
	return io.NopCloser(&members{stored: stored, start: start}), nil
}

// decodeLZ4 reads what lz4(1) and Hadoop write, which have the same suffix.
func decodeLZ4(stored *bufio.Reader) (io.ReadCloser, error) {
	head, _ := stored.Peek(hadoopHeaderSize) // An error comes again with the next read.
	switch {
	case startsWith(head, lz4Magics...), startsWith(head, skippableMagics...):
		r := lz4.NewReader(stored)
		return decoder{r, func() { r.Reset(nil) }}, nil // Reset returns its buffers to the library's pool.
	case mayBeHadoopBlocks(head):
		return io.NopCloser(&hadoopBlocks{stored: stored, decode: decodeLZ4Chunk}), nil
	}
	return nil, unsupported("has neither LZ4's frames nor Hadoop's blocks, and no other framing is supported")
}

// decodeSnappy reads Snappy's framing format and Hadoop's blocks, which have the same suffix.
func decodeSnappy(stored *bufio.Reader) (io.ReadCloser, error) {
	head, _ := stored.Peek(len(snappyMagics[0])) // An error comes again with the next read.
	switch {
	case startsWith(head, snappyMagics...):
		return io.NopCloser(s2.NewReader(stored, s2.ReaderAllocBlock(64<<10))), nil
	case mayBeHadoopBlocks(head):
		return io.NopCloser(&hadoopBlocks{stored: stored, decode: decodeSnappyChunk}), nil
	}
	return nil, unsupported("has neither Snappy's frames nor Hadoop's blocks, and no other framing is supported")
}

// decodeAfterSkippable passes the skippable frames that zstd and LZ4 share. Only what follows tells the two apart.
func decodeAfterSkippable(stored *bufio.Reader) (io.ReadCloser, error) {
	const magicSize, headerSize = 4, 8
	for {
		head, err := stored.Peek(headerSize)
		switch {
		case startsWith(head, lz4Magics...):
			return decodeLZ4(stored)
		case !startsWith(head, skippableMagics...):
			return decodeZstd(stored)
		case err != nil:
			return nil, midStream(err)
		}
		size := headerSize + int64(binary.LittleEndian.Uint32(head[magicSize:]))
		if _, err := io.CopyN(io.Discard, stored, size); err != nil {
			return nil, midStream(err)
		}
	}
}

// midStream is for reads that the format requires, where the end of the file means that it was cut short.
func midStream(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func encodeGzip(w io.Writer) (io.WriteCloser, error)  { return gzip.NewWriter(w), nil }
func encodeZlib(w io.Writer) (io.WriteCloser, error)  { return zlib.NewWriter(w), nil }
func encodeBzip2(w io.Writer) (io.WriteCloser, error) { return bzip2writer.NewWriter(w, nil) }

func encodeZstd(w io.Writer) (io.WriteCloser, error) {
	return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
}
