package task

import (
	"encoding/binary"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A heldOutput stands between the user's code and the attempt's Output, which can take nothing back. From hold until keep
// or drop it stores what is emitted, and at any other time it passes that on.
type heldOutput struct {
	// out is what the code is given.
	out, target *Output
	// check refuses what target would, and stores nothing. It is nil if target takes anything.
	check   *Output
	holding bool
	// discards says that nothing will be kept, so it need only be checked.
	discards bool

	// entries are the latest. The earlier ones are in spilled, in frames of these sizes.
	entries []byte
	spilled *spool
	frames  []int
	// columns are those of the held rows, which refer to them by index.
	columns []*row.Columns
	values  []row.Value
}

// The kinds of entry.
const (
	heldPair = iota
	heldInt
	heldRow
	heldBlock
)

func (a *Attempt) newHeldOutput(target *Output) *heldOutput {
	h := &heldOutput{target: target, check: a.newCheck(target), spilled: a.newSpool()}
	h.out = &Output{Emitter: Emitter{h, h}, held: h, sinkErr: target.Err}
	if target.rows != nil {
		h.out.rows = h.addRow
	}
	if h.check != nil {
		h.check.skipsBlanks = target.skipsBlanks
	}
	return h
}

func (a *Attempt) newCheck(target *Output) *Output {
	needsNumber := a.work.Fold.Numeric() && a.work.Fold != fold.Count
	switch {
	case a.Step().Partitions():
		return a.rowOutput(a.newRowPartitioner().setKey)
	case a.Stage().EndsStep() && target.rows != nil:
		return a.rowOutput(func(row.Row) error { return nil })
	case a.Stage().EndsStep(), !needsNumber && (a.work.Order.keyIsPrefix || a.layout() == (pairs{})):
		return nil
	}
	return a.packInto(a.layout(), a.mayReadHeader(), func(_, v []byte) (err error) {
		if needsNumber {
			_, err = fields.ParseNumber(v)
		}
		return err
	})
}

func (h *heldOutput) Add(key, value []byte) {
	if !h.holding {
		h.target.Emit(key, value)
		return
	}
	if h.check != nil {
		h.check.Emit(key, value)
		h.out.Reject(h.check.rejected)
	}
	h.entries = appendSized(appendSized(append(h.entries, heldPair), key), value)
	h.endEntry()
}

func (h *heldOutput) AddInt(key []byte, n int64) {
	if !h.holding {
		h.target.EmitInt(key, n)
		return
	}
	if h.check != nil {
		h.check.EmitInt(key, n)
		h.out.Reject(h.check.rejected)
	}
	h.entries = binary.AppendVarint(appendSized(append(h.entries, heldInt), key), n)
	h.endEntry()
}

func (h *heldOutput) addRow(r row.Row) error {
	if !h.holding {
		return h.target.rows(r)
	}
	if err := h.check.rows(r); err != nil {
		return err
	}
	if len(h.columns) == 0 || h.columns[len(h.columns)-1] != r.Columns {
		h.columns = append(h.columns, r.Columns)
	}
	h.entries = binary.AppendUvarint(append(h.entries, heldRow), uint64(len(h.columns)-1))
	for _, value := range r.Values {
		h.entries = row.Append(h.entries, value)
	}
	h.endEntry()
	return h.out.rejected
}

func (h *heldOutput) addLines(block []byte) error {
	if !h.holding {
		return h.target.EmitLines(block)
	}
	if h.check != nil {
		h.out.Reject(h.check.EmitLines(block))
	}
	h.entries = appendSized(append(h.entries, heldBlock), block)
	h.endEntry()
	return h.out.rejected
}

// Write is for RawPart. An Output that has a part writes any block to it as it is.
func (h *heldOutput) Write(p []byte) (int, error) { return len(p), h.addLines(p) }

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func cutSized(entries []byte) (data, rest []byte) {
	size, n := binary.Uvarint(entries)
	end := n + int(size)
	return entries[n:end:end], entries[end:]
}

func (h *heldOutput) endEntry() {
	progress.Note()
	if len(h.entries) <= spoolMemory {
		return
	}
	if !h.discards {
		_, err := h.spilled.Write(h.entries)
		h.out.Reject(err)
		h.frames = append(h.frames, len(h.entries))
	}
	h.entries = h.entries[:0]
}

func (h *heldOutput) drop() {
	h.holding = false
	h.entries, h.frames, h.columns = h.entries[:0], h.frames[:0], h.columns[:0]
	h.spilled.reset()
	h.out.rejected = nil
	if h.check != nil {
		h.check.rejected = nil
	}
}

func (h *heldOutput) keep() error {
	defer h.drop()
	var frame []byte
	var offset int64
	for _, size := range h.frames {
		frame = slices.Grow(frame[:0], size)[:size]
		if _, err := h.spilled.ReadAt(frame, offset); err != nil {
			return err
		}
		if err := h.emit(frame); err != nil {
			return err
		}
		offset += int64(size)
	}
	return h.emit(h.entries)
}

func (h *heldOutput) emit(entries []byte) (err error) {
	for len(entries) > 0 && err == nil {
		var key, value []byte
		kind := entries[0]
		entries = entries[1:]
		switch kind {
		case heldPair:
			key, entries = cutSized(entries)
			value, entries = cutSized(entries)
			h.target.Emit(key, value)
		case heldInt:
			key, entries = cutSized(entries)
			n, size := binary.Varint(entries)
			entries = entries[size:]
			h.target.EmitInt(key, n)
		case heldRow:
			var r row.Row
			r, entries = h.cutRow(entries)
			err = h.target.rows(r)
		case heldBlock:
			value, entries = cutSized(entries)
			err = h.target.EmitLines(value)
		}
	}
	return h.target.Or(err)
}

func (h *heldOutput) cutRow(entries []byte) (r row.Row, rest []byte) {
	index, size := binary.Uvarint(entries)
	columns, rest := h.columns[index], entries[size:]
	h.values = slices.Grow(h.values[:0], len(columns.Names))[:len(columns.Names)]
	for i := range h.values {
		h.values[i], rest = row.Decode(rest)
	}
	return row.Row{Columns: columns, Values: h.values}, rest
}
