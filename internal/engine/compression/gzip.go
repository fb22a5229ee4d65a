package compression

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1f\x8b"

func decodeGzip(stored *bufio.Reader) (io.ReadCloser, error) {
	inflater, _ := inflaters.Get().(io.Reader)
	if inflater == nil {
		inflater = flate.NewReader(stored)
	}
	start := func() (io.Reader, error) {
		if err := skipGzipHeader(stored); err != nil {
			return nil, err
		}
		return &gzipMember{stored: stored, inflater: inflater}, inflater.(flate.Resetter).Reset(stored, nil)
	}
	return decoder{&members{stored: stored, start: start}, func() { inflaters.Put(inflater) }}, nil
}

// skipGzipHeader follows RFC 1952. Go's gzip readers refuse a name or a comment of over 511 bytes, which is valid.
func skipGzipHeader(stored *bufio.Reader) error {
	const hasChecksum, hasExtra, hasName, hasComment, reserved = 0x02, 0x04, 0x08, 0x10, 0xe0
	const deflate = 8
	var header [10]byte
	if _, err := io.ReadFull(stored, header[:]); err != nil {
		return err
	}
	flags := header[3]
	if string(header[:2]) != gzipMagic || header[2] != deflate || flags&reserved != 0 {
		return gzip.ErrHeader
	}
	if flags&hasExtra != 0 {
		var size uint16
		if err := binary.Read(stored, binary.LittleEndian, &size); err != nil {
			return err
		}
		if _, err := stored.Discard(int(size)); err != nil {
			return err
		}
	}
	for _, field := range []byte{hasName, hasComment} {
		if flags&field == 0 {
			continue
		}
		if err := skipPastZero(stored); err != nil {
			return err
		}
	}
	if flags&hasChecksum != 0 {
		_, err := stored.Discard(2) // It covers only the header, of which nothing is used.
		return err
	}
	return nil
}

func skipPastZero(stored *bufio.Reader) error {
	for {
		if _, err := stored.ReadSlice(0); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// A gzipMember reads what follows a header, and checks it against the trailer.
type gzipMember struct {
	stored         *bufio.Reader
	inflater       io.Reader
	checksum, size uint32
}

func (m *gzipMember) Read(p []byte) (int, error) {
	n, err := m.inflater.Read(p)
	m.checksum = crc32.Update(m.checksum, crc32.IEEETable, p[:n])
	m.size += uint32(n)
	if err != io.EOF {
		return n, err
	}
	var trailer [8]byte
	if _, err := io.ReadFull(m.stored, trailer[:]); err != nil {
		return n, midStream(err)
	}
	if binary.LittleEndian.Uint32(trailer[:4]) != m.checksum || binary.LittleEndian.Uint32(trailer[4:]) != m.size {
		return n, gzip.ErrChecksum
	}
	return n, io.EOF
}
