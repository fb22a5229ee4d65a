package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// testFile is a file's bytes, and how they are read.
type testFile struct {
	content   string
	name      string
	maxRecord int64
	header    int64
	how       *model.Reading
	buffer    int
	wrap      func(io.Reader) io.Reader
}

func (f testFile) open(offset, length int) (Reader, error) {
	options := Options{MaxRecord: f.maxRecord, Reading: f.how, buffer: f.buffer}
	var format Format = Lines(options)
	if f.how.GetWholeFiles() {
		format = WholeFiles(options)
	}
	return format.Open(func(offset, _ int64) (io.ReadCloser, error) {
		var r io.Reader = strings.NewReader(f.content[offset:])
		if f.wrap != nil {
			r = f.wrap(r)
		}
		return io.NopCloser(r), nil
	}, &model.File{Path: "in/x" + f.name, Size: int64(len(f.content)), HeaderLines: f.header},
		&model.Piece{Offset: int64(offset), Length: int64(length)})
}

func openerOf(content string) Opener {
	return func(offset, _ int64) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content[offset:])), nil
	}
}

func splittable(name, content string, how *model.Reading) bool {
	cuts, _ := For(&model.Spec{Reading: how}, nil).Cuts(openerOf(content), &model.File{Path: name, Size: int64(len(content))})
	return cuts.Splittable
}

func refusal(name, content string, how *model.Reading) error {
	return For(&model.Spec{Reading: how}, nil).Check(openerOf(content), &model.File{Path: name, Size: int64(len(content))})
}

// read joins the lines of all pieces, which it cuts as a plan does.
func (f testFile) read(split int) (string, error) {
	if !splittable(f.name, f.content, f.how) {
		split = len(f.content)
	}
	var all strings.Builder
	for at := 0; at == 0 || at < len(f.content); at += split {
		r, err := f.open(at, min(split, len(f.content)-at))
		if err != nil {
			return "", err
		}
		text, err := readAll(r)
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}

func readAll(r Reader) (string, error) {
	defer r.Close()
	var all strings.Builder
	for {
		batch, err := r.Next()
		block := batch.data
		switch {
		case errors.Is(err, io.EOF):
			return all.String(), nil
		case err != nil:
			return "", err
		case !bytes.HasSuffix(block, []byte("\n")):
			return "", fmt.Errorf("the block %.40q does not end a line", block)
		}
		all.Write(block)
		clear(block) // the borrower may write to it
	}
}

// reference gives the lines of a text, or else the offset of the first that is too long.
func reference(text string, f testFile) (lines string, tooLong int) {
	var all strings.Builder
	body, endings := text, f.how.GetEndings()
	if f.how.GetMarks() != model.Reading_MARKS_NONE {
		body = strings.TrimPrefix(text, byteOrderMark)
	}
	if endings == model.Reading_ENDINGS_ANY {
		body = strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(body)
	}
	at := len(text) - len(body)
	for stored := range strings.Lines(body) {
		line, ended := strings.CutSuffix(stored, "\n")
		if ended && endings != model.Reading_ENDINGS_LF {
			line = strings.TrimSuffix(line, "\r")
		}
		switch {
		case f.header > 0:
			f.header--
		case f.maxRecord > 0 && int64(len(line)) > f.maxRecord:
			return "", at
		default:
			all.WriteString(line + "\n")
		}
		at += len(stored)
	}
	return all.String(), -1
}

// readings are the ways to read lines: by default, raw, and with a lone CR for an ending.
var readings = []*model.Reading{nil, Raw(), {Endings: model.Reading_ENDINGS_ANY, Marks: model.Reading_MARKS_UTF8}}

func isProblem(err error, class model.Problem_Class, message string) bool {
	p, ok := errors.AsType[*model.Problem](err)
	return ok && p.Class == class && strings.Contains(err.Error(), message)
}

// check requires that f reads as text does.
func check(t *testing.T, f testFile, text string, split int) {
	t.Helper()
	want, tooLong := reference(text, f)
	got, err := f.read(split)
	start := strings.TrimPrefix(text, byteOrderMark)
	start = start[:min(len(start), 64<<10)]
	if f.header > 0 && f.how == nil && !strings.Contains(start, "\n") && strings.Contains(strings.TrimRight(start, "\r"), "\r") {
		if !isProblem(err, model.Problem_CLASS_PERMANENT, "with CR alone") {
			t.Fatalf("%.80q, split %d: got %v, want a refusal of its endings", text, split, err)
		}
	} else if tooLong >= 0 {
		if !isProblem(err, model.Problem_CLASS_PERMANENT, fmt.Sprintf("in/x: the line at offset %d ", tooLong)) {
			t.Fatalf("%.80q, split %d, limit %d: got %v, want a long line at %d", text, split, f.maxRecord, err, tooLong)
		}
	} else if err != nil || got != want {
		t.Fatalf("%.80q, split %d, limit %d: got %.80q, %v; want %.80q", text, split, f.maxRecord, got, err, want)
	}
}

func TestLinesAtEverySplitSize(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "",
		"a\r\nbb\r\n\r\nccc":       "a\nbb\n\nccc\n",
		"k\ta\rb\n":                "k\ta\rb\n",
		"a\r\r\nb\r":               "a\r\nb\r\n",
		"\xef\xbb\xbf":             "",
		"\xef\xbb\xbf\na":          "\na\n",
		"\xef\xbb\xbfa\n\ufeffb\n": "a\n\ufeffb\n",
		"\xef\xbb":                 "\xef\xbb\n",
		"a\n\x1f\x8b\x08\x00\xff":  "a\n\x1f\x8b\x08\x00\xff\n",
	} {
		for split := 1; split <= len(text)+1; split++ {
			if got, err := (testFile{content: text}).read(split); err != nil || got != want {
				t.Errorf("%q, split %d: got %q, %v; want %q", text, split, got, err, want)
			}
		}
	}
}

