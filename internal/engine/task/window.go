package task

import (
	"bytes"
	"io"
	"os"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// keysInWindow closes all, and returns a copy of a part of it. A filter would cost every job a branch for each record.
func (a *Attempt) keysInWindow(all *shuffle.Stream) (*shuffle.Stream, error) {
	defer all.Close()
	sorter := shuffle.NewSorter(a.shuffleConfig(1))
	defer sorter.Close()
	layout := a.work.layout()
	var group []byte
	for first, inside := true, false; all.Next(); first = false {
		if next := layout.group(all.Key()); first || !bytes.Equal(next, group) {
			if a.selected.Done() {
				break
			}
			group, inside = append(group[:0], next...), a.selected.Advance()
		}
		if inside {
			sorter.Add(all.Key(), all.Value())
		}
	}
	if err := all.Err(); err != nil {
		return nil, err
	}
	return shuffle.Merge(a.shuffleConfig(1), 1, func(int) (io.ReadCloser, int64, error) {
		segment, length, err := a.onlySegment(sorter)
		return segment, length, a.unwritable(err)
	})
}

// onlySegment finishes a sorter of one partition in a file that goes with the child's scratch.
func (a *Attempt) onlySegment(sorter *shuffle.Sorter) (_ io.ReadCloser, length int64, err error) {
	file, err := os.CreateTemp(a.task.Scratch, "window-")
	if err != nil {
		return nil, 0, err
	}
	summary, err := sorter.Finish(file)
	var offset int64
	if err == nil {
		offset, length, err = shuffle.Locate(file, summary.Size, 0)
	}
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}, length, nil
}
