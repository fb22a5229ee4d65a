package task

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
)

// A window narrows a replay to some of its records. skip of them are yet to be passed over, and then take to be used.
type window struct{ skip, take int64 }

func (w *window) passed() bool { return w != nil && w.take == 0 }

// admits passes one record, and says whether it is inside.
func (w *window) admits() bool {
	if w.skip > 0 {
		w.skip--
		return false
	}
	w.take--
	return true
}

// narrow keeps mapper from the pieces that have nothing in the window. With an empty window it runs once, on nothing.
func (w *window) narrow(mapper func(*Piece, *Output) error) func(*Piece, *Output) error {
	return func(in *Piece, out *Output) error {
		if w.passed() {
			in.Whole, in.next = false, func() ([]byte, error) { return nil, io.EOF }
			return mapper(in, out)
		}
		if in.Whole {
			if !w.admits() {
				return nil
			}
			return mapper(in, out)
		}
		first, err := w.next(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		peeked := true
		in.next = func() ([]byte, error) {
			if peeked {
				peeked = false
				return first, nil
			}
			return w.next(in)
		}
		return mapper(in, out)
	}
}

// next returns the piece's next lines that are inside.
func (w *window) next(in *Piece) ([]byte, error) {
	for !w.passed() {
		block, err := in.reader.Next()
		if err != nil {
			return nil, err
		}
		skipped, lines := firstLines(block, w.skip)
		w.skip, in.lines = w.skip-lines, in.lines+lines
		if taken, lines := firstLines(block[len(skipped):], w.take); lines > 0 {
			w.take -= lines
			return taken, nil
		}
	}
	return nil, io.EOF
}

func firstLines(block []byte, most int64) (head []byte, lines int64) {
	if all := int64(bytes.Count(block, newline)); all <= most {
		return block, all
	}
	end := 0
	for range most {
		end += bytes.IndexByte(block[end:], '\n') + 1
	}
	return block[:end:end], most
}

// keysInWindow closes all, and returns a copy of a part of it. A filter would cost every job a branch for each record.
func (a *Attempt) keysInWindow(all *shuffle.Stream) (*shuffle.Stream, error) {
	defer all.Close()
	sorter := shuffle.NewSorter(a.shuffleConfig(1))
	defer sorter.Close()
	layout := a.work.layout()
	var group []byte
	for first, inside := true, false; all.Next(); first = false {
		if next := layout.group(all.Key()); first || !bytes.Equal(next, group) {
			if a.window.passed() {
				break
			}
			group, inside = append(group[:0], next...), a.window.admits()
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
