package format

import (
	"io"
	"math"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// WholeFiles is the format of --whole-files: each file is one record, decompressed but otherwise as it is stored.
type WholeFiles Options

func (WholeFiles) RecordName() string                     { return "file" }
func (WholeFiles) Check(Opener, *model.File) error        { return nil }
func (WholeFiles) Cuts(Opener, *model.File) (Cuts, error) { return Cuts{}, nil }
func (WholeFiles) PartlyReadable() bool                   { return false }
func (WholeFiles) EmptyFileHasRecord() bool               { return true }

func (w WholeFiles) Open(open Opener, file *model.File, piece *model.Piece) (Reader, error) {
	b, err := openBuffer(open, file, piece, 0, Options(w))
	if err != nil {
		return nil, err
	}
	b.stop = math.MaxInt64
	r := &fileReader{buffer: b}
	if err := r.findContent(w.Reading, file.HeaderLines); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// A fileReader returns one record.
type fileReader struct {
	*buffer
	records int64
}

// findContent sets up decompression, and moves past the header. An archive is a record like any other.
func (r *fileReader) findContent(how *model.Reading, header int64) error {
	if r.source.size == 0 {
		return nil
	}
	fileType, err := r.detect(how)
	if err != nil {
		return err
	}
	if fileType != nil && fileType.Decodable() {
		if err := r.decompress(fileType); err != nil {
			return err
		}
	}
	if err := r.refuseCREndings(how, header); err != nil {
		return err
	}
	for _, wide := range wideEncodings {
		if header > 0 && how.GetMarks() == model.Reading_MARKS_UNSPECIFIED && startsWith(r.pending, wide.mark) {
			return r.skipWideHeader(wide, header)
		}
	}
	_, err = r.skipHeader(header)
	return err
}

func (r *fileReader) Records() int64 { return r.records }
func (r *fileReader) Line() int64    { return 0 }

func (r *fileReader) Select(selected *Range) (found bool, err error) {
	found = selected.Advance()
	if !found {
		r.err = io.EOF
	}
	return found, nil
}

func (r *fileReader) Next() (Batch, error) {
	if r.err != nil {
		return Batch{}, r.err
	}
	if err := r.fillTo(r.maxRecord + 1); err != nil {
		return Batch{}, err
	}
	if len(r.pending) > r.maxRecord {
		return Batch{}, Errorf("%s is one record, with --whole-files, and is longer than --max-record (%d bytes)", r.source.name, r.maxRecord)
	}
	r.addToDigest(r.pending)
	r.records = 1
	r.err = io.EOF
	return Batch{data: slices.Clip(r.pending)}, nil
}

func (r *fileReader) NextBytes() ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	r.records = 1
	if err := r.fillTo(1); err != nil {
		return nil, err
	}
	next := r.pending
	if len(next) == 0 {
		return nil, io.EOF
	}
	r.advance(len(next))
	r.addToDigest(next)
	return next, nil
}

// A wideEncoding has code units of several bytes, any of which may have the value of an LF.
type wideEncoding struct{ mark, newline string }

// wideEncodings has UTF-32 first, since one of its marks begins as one of UTF-16's does.
var wideEncodings = []wideEncoding{
	{"\xff\xfe\x00\x00", "\n\x00\x00\x00"},
	{"\x00\x00\xfe\xff", "\x00\x00\x00\n"},
	{"\xff\xfe", "\n\x00"},
	{"\xfe\xff", "\x00\n"},
}

// skipWideHeader keeps the byte order mark, since the rest of the file could not be decoded without it.
func (r *fileReader) skipWideHeader(wide wideEncoding, header int64) error {
	unit := len(wide.mark)
	for start := r.offset; header > 0; {
		r.advance(unit)
		if err := r.fillTo(unit); err != nil {
			return err
		}
		switch {
		case len(r.pending) < unit:
			r.advance(len(r.pending))
			return nil
		case startsWith(r.pending, wide.newline):
			start = r.offset
			header--
		case r.offset-start > r.headerLimit():
			return r.tooLong(start)
		}
	}
	copy(r.pending, wide.mark) // It overwrites the header's last newline.
	return nil
}
