package input

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"
	"github.com/ulikunitz/xz/lzma"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// HeadSize is how many of a file's first bytes decide its format.
const HeadSize = 512

// A format is a way to store something other than plain lines. Sheaf either decodes it, or refuses it by name.
type format struct {
	name, suffix string
	// magics are what a file may begin with. If text may too, confirm or the suffix must agree.
	// A format with neither is known only by its suffix, on a file that is not text.
	magics  []string
	confirm func(head []byte) bool

	decode func(stored *bufio.Reader) (io.ReadCloser, error)
	encode func(stored io.Writer) (io.WriteCloser, error)
}

var (
	lz4Magics    = []string{"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"} // The second is the legacy frame's.
	snappyMagics = []string{"\xff\x06\x00\x00sNaPpY", "\xff\x06\x00\x00S2sTwO"}
	// skippableMagics begin a frame of metadata in zstd and LZ4, such as pzstd writes.
	skippableMagics = magicRange(0x50, 0x5f, "\x2a\x4d\x18")
)

var formats = []*format{
	{name: "gzip", suffix: ".gz", magics: []string{gzipMagic}, decode: decodeGzip, encode: encodeGzip},
	{name: "bzip2", suffix: ".bz2", magics: []string{"BZh"}, confirm: isBzip2, decode: decodeBzip2, encode: encodeBzip2},
	{name: "zstd", suffix: ".zst", magics: []string{"\x28\xb5\x2f\xfd"}, decode: decodeZstd, encode: encodeZstd},
	{name: "xz", suffix: ".xz", magics: []string{"\xfd7zXZ\x00"}, decode: decodeXz},
	{name: "zlib", suffix: ".deflate", magics: []string{"x\x01", "x^", "x\x9c", "x\xda"}, confirm: isZlib, decode: decodeZlib, encode: encodeZlib},
	{name: "LZMA", suffix: ".lzma", confirm: isLzma, decode: decodeLzma},
	{name: "LZ4", suffix: ".lz4", magics: lz4Magics, decode: decodeLZ4},
	{name: "Snappy", suffix: ".snappy", magics: snappyMagics, decode: decodeSnappy},
	{name: "zstd or LZ4", magics: skippableMagics, decode: decodeAfterSkippable},

	{name: "a tar archive", suffix: ".tar", confirm: isTar},
	{name: "a zip archive", suffix: ".zip", magics: []string{"PK\x03\x04", "PK\x05\x06"}},
	{name: "a 7z archive", suffix: ".7z", magics: []string{"7z\xbc\xaf\x27\x1c"}},
	{name: "a RAR archive", suffix: ".rar", magics: []string{"Rar!\x1a\x07"}},
	{name: "a Parquet file", suffix: ".parquet", magics: []string{"PAR1"}, confirm: isParquet},
	{name: "an Avro file", suffix: ".avro", magics: []string{"Obj\x01"}, confirm: isAvro},
	{name: "an ORC file", suffix: ".orc", magics: []string{"ORC"}, confirm: isBinary},
	{name: "a Hadoop SequenceFile", suffix: ".seq", magics: []string{"SEQ\x06"}},
	{name: "an LZO file", suffix: ".lzo", magics: []string{"\x89LZO\x00"}},
	{name: "an LZO file", suffix: ".lzo_deflate"},
	{name: "a Brotli file", suffix: ".br"},
	{name: "an lzip file", suffix: ".lz", magics: []string{"LZIP\x01"}, confirm: isBinary},
	{name: "a file of Unix compress", suffix: ".Z", magics: []string{"\x1f\x9d"}},
	{name: "a Snappy stream of snappy-java", magics: []string{"\x82SNAPPY\x00"}},
	{name: "a file of zstd before version 0.8", magics: magicRange(0x22, 0x27, "\xb5\x2f\xfd")},
}

// unnamedBlocks is considered last, since the suffix of a Snappy or LZ4 file makes the same bytes readable.
var unnamedBlocks = &format{name: "compressed in Hadoop's blocks, which can be read only from a file named *.snappy or *.lz4"}

// magicRange returns the magic numbers that differ only in their first byte.
func magicRange(first, last byte, rest string) (magics []string) {
	for b := first; b <= last; b++ {
		magics = append(magics, string([]byte{b})+rest)
	}
	return magics
}

func (f *format) names(file string) bool { return f.suffix != "" && path.Ext(file) == f.suffix }

