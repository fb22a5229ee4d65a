package format

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// filter runs a real compressor, or skips the test without it.
func filter(t *testing.T, command, text string) string {
	words := strings.Fields(command)
	if _, err := exec.LookPath(words[0]); err != nil {
		t.Skip(err)
	}
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(text)
	out, err := cmd.Output()
	testkit.Check(t, err)
	return string(out)
}

// through returns what a compressor makes of a text.
func through(t *testing.T, text string, open func(io.Writer) (io.WriteCloser, error)) string {
	var stored strings.Builder
	w, err := open(&stored)
	testkit.Check(t, err)
	_, err = io.WriteString(w, text)
	testkit.Check(t, errors.Join(err, w.Close()))
	return stored.String()
}

func wantText(t *testing.T, f testFile, want string) {
	t.Helper()
	if got, err := f.read(50); got != want || err != nil {
		t.Errorf("%q named %q: got %.40q and %v, want %.40q", f.content[:min(len(f.content), 20)], f.name, got, err, want)
	}
}

func isCorrupt(err error) bool {
	_, corrupt := errors.AsType[*CorruptError](err)
	return corrupt
}

func skippableFrame(variant byte, size int) string {
	header := binary.LittleEndian.AppendUint32([]byte{0x50 + variant, 0x2a, 0x4d, 0x18}, uint32(size))
	return string(header) + strings.Repeat("m", size)
}

func TestWhatRealToolsWriteIsRead(t *testing.T) {
	// The x86 filter rewrites what follows the byte of a call instruction.
	text := numbers(30_000) + "\xe8abc\x00\n"
	for command, suffix := range map[string]string{
		"lz4": ".lz4", "lz4 -l": ".lz4", "lz4 -B4 -BD -BX": ".lz4", "pzstd": ".zst",
		"xz -0 --format=lzma": ".lzma", "xz --format=lzma --lzma1=preset=0,lc=0,pb=0": ".lzma",
		"xz --x86 --lzma2=preset=0": ".xz", "xz --delta --lzma2=preset=0": ".xz", "xz -0 --check=sha256": ".xz",
	} {
		t.Run(command, func(t *testing.T) {
			stored := filter(t, command, text)
			wantText(t, testFile{content: stored}, text)
			if suffix != ".lzma" { // which holds one stream
				wantText(t, testFile{content: stored + stored, name: suffix}, text+text)
			}
			wantText(t, testFile{content: stored, name: suffix, how: bySuffix}, text)
			wantText(t, testFile{content: filter(t, command, ""), name: suffix}, "")
			for _, damaged := range []string{stored[:len(stored)/2], stored[:len(stored)-1], stored + "a line that would be lost\n"} {
				if _, err := (testFile{content: damaged}).read(50); !isCorrupt(err) {
					t.Errorf("%d bytes of %d: %v", len(damaged), len(stored), err)
				}
			}
		})
	}
}

func TestSkippableFramesMayComeFirst(t *testing.T) {
	lz4Frame := through(t, "a\n", func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil })
	for suffix, frame := range map[string]string{".zst": pack(t, "zstd", "a\n"), ".lz4": lz4Frame} {
		for variant := range byte(16) {
			content := skippableFrame(variant, 0) + skippableFrame(variant, 2*compression.HeadSize) + frame
			wantText(t, testFile{content: content}, "a\n")
			wantText(t, testFile{content: content, name: suffix, how: bySuffix}, "a\n")
			if _, err := (testFile{content: content[:compression.HeadSize]}).read(50); !isCorrupt(err) {
				t.Errorf("cut within a skippable frame: %v", err)
			}
		}
	}
}

func TestZlibIsToldByItsBytes(t *testing.T) {
	for _, text := range []string{"", "a\n", numbers(5000)} {
		for _, level := range []int{1, 2, 6, 9} {
			stored := through(t, text, func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriterLevel(w, level) })
			wantText(t, testFile{content: stored}, text)
			wantText(t, testFile{content: stored, name: ".deflate"}, text)
		}
	}
}

func TestPaddingAfterAMemberIsNoDamage(t *testing.T) {
	for _, name := range []string{"gzip", "bzip2", "zlib"} {
		// The texts vary the last byte, and how many of its bits bzip2 uses.
		for lines := range 20 {
			text := numbers(lines)
			member := pack(t, name, text)
			for _, padding := range []string{"", "\n", "\r\n", "\x00", strings.Repeat("\x00", 1000)} {
				wantText(t, testFile{content: member + padding}, text)
				wantText(t, testFile{content: member + padding + member + padding}, text+text)
				for _, garbage := range []string{"B", "x\n", "a line that would be lost\n"} {
					if _, err := (testFile{content: member + padding + garbage}).read(50); !isCorrupt(err) {
						t.Errorf("%s, then %.4q and %q: %v", name, padding, garbage, err)
					}
				}
			}
		}
	}
}

func TestGzipHeaderMayBeLong(t *testing.T) {
	stored := through(t, "a\n", func(stored io.Writer) (io.WriteCloser, error) {
		w := gzip.NewWriter(stored)
		w.Name, w.Comment, w.Extra = strings.Repeat("n", 600), strings.Repeat("c", 2*blockSize), make([]byte, 300)
		return w, nil
	})
	wantText(t, testFile{content: stored + stored}, "a\na\n")

	plain := []byte(pack(t, "gzip", "a\n"))
	plain[3] |= 0x02 // The header has a checksum.
	checksum := binary.LittleEndian.AppendUint16(nil, uint16(crc32.ChecksumIEEE(plain[:10])))
	wantText(t, testFile{content: string(slices.Insert(plain, 10, checksum...))}, "a\n")
}

