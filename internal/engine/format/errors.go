package format

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A CorruptError says that a file's bytes were read without error, but cannot be decoded.
type CorruptError struct {
	Path, Reason string
}

func (e *CorruptError) Error() string { return e.Path + ": " + e.Reason }

func (e *CorruptError) Unwrap() error { return Errorf("%s", e.Error()) }

// Errorf returns an error of a file that no retry can help. The text should name the file or a position in it.
func Errorf(format string, args ...any) error {
	return model.Problemf(model.Problem_CLASS_PERMANENT, format, args...)
}

// undecodable explains an error of the text's reader.
func (b *buffer) undecodable(cause error) error {
	if b.source.err != nil {
		return b.source.err
	}
	name := b.source.name
	state := "corrupt"
	if why := compression.WhyUnsupported(cause); why != "" {
		return Errorf("%s: this %s file %s: decompress it with the program that wrote it", name, b.codec.Name, why)
	}
	if compression.IsTruncated(cause) {
		state = "truncated"
	}
	return &CorruptError{name, fmt.Sprintf("%s %s file, at offset %d of the decompressed text: %v",
		state, b.codec.Name, b.offset+int64(len(b.pending)), cause)}
}

func (b *buffer) tooLong(offset int64) error {
	of := ""
	if b.codec != nil {
		of = " of the decompressed text"
	} else if b.transcoded {
		of = " of the text as UTF-8"
	}
	return Errorf("%s: the line at offset %d%s is longer than --max-record (%d bytes)", b.source.name, offset, of, b.maxRecord)
}
