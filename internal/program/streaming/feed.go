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

// An inputWriter buffers a command's input, and notices if the command leaves too much of it unread.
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

// write ignores a command that has stopped reading until more than maxUnread bytes have been offered. So whether a
// small input fails the task does not depend on timing.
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

func (a *attempt) feedPiece(in *task.Piece, w *inputWriter) error {
	switch {
	case a.format == KeyValueInput:
		return in.Blocks(func(block []byte) error {
			for line := range bytes.Lines(block) {
				key, value, _ := bytes.Cut(line[:len(line)-1], []byte{a.inputSeparator})
				separator := a.mapFraming.in
				if a.ignoreKey {
					key, separator = nil, nil
				}
				if err := w.pair(key, separator, value); err != nil {
					return err
				}
			}
			return nil
		})
	case a.ignoreKey:
		return in.Blocks(w.write)
	}
	return a.feedOffsets(in, w)
}

// feedOffsets puts each line's offset before it. Lines have lost their endings by now, so the stored bytes are read
// alongside to see how long those were.
func (a *attempt) feedOffsets(in *task.Piece, w *inputWriter) error {
	file, _, err := a.host.Open(&model.Open{What: model.Open_WHAT_FILE, Index: a.Task().Pieces[0].File, Offset: in.Start})
	if err != nil {
		return err
	}
	defer file.Close()
	stored := bufio.NewReader(file)
	next := in.Start
	has := func(prefix string) bool {
		head, _ := stored.Peek(len(prefix)) // An error comes again with Discard.
		return string(head) == prefix
	}
	var digits []byte
	return in.Blocks(func(block []byte) error {
		for line := range bytes.Lines(block) {
			line = line[:len(line)-1]
			digits = strconv.AppendInt(digits[:0], next, 10)
			length, ending := len(line), len("\n")
			if bom := "\uFEFF"; next == 0 && has(bom) {
				length += len(bom)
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
			if err := w.pair(digits, a.mapFraming.in, line); err != nil {
				return err
			}
		}
		return nil
	})
}
