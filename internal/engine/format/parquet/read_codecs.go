package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// maxBlockRatio is the most that Snappy or LZ4 can compress. A page that claims more gets memory only as it proves to need it.
const maxBlockRatio = 256

// maxZstdWindow is the most that the zstd command allows by default.
const maxZstdWindow = 128 << 20

var errPageSize = errors.New("its size is not the one in its header")

// A decompressor expands pages, for all of a reader's columns.
type decompressor struct {
	budget *budget
	zstd   *zstd.Decoder
	gzip   gzip.Reader
	brotli brotli.Reader
}

// expand makes dst hold the size bytes that src stands for.
func (d *decompressor) expand(codec pq.CompressionCodec, dst *[]byte, src []byte, size int) error {
	if size == 0 {
		*dst = (*dst)[:0]
		return nil
	}
	believable := min(size, maxBlockRatio*len(src))
	if err := resize(d.budget, dst, believable, 1); err != nil {
		return err
	}
	var err error
	switch codec {
	case pq.Uncompressed:
		*dst = (*dst)[:copy(*dst, src)]
	case pq.Snappy:
		err = expandSnappy(*dst, src)
	case pq.Lz4Raw:
		err = expandLZ4(*dst, src)
	case pq.Lz4:
		// Writers took this codec to mean different things.
		if !expandHadoopLZ4(*dst, src) {
			err = expandLZ4(*dst, src)
		}
	case pq.Zstd:
		err = d.expandZstd(dst, src, size)
	case pq.Gzip:
		if err = d.gzip.Reset(bytes.NewReader(src)); err == nil {
			err = d.drain(&d.gzip, dst, size)
		}
	case pq.Brotli:
		if err = d.brotli.Reset(bytes.NewReader(src)); err == nil {
			err = d.drain(&d.brotli, dst, size)
		}
	case pq.LZO:
		return refusal("it is compressed with LZO, which Sheaf cannot read")
	default:
		return refusef("it is compressed with an unknown codec, number %d", codec)
	}
	if err == nil && len(*dst) != size {
		err = errPageSize
	}
	if err != nil {
		return fmt.Errorf("cannot decompress a page (%s): %w", codec, err)
	}
	return nil
}

func expandSnappy(dst, src []byte) error {
	size, err := snappy.DecodedLen(src)
	if err != nil {
		return err
	}
	if size != len(dst) {
		return errPageSize
	}
	_, err = snappy.Decode(dst, src)
	return err
}

func expandLZ4(dst, src []byte) error {
	size, err := lz4.UncompressBlock(src, dst)
	if err == nil && size != len(dst) {
		return errPageSize
	}
	return err
}

// expandHadoopLZ4 reports whether src is blocks that each start with their sizes, expanded and stored, and that fill dst.
func expandHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		expanded, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if expanded > len(dst) || stored > len(src) || expandLZ4(dst[:expanded], src[:stored]) != nil {
			return false
		}
		dst, src = dst[expanded:], src[stored:]
	}
	return len(src) == 0 && len(dst) == 0
}

func (d *decompressor) expandZstd(dst *[]byte, src []byte, size int) (err error) {
	if d.zstd == nil {
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecodeBuffersBelow(0), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
	}
	if len(*dst) < size {
		if err := d.zstd.Reset(bytes.NewReader(src)); err != nil {
			return err
		}
		return d.drain(d.zstd, dst, size)
	}
	*dst, err = d.zstd.DecodeAll(src, (*dst)[:0])
	return err
}

// drain reads exactly size bytes into dst, which grows as they come.
func (d *decompressor) drain(r io.Reader, dst *[]byte, size int) error {
	filled, err := io.ReadFull(r, *dst)
	for err == nil && filled < size {
		old := *dst
		if err := resize(d.budget, dst, min(4*filled+1, size), 1); err != nil {
			return err
		}
		copy(*dst, old)
		_, err = io.ReadFull(r, (*dst)[filled:])
		filled = len(*dst)
	}
	if err != nil {
		return err
	}
	// Only at its end does a stream check its sum.
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	if extra > 0 {
		return errPageSize
	}
	return err
}

func (d *decompressor) close() {
	if d.zstd != nil {
		d.zstd.Close()
	}
}
