package compression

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

// HeadSize is how many of a file's first bytes Detect looks at.
const HeadSize = 512

// A FileType is a codec, or else a kind of binary file that cannot be decoded and is recognised only to be refused.
type FileType struct {
	// Name is used in messages. For a codec that can be written, it is also the value of model.Writing.Compression.
	Name   string
	suffix string
	// magics are what a file may begin with. If text may too, confirm or the suffix must agree.
	// A type with neither is known only by its suffix, on a file that is not text.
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

var fileTypes = []*FileType{
	{Name: "gzip", suffix: ".gz", magics: []string{gzipMagic}, decode: decodeGzip, encode: encodeGzip},
	{Name: "bzip2", suffix: ".bz2", magics: []string{"BZh"}, confirm: isBzip2, decode: decodeBzip2, encode: encodeBzip2},
	{Name: "zstd", suffix: ".zst", magics: []string{"\x28\xb5\x2f\xfd"}, decode: decodeZstd, encode: encodeZstd},
	{Name: "xz", suffix: ".xz", magics: []string{"\xfd7zXZ\x00"}, decode: decodeXz},
	{Name: "zlib", suffix: ".deflate", magics: []string{"x\x01", "x^", "x\x9c", "x\xda"}, confirm: isZlib, decode: decodeZlib, encode: encodeZlib},
	{Name: "LZMA", suffix: ".lzma", confirm: isLzma, decode: decodeLzma},
	{Name: "LZ4", suffix: ".lz4", magics: lz4Magics, decode: decodeLZ4},
	{Name: "Snappy", suffix: ".snappy", magics: snappyMagics, decode: decodeSnappy},
	{Name: "zstd or LZ4", magics: skippableMagics, decode: decodeAfterSkippable},

	{Name: "a tar archive", suffix: ".tar", confirm: isTar},
	{Name: "a zip archive", suffix: ".zip", magics: []string{"PK\x03\x04", "PK\x05\x06"}},
	{Name: "a 7z archive", suffix: ".7z", magics: []string{"7z\xbc\xaf\x27\x1c"}},
	{Name: "a RAR archive", suffix: ".rar", magics: []string{"Rar!\x1a\x07"}},
	{Name: "a Parquet file", suffix: ".parquet", magics: []string{"PAR1"}, confirm: isParquet},
	{Name: "an Avro file", suffix: ".avro", magics: []string{"Obj\x01"}, confirm: isAvro},
	{Name: "an ORC file", suffix: ".orc", magics: []string{"ORC"}, confirm: isBinary},
	{Name: "a Hadoop SequenceFile", suffix: ".seq", magics: []string{"SEQ\x06"}},
	{Name: "an LZO file", suffix: ".lzo", magics: []string{"\x89LZO\x00"}},
	{Name: "an LZO file", suffix: ".lzo_deflate"},
	{Name: "a Brotli file", suffix: ".br"},
	{Name: "an lzip file", suffix: ".lz", magics: []string{"LZIP\x01"}, confirm: isBinary},
	{Name: "a file of Unix compress", suffix: ".Z", magics: []string{"\x1f\x9d"}},
	{Name: "a Snappy stream of snappy-java", magics: []string{"\x82SNAPPY\x00"}},
	{Name: "a file of zstd before version 0.8", magics: magicRange(0x22, 0x27, "\xb5\x2f\xfd")},
}

// unnamedBlocks is considered last, since the suffix of a Snappy or LZ4 file makes the same bytes readable.
var unnamedBlocks = &FileType{Name: "compressed in Hadoop's blocks, which can be read only from a file named *.snappy or *.lz4"}

// magicRange returns the magic numbers that differ only in their first byte.
func magicRange(first, last byte, rest string) (magics []string) {
	for b := first; b <= last; b++ {
		magics = append(magics, string([]byte{b})+rest)
	}
	return magics
}

func (t *FileType) hasSuffix(file string) bool { return t.suffix != "" && path.Ext(file) == t.suffix }

func (t *FileType) matches(name string, head []byte) bool {
	named := t.hasSuffix(name)
	for _, magic := range t.magics {
		if bytes.HasPrefix(head, []byte(magic)) {
			return t.confirm == nil || named || t.confirm(head)
		}
		if named && t.decode != nil && len(head) > 0 && strings.HasPrefix(magic, string(head)) {
			return true // cut short within the magic
		}
	}
	switch {
	case t.magics != nil:
		return false
	case t.confirm != nil:
		return t.confirm(head)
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
	return startsWith(head[min(len(head), 257):], "ustar\x0000", "ustar  \x00")
}

// isParquet looks for what begins its metadata, and no text: a NUL, or Thrift's tag of a first field.
func isParquet(head []byte) bool { return bytes.ContainsAny(head[:min(len(head), 16)], "\x00\x15") }

func isAvro(head []byte) bool { return bytes.Contains(head, []byte("avro.")) }

func find(want func(*FileType) bool) *FileType {
	if i := slices.IndexFunc(fileTypes, want); i >= 0 {
		return fileTypes[i]
	}
	return nil
}

// Decodable reports whether t is a codec that Decompress can read.
func (t *FileType) Decodable() bool { return t.decode != nil }

// NamedCompressed reports whether a file's suffix is that of a codec that can be read.
func NamedCompressed(name string) bool {
	return find(func(t *FileType) bool { return t.Decodable() && t.hasSuffix(name) }) != nil
}

// NamedLikeArchive reports whether a file's name suggests a type that cannot be decoded, such as x.zip or x.tar.gz.
func NamedLikeArchive(name string) bool {
	name = strings.ToLower(path.Base(name))
	return strings.HasSuffix(name, ".tgz") ||
		find(func(t *FileType) bool {
			return !t.Decodable() && t.suffix != "" && strings.Contains(name+".", strings.ToLower(t.suffix)+".")
		}) != nil
}

// Detect tells a file's type from its name and first bytes. It returns nil for a file that should be read as it is.
func Detect(name string, head []byte, how model.Reading_Formats) *FileType {
	head = head[:min(len(head), HeadSize)]
	switch how {
	case model.Reading_FORMATS_UNSPECIFIED:
		return detectByContent(name, head)
	case model.Reading_FORMATS_BY_SUFFIX:
		return detectBySuffix(name, head)
	}
	return nil
}

func startsWith(head []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) })
}

func detectByContent(name string, head []byte) *FileType {
	if t := find(func(t *FileType) bool { return t.matches(name, head) }); t != nil {
		return t
	}
	// Text is text whatever its name. Other bytes under a compression's suffix are left for its decoder to judge.
	if !isBinary(head) {
		return nil
	}
	if t := detectBySuffix(name, head); t != nil {
		return t
	}
	if isHadoopBlocks(head) {
		return unnamedBlocks
	}
	return nil
}

// detectBySuffix refuses a file only if its bytes agree with its name.
func detectBySuffix(name string, head []byte) *FileType {
	return find(func(t *FileType) bool { return t.hasSuffix(name) && (t.decode != nil || t.matches(name, head)) })
}