func TestEveryLineIsReadOnce(t *testing.T) {
	wraps := []func(io.Reader) io.Reader{nil, iotest.HalfReader, iotest.DataErrReader, iotest.OneByteReader}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		parts := []string{"\n", "\r", "\r\n", "a", "bc", "\x00", byteOrderMark}
		f, scale := testFile{wrap: wraps[random.IntN(len(wraps))]}, 12
		if seed%30 == 0 {
			f.wrap, scale = wraps[random.IntN(2)], 3*blockSize
			parts = append(parts, strings.Repeat("x", blockSize-random.IntN(4)), strings.Repeat("line\r\n", random.IntN(blockSize/4)))
		}
		var text string
		for range random.IntN(30) {
			text += parts[random.IntN(len(parts))]
		}
		f.content, f.maxRecord = text, int64(random.IntN(2)*random.IntN(scale))
		f.how, f.header, f.buffer = readings[random.IntN(3)], random.Int64N(2)*random.Int64N(6), random.IntN(9)
		if random.IntN(8) == 0 && f.how != readings[1] {
			f.content = compress(text)
		}
		check(t, f, text, 1+scale/100+random.IntN(scale))
	}
}

func FuzzEveryLineIsReadOnce(f *testing.F) {
	f.Add("a\r\nbb\r\n\r\nccc", uint8(0), uint8(1), uint8(0), uint8(0), uint8(0), false)
	f.Add("\ufeffabc\rab\r\nabcd\n", uint8(1), uint8(2), uint8(3), uint8(1), uint8(2), true)
	f.Add(compress("a\n"), uint8(1), uint8(0), uint8(0), uint8(0), uint8(1), false)
	f.Add("\xff\xfea\x00\n\x00", uint8(1), uint8(3), uint8(0), uint8(0), uint8(0), false)
	f.Fuzz(func(t *testing.T, text string, split, buffer, maxRecord, header, reading uint8, compressed bool) {
		file := testFile{
			content: text, maxRecord: int64(maxRecord), header: int64(header % 8),
			how: readings[int(reading)%len(readings)], buffer: int(buffer),
		}
		if buffer > 0 {
			file.wrap = func(r io.Reader) io.Reader { return shortReads{r, int(buffer)} }
		}
		if !splittable("", text, file.how) || refusal("", text, file.how) != nil {
			if _, err := file.read(len(text)); err != nil && !isProblem(err, model.Problem_CLASS_PERMANENT, "in/x") {
				t.Fatal(err)
			}
			return
		}
		if compressed && file.how != readings[1] {
			file.content = compress(text)
		}
		check(t, file, text, int(split)+1)
	})
}

