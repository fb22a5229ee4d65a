package format

import (
	"archive/tar"
	"archive/zip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/ulikunitz/xz"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var bySuffix = &model.Reading{Formats: model.Reading_FORMATS_BY_SUFFIX, Marks: model.Reading_MARKS_UTF8}

// pack compresses the text that it is given in parts.
func pack(t *testing.T, name string, parts ...string) string {
	var packed strings.Builder
	w, err := compression.NewWriter(name, &packed)
	if name == "xz" {
		w, err = xz.WriterConfig{DictCap: 1 << 16, BlockSize: 200}.NewWriter(&packed)
	}
	testkit.Check(t, err)
	for _, part := range parts {
		_, err = io.WriteString(w, part)
		testkit.Check(t, err)
	}
	testkit.Check(t, w.Close())
	return packed.String()
}

func eachCodec(t *testing.T, test func(t *testing.T, name string, file func(content string) testFile)) {
	suffixes := maps.Clone(writableCodecs)
	suffixes["xz"] = ".xz"
	for name, suffix := range suffixes {
		t.Run(name, func(t *testing.T) {
			test(t, name, func(content string) testFile { return testFile{content: content, name: suffix} })
		})
	}
}

var writableCodecs = map[string]string{"gzip": ".gz", "bzip2": ".bz2", "zstd": ".zst", "zlib": ".deflate"}

func TestEveryCodecIsReadToItsLastMember(t *testing.T) {
	eachCodec(t, func(t *testing.T, name string, file func(string) testFile) {
		if pack(t, name) == "" {
			t.Error("no text gives no bytes, which is not a valid archive")
		}
		check(t, file(pack(t, name)), "", 1)
		f := file(pack(t, name, "\ufeffa\r") + strings.Repeat(pack(t, name), 110) + pack(t, name, "\nb"))
		check(t, f, "a\nb\n", 1)
		f.name = ""
		check(t, f, "a\nb\n", 1)
	})
}

func TestEveryCodecCutAnywhereIsCorrupt(t *testing.T) {
	eachCodec(t, func(t *testing.T, name string, file func(string) testFile) {
		first := pack(t, name, numbers(150))
		whole := first + pack(t, name, "more\n")
		for size := 1; size < len(whole); size++ {
			_, err := file(whole[:size]).read(1)
			if _, corrupt := errors.AsType[*CorruptError](err); corrupt == (size == len(first)) {
				t.Errorf("cut to %d bytes of %d+%d: %v", size, len(first), len(whole)-len(first), err)
			}
		}
	})
}

func TestCompressionDoesNotDependOnHowItIsFed(t *testing.T) {
	text := numbers(170_000) + strings.Repeat("x", 300_000)
	random := rand.New(rand.NewPCG(1, 1))
	var parts []string
	for rest := text; rest != ""; {
		n := min(len(rest), random.IntN(1<<random.IntN(19)))
		parts, rest = append(parts, rest[:n]), rest[n:]
	}
	testkit.Equal(t, len(writableCodecs), len(compression.Suffixes()))
	for name := range writableCodecs {
		if pack(t, name, text) != pack(t, name, parts...) {
			t.Errorf("%s gives other bytes for other writes", name)
		}
	}
}

func TestHugeWindowIsRefusedButIsNoBadFile(t *testing.T) {
	xzFile := []byte(pack(t, "xz", "a\n"))
	block := xzFile[12 : 12+4*(int(xzFile[12])+1)]
	block[4] = 36 // a dictionary of 1 GiB
	binary.LittleEndian.PutUint32(block[len(block)-4:], crc32.ChecksumIEEE(block[:len(block)-4]))
	for _, content := range []string{string(xzFile), "\x28\xb5\x2f\xfd\x00\xa0\x11\x00\x00a\n"} {
		_, err := testFile{content: content}.read(1)
		if _, corrupt := errors.AsType[*CorruptError](err); corrupt || !isProblem(err, model.Problem_CLASS_PERMANENT, "window of over 128 MiB") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestTextThatBeginsLikeAFormatIsText(t *testing.T) {
	for _, text := range []string{
		"BZh", "BZh9 is how bzip2 begins\n", "BZh91AY&SY\n", "BZh91AY&SY is how it goes on\n", "PK\n", "PAR1\tgene\nPAR1", "Obj\x01id\n",
		"7z\n", "x^2\n", "P*M\n", "\xff", strings.Repeat("m", 257) + "ustard  \n",
	} {
		check(t, testFile{content: text}, text, 1)
	}
}

func TestArchivesAreRefusedByName(t *testing.T) {
	var zipped, tarred strings.Builder
	z, a := zip.NewWriter(&zipped), tar.NewWriter(&tarred)
	_, err := z.Create("a")
	testkit.Check(t, errors.Join(err, z.Close(), a.WriteHeader(&tar.Header{Name: "a"}), a.Close()))
	for content, want := range map[string]string{
		zipped.String():                   "a zip archive, not",
		tarred.String():                   "a tar archive, not",
		pack(t, "gzip", tarred.String()):  "a tar archive, compressed with gzip",
		pack(t, "bzip2", tarred.String()): "a tar archive, compressed with bzip2",
		pack(t, "zstd", tarred.String()):  "a tar archive, compressed with zstd",
		pack(t, "xz", tarred.String()):    "a tar archive, compressed with xz",
		"PAR1\x15\x04\x15\x10PAR1":        "a Parquet file",
		"\xff\xfe\x00\x00a\x00\x00\x00":   "UTF-32",
	} {
		_, err := testFile{content: content}.read(len(content))
		for _, err := range []error{err, refusal("in/x", content, nil)} {
			if !isProblem(err, model.Problem_CLASS_PERMANENT, "in/x is "+want) || !strings.Contains(err.Error(), "--raw") {
				t.Errorf("%s: %v", want, err)
			}
		}
		for _, how := range []*model.Reading{Raw(), bySuffix} {
			check(t, testFile{content: content, how: how}, content, 100)
		}
		testkit.Check(t, refusal("in/x", content, &model.Reading{WholeFiles: true}))
	}
}

func TestUTF16ReadsAsItsTwin(t *testing.T) {
	text := "name\r\n" + strings.Repeat("naïve \u0a0a\u0d0a 😀\r\n", 700) + "end"
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		var stored []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			stored = order.AppendUint16(stored, unit)
		}
		for _, content := range []string{string(stored), compress(string(stored))} {
			check(t, testFile{content: content}, text, 1)
			check(t, testFile{content: content, header: 1}, text, 7)
		}
		check(t, testFile{content: string(stored), how: bySuffix}, string(stored), 1000)
	}
}
