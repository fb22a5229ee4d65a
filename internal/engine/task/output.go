package task

import (
	"bytes"
	"fmt"
	"io"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// An Emitter is the part of an Output that takes pairs. Hot code keeps a copy of it, to save a pointer load.
type Emitter struct {
	// Two interfaces, so that either kind of value can go straight to a sorter while the other is converted.
	pairs interface{ Add(key, value []byte) }
	ints  interface{ AddInt(key []byte, n int64) }
}

// An Output takes what the user's code emits. Errors are kept until the engine asks for them.
type Output struct {
	Emitter
	// part is set if the destination takes lines, and nothing is sorted.
	part *format.LineWriter
	// rows is set if the destination takes rows.
	rows func(row.Row) error
	// batches is set if it has a quicker way to take many, like group.BatchPacker.
	batches func(row.Batch) (taken int, err error)
	// prefixKey is set if each line's key is a prefix of it, which has a faster path to the sorter.
	prefixKey *prefixKeyLines
	// held is set if what is emitted can still be taken back.
	held *heldOutput
	// sinkErr says whether the destination has failed.
	sinkErr func() error
	// skipsBlanks passes over a blank line that would be rejected. With no key and no number, it adds nothing to a sum.
	skipsBlanks bool

	rejected error
	digits   [20]byte
	line     []byte
	// ofResult has, for each result, copies of the rows' columns that name it.
	ofResult []row.PerColumns[*row.Columns]
}

// Emit copies a pair to the output.
func (e *Emitter) Emit(key, value []byte) { e.pairs.Add(key, value) }

// EmitInt is Emit with a number in decimal.
func (e *Emitter) EmitInt(key []byte, n int64) { e.ints.AddInt(key, n) }

// EmitLines emits each line of a block, in which every line ends with a newline.
func (o *Output) EmitLines(block []byte) error {
	if o.held != nil {
		return o.held.addLines(block)
	}
	if o.part != nil {
		_, err := o.part.Write(block)
		return o.Or(err)
	}
	if o.prefixKey != nil {
		o.prefixKey.addBlock(block)
		return o.Err()
	}
	for len(block) > 0 && o.rejected == nil {
		end := bytes.IndexByte(block, '\n')
		o.Emit(block[:end], nil)
		if o.rejected != nil && o.skipsBlanks && len(bytes.TrimSpace(block[:end])) == 0 {
			o.rejected = nil
		}
		block = block[end+1:]
	}
	return o.Err()
}

// Rejected says what was wrong with an emitted pair. It is cheap enough to ask after every record.
func (o *Output) Rejected() error { return o.rejected }

// Err says why there is no point in emitting more.
func (o *Output) Err() error { return o.Or(nil) }

// Or returns err, or else the Output's own error.
func (o *Output) Or(err error) error {
	switch {
	case err != nil:
		return err
	case o.rejected != nil || o.sinkErr == nil:
		return o.rejected
	}
	return o.sinkErr()
}

// Reject keeps the first error that it is given, for Rejected. It may be given nil.
func (o *Output) Reject(err error) {
	if o.rejected == nil {
		o.rejected = err
	}
}

// packInto returns an Output that lays pairs or rows out as records for add. mayBeAtHeader is as in packer.
func (a *Attempt) packInto(l layout, mayBeAtHeader bool, add func(k, v []byte) error) *Output {
	if rows, ok := l.(*rowLayout); ok {
		return a.rowOutput(rows.packRows(add))
	}
	o := &Output{}
	o.pairs, o.ints = &packer{out: o, layout: l, add: add, mayBeAtHeader: mayBeAtHeader}, asText{o}
	return o
}

type packer struct {
	out    *Output
	layout layout
	add    func(k, v []byte) error
	// mayBeAtHeader is set until the first pair has been added, if that may come from the header of a file.
	mayBeAtHeader bool
}

func (p *packer) Add(key, value []byte) {
	if p.out.rejected != nil {
		return
	}
	if k, v, err := p.layout.pack(key, value); err != nil {
		p.reject(err, key, value) // which quotes the line itself
	} else if err := p.add(k, v); err != nil {
		p.reject(fmt.Errorf("%w, in the line %s", err, Quote(format.AppendPair(nil, key, value))), key, value)
	}
	p.mayBeAtHeader = false
}

func (p *packer) reject(err error, key, value []byte) {
	if p.mayBeAtHeader && looksLikeHeader(format.AppendPair(nil, key, value)) {
		err = fmt.Errorf("%w; it comes first and looks like a header, which --header-lines 1 drops", err)
	}
	p.out.Reject(Permanent(err))
}

type asText struct{ out *Output }

func (t asText) AddInt(key []byte, n int64) {
	t.out.Emit(key, strconv.AppendInt(t.out.digits[:0], n, 10))
}

// RawPart returns a writer that adds bytes to out's part just as they are. It returns nil if out needs whole lines:
// without --raw, or if they will be sorted or read by another step.
func (a *Attempt) RawPart(out *Output) io.Writer {
	if out.held != nil && a.RawPart(out.held.target) != nil {
		return out.held
	}
	if out.part == nil || !out.part.Raw() || !a.Stage().WritesParts {
		return nil
	}
	return out.part
}
