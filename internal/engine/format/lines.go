package format

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Lines is the default format: a record is a line of text. Its Reader is in line_reader.go.
type Lines Options

// Raw returns the settings of --raw, under which no byte is decompressed, converted or dropped.
func Raw() *model.Reading {
	return &model.Reading{
		Formats: model.Reading_FORMATS_NONE, Marks: model.Reading_MARKS_NONE, Endings: model.Reading_ENDINGS_LF,
	}
}

func (o Options) isRaw() bool { return o.Reading.GetFormats() == model.Reading_FORMATS_NONE }

func (Lines) RecordName() string       { return "line" }
func (Lines) PartlyReadable() bool     { return true }
func (Lines) EmptyFileHasRecord() bool { return false }

// Check refuses archives and other binary files, even inside a compressed file.
func (l Lines) Check(open Opener, file *model.File) error {
	const headSize = 32 << 10 // enough to see into most compressed files
	if Options(l).isRaw() {
		return nil
	}
	head, err := Head(open, file, headSize)
	if err != nil {
		return err
	}
	size := int64(len(head))
	openHead := func(_, _ int64) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(head)), nil }
	r, err := l.Open(openHead, &model.File{Path: file.Path, Size: size}, &model.Piece{Length: size})
	if _, corrupt := errors.AsType[*CorruptError](err); corrupt {
		return nil // The start of a sound file looks truncated too.
	}
	if err != nil {
		return err
	}
	return r.Close()
}

// Cuts allows none in a file that is compressed or in UTF-16, since only its start says how to read it.
func (l Lines) Cuts(open Opener, file *model.File) (Cuts, error) {
	head, err := Head(open, file, compression.HeadSize)
	if err != nil {
		return Cuts{}, err
	}
	return Cuts{Splittable: compression.Detect(file.Path, head, l.Reading.GetFormats()) == nil && !isUTF16(head, l.Reading)}, nil
}

func (l Lines) Open(open Opener, file *model.File, piece *model.Piece) (Reader, error) {
	header := file.HeaderLines
	if header > 0 && piece.Offset > 0 {
		// Only the start of the file tells how much of the header is left for this piece.
		before, err := l.Open(open, file, &model.Piece{Length: piece.Offset})
		if err != nil {
			return nil, err
		}
		header = before.(*LineReader).headerLeft
		before.Close()
	}
	// The byte before the piece tells whether a line starts at its first byte.
	b, err := openBuffer(open, file, piece, max(piece.Offset-1, 0), Options(l))
	if err != nil {
		return nil, err
	}
	r := &LineReader{buffer: b, raw: Options(l).isRaw(), grown: file.Grown}
	if piece.Length == 0 {
		r.stop = r.offset
		return r, nil
	}
	if err := r.findFirstLine(l.Reading, header); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// NewPartWriter writes the lines of one of a job's parts, before any compression.
func NewPartWriter(spec *model.Spec, part io.Writer) *LineWriter {
	w := NewLineWriter(part)
	w.raw = Options{Reading: spec.Reading}.isRaw()
	return w
}

// OpenStepOutput reads the lines that a pipeline's step has left for the next, just as a job would read them from a
// part. atStart says that they would be the start of that part. Close leaves stream open.
func OpenStepOutput(spec *model.Spec, stream io.Reader, name string, atStart bool) (Reader, error) {
	how := &model.Reading{Formats: model.Reading_FORMATS_NONE, Marks: model.Reading_MARKS_NONE, Endings: spec.Reading.GetEndings()}
	if atStart && spec.Reading.GetMarks() != model.Reading_MARKS_NONE {
		how.Marks = model.Reading_MARKS_UTF8
	}
	o := Options{MaxRecord: spec.MaxRecord, Reading: spec.Reading}
	r := &LineReader{buffer: newBuffer(&source{stream: stream, name: name, size: unknownSize}, o), raw: o.isRaw()}
	if err := r.findFirstLine(how, 0); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// findFirstLine sets up the decoding, and moves past the end of an earlier piece's line and past the header.
func (r *LineReader) findFirstLine(how *model.Reading, header int64) (err error) {
	atStart := r.piece.GetOffset() == 0
	if atStart {
		if err := r.decompressText(how); err != nil {
			return err
		}
		if err := r.readByteOrderMark(how); err != nil {
			return err
		}
	}
	r.dropCR = how.GetEndings() != model.Reading_ENDINGS_LF
	if how.GetEndings() == model.Reading_ENDINGS_ANY {
		r.endLinesAtCR()
	}
	if atStart {
		err = r.refuseCREndings(how, header)
	} else {
		err = r.skipLine(math.MaxInt64) // The piece that owns this line checks its length.
	}
	if err != nil {
		return err
	}
	r.headerLeft, err = r.skipHeader(header)
	return err
}

// decompressText refuses a file that is not text, either as it is stored or once it is decompressed.
func (r *LineReader) decompressText(how *model.Reading) error {
	fileType, err := r.detect(how)
	if err != nil || fileType == nil {
		return err
	}
	if !fileType.Decodable() {
		return r.refuse(fileType, how)
	}
	err = r.decompress(fileType)
	// Look at the text even after an error, since Check has only the start of the file.
	if inner := compression.Detect("", r.pending, how.GetFormats()); inner != nil {
		return r.refuse(inner, how)
	}
	return err
}

func (r *LineReader) refuse(fileType *compression.FileType, how *model.Reading) error {
	what := fileType.Name
	if fileType.Decodable() {
		what += " data"
	}
	if r.codec != nil {
		what += ", compressed with " + r.codec.Name
	}
	if r.wanted != "" {
		return Errorf("%s is %s, not %s: unpack or convert it", r.source.name, what, r.wanted)
	}
	advice := "unpack or convert it"
	if table := tableWithMagic(r.pending); table != nil && r.codec == nil && how.GetFormats() != model.Reading_FORMATS_BY_SUFFIX {
		advice = "name a column or add --input-format " + table.Info().Name + " to read its rows"
	}
	if how.GetFormats() != model.Reading_FORMATS_BY_SUFFIX { // Streaming jobs have neither flag.
		advice += ", give it to your own code with --whole-files, or take its bytes for lines with --raw"
	}
	return Errorf("%s is %s, not lines of text: %s", r.source.name, what, advice)
}
