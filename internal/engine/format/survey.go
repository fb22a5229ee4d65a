package format

import (
	"bytes"
	"errors"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Raw returns the settings that touch no byte.
func Raw() *model.Reading {
	return &model.Reading{
		Formats: model.Reading_FORMATS_NONE, Marks: model.Reading_MARKS_NONE, Endings: model.Reading_ENDINGS_LF,
	}
}

// Splittable reports whether a file may be cut into pieces, given its first HeadSize bytes or all of a shorter one.
func Splittable(name string, head []byte, how *model.Reading) bool {
	return !how.GetWholeFiles() && compression.Detect(name, head, how.GetFormats()) == nil && !isUTF16(head, how)
}

// Refusal returns the error with which Open would refuse a file for its format, as far as head shows. The more of
// a compressed file that is, the likelier an archive inside it is found.
func Refusal(name string, head []byte, how *model.Reading) error {
	size := int64(len(head))
	r, err := Open(func(int64) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(head)), nil },
		&model.File{Path: name, Size: size}, &model.Piece{Length: size}, Options{Reading: how})
	if _, cut := errors.AsType[*CorruptError](err); cut {
		return nil
	}
	if err != nil {
		return err
	}
	return r.Close()
}
