package format

import (
	"bytes"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A LineIndex counts the newlines before an offset of a stored file. It goes on from its last answer, so a process that
// asks about a file's pieces in order reads the file once.
type LineIndex struct {
	file          fileVersion
	offset, lines int64
}

type fileVersion struct {
	path, etag, blob            string
	size, modifiedAt, changedAt int64
}

// Before returns how many newlines the file has before the offset.
func (x *LineIndex) Before(open Opener, file *model.File, offset int64) (int64, error) {
	version := fileVersion{file.Path, file.Etag, file.Blob, file.Size, file.ModifiedAt, file.ChangedAt}
	if offset == 0 {
		return 0, nil
	}
	if version != x.file || offset < x.offset/2 {
		*x = LineIndex{file: version}
	}
	from, to := min(offset, x.offset), max(offset, x.offset)
	if from == to {
		return x.lines, nil
	}
	stream, err := open(from, to-from)
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	var lines lineCounter
	stored := io.LimitReader(&source{stream: stream, name: file.Path, size: file.Size, offset: from}, to-from)
	if _, err := io.CopyBuffer(&lines, stored, make([]byte, blockSize)); err != nil {
		return 0, err
	}
	if offset < x.offset {
		lines = -lines
	}
	x.offset = offset
	x.lines += int64(lines)
	return x.lines, nil
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, newline))
	return len(p), nil
}