type shortReads struct {
	io.Reader
	most int
}

func (s shortReads) Read(p []byte) (int, error) { return s.Reader.Read(p[:min(len(p), s.most)]) }

func TestLineEndingAtTheEdgeOfABuffer(t *testing.T) {
	for length := blockSize - 3; length <= blockSize+1; length++ {
		text := strings.Repeat("x", length) + "\r\nb\r\n"
		for _, limit := range []int{0, length - 1, length} {
			check(t, testFile{content: text, maxRecord: int64(limit)}, text, len(text))
		}
	}
}

func TestPiecesUnderALongLineReadItOnlyTwice(t *testing.T) {
	text := "a\n" + strings.Repeat("x", 10e6) + "\nb\n"
	var read bytes.Buffer
	f := testFile{content: text, maxRecord: 10e6, wrap: func(r io.Reader) io.Reader { return io.TeeReader(r, &read) }}
	check(t, f, text, 1e5)
	if read.Len() > 3*len(text) {
		t.Errorf("read %d bytes of a file of %d", read.Len(), len(text))
	}
}

func TestFailingStorageIsNotCorruptInput(t *testing.T) {
	text := strings.Repeat("some words\n", 100)
	for _, content := range []string{text, compress(text)} {
		for _, good := range []int64{0, 5, 30} {
			f := testFile{content: content, wrap: func(r io.Reader) io.Reader {
				return io.MultiReader(io.LimitReader(r, good), iotest.ErrReader(syscall.EIO))
			}}
			if _, err := f.read(1e6); !isProblem(err, model.Problem_CLASS_UNFIT, "in/x") || !errors.Is(err, syscall.EIO) {
				t.Errorf("an error after %d bytes: %v", good, err)
			}
			f.wrap = func(r io.Reader) io.Reader { return io.LimitReader(r, good) }
			if _, err := f.read(1e6); !isProblem(err, model.Problem_CLASS_PERMANENT, "in/x changed during the job") {
				t.Errorf("shrunk to %d bytes: %v", good, err)
			}
		}
	}
}

func TestConsumedEndsAtThePiecesLength(t *testing.T) {
	text := strings.Repeat("some words\n", 1000)
	packed := compress(text)
	for _, c := range []struct {
		content        string
		offset, length int
	}{{text, 0, 100}, {text, 105, 5000}, {packed, 0, len(packed)}} {
		r, err := testFile{content: c.content}.open(c.offset, c.length)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := readAll(r); err != nil || r.Consumed() != int64(c.length) {
			t.Errorf("consumed %d of %d: %v", r.Consumed(), c.length, err)
		}
	}
}

func TestCommandOutputKeepsEveryByte(t *testing.T) {
	for _, text := range []string{"\ufeffa\r\nb", compress("a\n") + "b"} {
		if got, err := readAll(NewLineReader(strings.NewReader(text), "output", Options{})); err != nil || got != text+"\n" {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	if got, err := readAll(NewLineReader(strings.NewReader("\ufeffa\rb\r\n\r"), "output", Options{Reading: readings[2]})); got != "\ufeffa\nb\n\n" {
		t.Errorf("with lone CRs: got %q, %v", got, err)
	}
	_, err := readAll(NewLineReader(strings.NewReader("abc\nabc\r\n"), "output", Options{MaxRecord: 3}))
	if !isProblem(err, model.Problem_CLASS_PERMANENT, "output: the line at offset 4 ") {
		t.Errorf("got %v", err)
	}
}
