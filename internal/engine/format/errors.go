package format

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A CorruptError says that the storage gave a file's bytes faithfully, and they cannot be decoded.
type CorruptError struct {
	Path, Reason string
}

func (e *CorruptError) Error() string { return e.Path + ": " + e.Reason }

func (e *CorruptError) Unwrap() error { return permanent("%s", e.Error()) }

func permanent(format string, args ...any) error {
	return model.Problemf(model.Problem_CLASS_PERMANENT, format, args...)
}

// undecodable explains an error of the text's reader.
func (r *Reader) undecodable(cause error) error {
	if r.source.err != nil {
		return r.source.err
	}
	name, state := r.source.name, "corrupt"
	if why := compression.WhyUnsupported(cause); why != "" {
		return permanent("%s: this %s file %s: decompress it with the program that wrote it", name, r.format.Name, why)
	}
	if compression.IsTruncated(cause) {
		state = "truncated"
	}
	return &CorruptError{name, fmt.Sprintf("%s %s file, at offset %d of the decompressed text: %v",
		state, r.format.Name, r.offset+int64(len(r.pending)), cause)}
}

func (r *Reader) refuse(f *compression.FileType, how *model.Reading) error {
	what := f.Name
	if f.Decodable() {
		what += " data"
	}
	if r.format != nil {
		what += ", compressed with " + r.format.Name
	}
	advice := "unpack or convert it"
	if how.GetFormats() != model.Reading_FORMATS_BY_SUFFIX { // Streaming jobs have neither flag.
		advice += ", give it to your own code with --whole-files, or take its bytes for lines with --raw"
	}
	return permanent("%s is %s, not lines of text: %s", r.source.name, what, advice)
}

func (r *Reader) tooLong(offset int64) error {
	of := ""
	if r.format != nil {
		of = " of the decompressed text"
	} else if r.transcoded {
		of = " of the text as UTF-8"
	}
	return permanent("%s: the line at offset %d%s is longer than --max-record (%d bytes)", r.source.name, offset, of, r.maxRecord)
}
