package group

import (
	"bufio"
	"io"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

// heldInMemory is how many bytes of one key's rows a join holds before it writes them to a file.
const heldInMemory = 4 << 20

const rowLengthSize = 4

// heldRows keeps encoded rows so that they can be read many times. The earlier ones are in a file, and the rest in memory.
type heldRows struct {
	scratch Scratch
	recent  []byte
	file    ScratchFile // nil until it is needed
	stored  int64
	reader  *bufio.Reader
	row     []byte
}

func (h *heldRows) reset() {
	h.recent = h.recent[:0]
	h.stored = 0
}

func (h *heldRows) add(encoded []byte) (err error) {
	if len(h.recent) > heldInMemory {
		if err := h.spill(); err != nil {
			return err
		}
	}
	h.recent = append(le.AppendUint32(h.recent, uint32(len(encoded))), encoded...)
	return nil
}

func (h *heldRows) spill() (err error) {
	if h.file == nil {
		if h.file, err = h.scratch(); err != nil {
			return err
		}
		h.reader = bufio.NewReaderSize(nil, 128<<10)
	}
	_, err = h.file.WriteAt(h.recent, h.stored)
	h.stored += int64(len(h.recent))
	h.recent = h.recent[:0]
	return err
}

// each calls use with every row, in the order in which they were added.
func (h *heldRows) each(use func(encoded []byte) error) error {
	if h.stored > 0 {
		if err := h.eachStored(use); err != nil {
			return err
		}
	}
	for rest := h.recent; len(rest) > 0; {
		end := rowLengthSize + le.Uint32(rest)
		if err := use(rest[rowLengthSize:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

func (h *heldRows) eachStored(use func(encoded []byte) error) error {
	h.reader.Reset(io.NewSectionReader(h.file, 0, h.stored))
	for left := h.stored; left > 0; left -= int64(rowLengthSize + len(h.row)) {
		if err := h.read(rowLengthSize); err != nil {
			return err
		}
		if err := h.read(int(le.Uint32(h.row))); err != nil {
			return err
		}
		if err := use(h.row); err != nil {
			return err
		}
	}
	return nil
}

func (h *heldRows) read(size int) error {
	progress.Note()
	h.row = slices.Grow(h.row[:0], size)[:size]
	_, err := io.ReadFull(h.reader, h.row)
	return err
}

func (h *heldRows) close() {
	if h.file != nil {
		h.file.Close()
		h.file = nil
	}
}