// hadoopBlock frames texts as the chunks of one block.
func hadoopBlock(t *testing.T, suffix string, texts ...string) string {
	block := binary.BigEndian.AppendUint32(nil, uint32(len(strings.Join(texts, ""))))
	for _, text := range texts {
		chunk := snappy.Encode(nil, []byte(text))
		if suffix == ".lz4" {
			chunk = make([]byte, lz4.CompressBlockBound(len(text)))
			n, err := lz4.CompressBlock([]byte(text), chunk, nil)
			testkit.Check(t, err)
			chunk = chunk[:n]
		}
		block = binary.BigEndian.AppendUint32(block, uint32(len(chunk)))
		block = append(block, chunk...)
	}
	return string(block)
}

func TestHadoopsBlocksAreRead(t *testing.T) {
	for _, suffix := range []string{".snappy", ".lz4"} {
		long := strings.Repeat("x", 200_000)
		first, empty := hadoopBlock(t, suffix, "a\nb", "c\n"), hadoopBlock(t, suffix)
		whole := first + empty + hadoopBlock(t, suffix, long, "\n") + empty
		for _, how := range []*model.Reading{nil, bySuffix} {
			wantText(t, testFile{content: whole, name: suffix, how: how}, "a\nbc\n"+long+"\n")
			wantText(t, testFile{content: empty, name: suffix, how: how}, "")
			for size := 1; size < len(first); size++ {
				if _, err := (testFile{content: first[:size], name: suffix, how: how}).read(50); !isCorrupt(err) {
					t.Errorf("%s cut to %d bytes: %v", suffix, size, err)
				}
			}
		}
		overfull := []byte(first)
		overfull[3]--
		if _, err := (testFile{content: string(overfull), name: suffix}).read(50); !isCorrupt(err) {
			t.Errorf("%s with chunks past their block: %v", suffix, err)
		}
	}
}

func TestSnappysFramesAreRead(t *testing.T) {
	text := numbers(30_000)
	stored := through(t, text, func(w io.Writer) (io.WriteCloser, error) { return snappy.NewBufferedWriter(w), nil })
	wantText(t, testFile{content: stored}, text)
	wantText(t, testFile{content: stored, name: ".snappy", how: bySuffix}, text)
}

func TestUnsupportedIsNeitherTextNorCorrupt(t *testing.T) {
	text := numbers(100)
	// Block headers of xz hold a filter's id in their third byte. 0x21 is LZMA2, which leaves room for one before it.
	arm64 := []byte(pack(t, "xz", text))
	header := arm64[12:24]
	copy(header, []byte{2, 1, 0x0a, 0, 0x21, 1, 8, 0})
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
	randomized := []byte(pack(t, "bzip2", text))
	randomized[14] |= 0x80

	for want, f := range map[string]testFile{
		"xz file uses a filter":          {content: string(arm64)},
		"bzip2 file has randomized":      {content: string(randomized)},
		"zstd file needs the dictionary": {content: "\x28\xb5\x2f\xfd\x21\x07\x02\x11\x00\x00a\n"},
		"zlib file needs the dictionary": {name: ".deflate", content: through(t, text, func(w io.Writer) (io.WriteCloser, error) {
			return zlib.NewWriterLevelDict(w, 6, []byte("1\n2\n"))
		})},
		"raw deflate": {name: ".deflate", content: through(t, text, func(w io.Writer) (io.WriteCloser, error) {
			return flate.NewWriter(w, 6)
		})},
		"LZMA file needs a window":        {content: "\x5d\x00\x00\x00\x40" + strings.Repeat("\xff", 8) + "\x00\x30"},
		"neither Snappy's frames":         {name: ".snappy", content: string(snappy.Encode(nil, []byte(text+text)))},
		"snappy-java":                     {name: ".snappy", content: "\x82SNAPPY\x00\x00\x00\x00\x01"},
		"named *.snappy or *.lz4":         {content: hadoopBlock(t, ".lz4", text)},
		"in Hadoop's blocks":              {content: hadoopBlock(t, ".snappy", strings.Repeat("x", 218_000), strings.Repeat("y", 218_000))},
		"zstd before version 0.8":         {name: ".zst", content: "\x27\xb5\x2f\xfd\x00"},
		"is an LZO file":                  {name: ".lzo", content: "\x89LZO\x00\r\n\x1a\n", how: bySuffix},
		"Unix compress":                   {content: "\x1f\x9d\x90a\x14\x00"},
		"Brotli":                          {name: ".br", content: "\x8f\x00\x80a\n\x03"},
		"SequenceFile":                    {content: "SEQ\x06\x19org.apache.hadoop.io.Text"},
		"is a zip archive":                {name: ".gz", content: "PK\x03\x04\x14\x00"},
		"gzip data, compressed with zstd": {content: pack(t, "zstd", compress(text))},
	} {
		_, err := f.read(len(f.content))
		if isCorrupt(err) || !isProblem(err, model.Problem_CLASS_PERMANENT, want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestASuffixCountsOnlyForWhatIsNotText(t *testing.T) {
	for _, suffix := range []string{".gz", ".bz2", ".zst", ".xz", ".deflate", ".lzma", ".lz4", ".snappy", ".br", ".seq"} {
		wantText(t, testFile{content: "caf\xe9\x01b\n", name: suffix}, "caf\xe9\x01b\n")
	}
	// A crash can leave a file of zeros.
	for _, suffix := range []string{".gz", ".bz2", ".zst", ".xz"} {
		for _, how := range []*model.Reading{nil, bySuffix} {
			if _, err := (testFile{content: string(make([]byte, 4096)), name: suffix, how: how}).read(50); !isCorrupt(err) {
				t.Errorf("zeros named %s: %v", suffix, err)
			}
		}
	}
}
