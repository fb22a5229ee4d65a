package streaming

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/command"
)

const (
	feedSize = 64 << 10
	// maxUnread is about what Hadoop's buffer and a pipe hold. With more input, a command must not stop early.
	maxUnread = 256 << 10
)

// A inputWriter writes a command's input in large pieces.
type inputWriter struct {
	stdin   io.Writer
	buf     []byte
	offered int64
	closed  bool
}

func (w *inputWriter) pair(key, separator, value []byte) error {
	w.buf = append(append(append(append(w.buf, key...), separator...), value...), '\n')
	if len(w.buf) < feedSize {
		return nil
	}
	return w.flush()
}

func (w *inputWriter) flush() error {
	err := w.write(w.buf)
	w.buf = w.buf[:0]
	return err
}

// write goes on after the command has stopped until it is clear that too much was left, so that timing plays no part
// for small input.
func (w *inputWriter) write(lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	w.offered += int64(len(lines))
	_, err := w.stdin.Write(lines)
	w.closed = errors.Is(err, command.ErrClosed)
	if w.closed && !w.leftTooMuch() {
		return nil
	}
	return err
}

func (w *inputWriter) leftTooMuch() bool { return w.closed && w.offered > maxUnread }

// eachLine takes a block in which every line ends with a newline.
func eachLine(block []byte, each func(line []byte) error) error {
	for len(block) > 0 {
		end := bytes.IndexByte(block, '\n')
		if err := each(block[:end]); err != nil {
			return err
		}
		block = block[end+1:]
	}
	return nil
}

func (a *attempt) feedPiece(in *task.Piece, w *inputWriter) error {
	switch {
	case a.format == KeyValueInput:
		return in.Blocks(func(block []byte) error {
			return eachLine(block, func(line []byte) error {
				key, value, _ := bytes.Cut(line, []byte{a.inputSeparator})
				if a.ignoreKey {
					return w.pair(nil, nil, value)
				}
				return w.pair(key, a.mapFraming.in, value)
			})
		})
	case a.ignoreKey:
		return in.Blocks(w.write)
	}
	return a.feedOffsets(in, w)
}

// feedOffsets puts each line's offset before it. Lines have lost their endings by now, so the stored bytes are read
// alongside to see how long those were.
func (a *attempt) feedOffsets(in *task.Piece, w *inputWriter) error {
	file, _, err := a.host.Open(model.Open_WHAT_FILE, a.Task().Pieces[0].File, in.Start)
	if err != nil {
		return err
	}
	defer file.Close()
	stored, next := bufio.NewReader(file), in.Start
	has := func(prefix string) bool {
		head, _ := stored.Peek(len(prefix)) // An error comes again with Discard.
		return string(head) == prefix
	}
	var digits []byte
	return in.Blocks(func(block []byte) error {
		return eachLine(block, func(line []byte) error {
			digits = strconv.AppendInt(digits[:0], next, 10)
			length, ending := len(line), len("\n")
			if mark := "\uFEFF"; next == 0 && has(mark) {
				length += len(mark)
			}
			if _, err := stored.Discard(length); err != nil {
				return err
			}
			if has("\r\n") {
				ending++
			}
			if _, err := stored.Discard(ending); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			next += int64(length + ending)
			return w.pair(digits, a.mapFraming.in, line)
		})
	})
}