func (f *format) matches(name string, head []byte) bool {
	named := f.names(name)
	for _, magic := range f.magics {
		if bytes.HasPrefix(head, []byte(magic)) {
			return f.confirm == nil || named || f.confirm(head)
		}
		if named && f.decode != nil && len(head) > 0 && strings.HasPrefix(magic, string(head)) {
			return true // cut short within the magic
		}
	}
	switch {
	case f.magics != nil:
		return false
	case f.confirm != nil:
		return f.confirm(head)
	}
	return named && isBinary(head)
}

// isBzip2 looks as far as the first block's origin, since the ten bytes that begin most files are all printable.
func isBzip2(head []byte) bool {
	if len(head) < 14 || head[3] < '1' || head[3] > '9' {
		return false
	}
	const block, end, originAt, randomized = "1AY&SY", "\x17rE8P\x90", 14, 0x80
	next := string(head[4:10])
	return next == end || next == block && len(head) > originAt && head[originAt]&^randomized < '\t'
}

// isBinary looks for the control characters that text does not have. Hive separates fields with \x01.
func isBinary(head []byte) bool {
	if startsWith(head, "\xff\xfe", "\xfe\xff") { // UTF-16 is full of zeros.
		return false
	}
	return slices.ContainsFunc(head, func(b byte) bool { return b < ' ' && strings.IndexByte("\x01\t\n\v\f\r\x1b", b) < 0 })
}

func isZlibHeader(head []byte) bool {
	const deflate, largestWindow = 8, 7
	return head[0]&0x0f == deflate && head[0]>>4 <= largestWindow && binary.BigEndian.Uint16(head)%31 == 0
}

// isZlib decodes the head, since a header of two bytes, such as "x^", proves little.
func isZlib(head []byte) bool {
	if !isBinary(head) {
		return false
	}
	r, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF)
}

// isLzma wants the usual settings or the mark of an unknown size, since the format has no magic number.
func isLzma(head []byte) bool {
	const usualSettings, unknownSize = 0x5d, "\xff\xff\xff\xff\xff\xff\xff\xff"
	if len(head) <= lzma.HeaderLen || head[lzma.HeaderLen] != 0 { // A range coder starts with a zero.
		return false
	}
	header := head[:lzma.HeaderLen]
	return (header[0] == usualSettings || bytes.HasSuffix(header, []byte(unknownSize))) && lzma.ValidHeader(header)
}

func isTar(head []byte) bool {
	rest := head[min(len(head), 257):]
	return bytes.HasPrefix(rest, []byte("ustar\x0000")) || bytes.HasPrefix(rest, []byte("ustar  \x00"))
}

// isParquet looks for what begins its metadata, and no text: a NUL, or Thrift's tag of a first field.
func isParquet(head []byte) bool { return bytes.ContainsAny(head[:min(len(head), 16)], "\x00\x15") }

func isAvro(head []byte) bool { return bytes.Contains(head, []byte("avro.")) }

func find(want func(*format) bool) *format {
	if i := slices.IndexFunc(formats, want); i >= 0 {
		return formats[i]
	}
	return nil
}

func compressionNamed(name string) *format {
	return find(func(f *format) bool { return f.decode != nil && f.names(name) })
}

// detect returns nil for a file that is read as it is.
func detect(name string, head []byte, how *model.Reading) *format {
	head = head[:min(len(head), HeadSize)]
	var f *format
	switch how.GetFormats() {
	case model.Reading_FORMATS_UNSPECIFIED:
		f = detectByContent(name, head)
	case model.Reading_FORMATS_BY_SUFFIX:
		f = detectBySuffix(name, head)
	}
	if f != nil && f.decode == nil && how.GetWholeFiles() {
		return nil
	}
	return f
}

func detectByContent(name string, head []byte) *format {
	if f := find(func(f *format) bool { return f.matches(name, head) }); f != nil {
		return f
	}
	// Text is text whatever its name. Other bytes under a compression's suffix are left for its decoder to judge.
	if !isBinary(head) {
		return nil
	}
	if f := detectBySuffix(name, head); f != nil {
		return f
	}
	if isHadoopBlocks(head) {
		return unnamedBlocks
	}
	return nil
}

// detectBySuffix refuses a file only if its bytes agree with its name.
func detectBySuffix(name string, head []byte) *format {
	return find(func(f *format) bool { return f.names(name) && (f.decode != nil || f.matches(name, head)) })
}
