package task

import (
	"bytes"
	"fmt"
	"io"
	"iter"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
)

// Groups is sorted records, to be read either key by key or as lines.
type Groups struct {
	sorted  *shuffle.Stream
	layout  layout
	values  iter.Seq[[]byte]
	records int64

	group, key []byte
	state      cursorState

	probe *keyProbe
	// probeLayout is set if the probe has been started. It is a second one, since the reducer may hold layout's buffers.
	probeLayout layout
	// feedEnded says that Next or copyLines has reached the end. They must leave state alone, which a combiner's output reads.
	feedEnded bool
}

// cursorState says what the stream's current record is.
type cursorState int

const (
	beforeFirst cursorState = iota
	unreadValue
	readValue
	nextGroup
	pastLast
)

func (a *Attempt) newGroups(sorted *shuffle.Stream) *Groups {
	g := &Groups{sorted: sorted, layout: a.layout(), probe: &a.meter.key}
	g.values = a.work.Fold.Unpack(g.eachValue)
	return g
}

// Each calls reduce for each key in order, whether or not the call before read all its values. An error or a panic
// comes back with the key's name.
func (g *Groups) Each(out *Output, reduce func(key []byte, values iter.Seq[[]byte]) error) (err error) {
	defer func() {
		if err = Caught(recover(), err); err != nil {
			err = fmt.Errorf("%w, at the key %s", err, Quote(g.key))
		}
	}()
	for g.advance(); g.state != pastLast; {
		k := g.sorted.Key()
		g.group = append(g.group[:0], g.layout.group(k)...)
		g.key = g.layout.appendKey(g.key[:0], k, g.sorted.Value())
		g.state = unreadValue
		if g.probe.wanted() {
			g.probe.noteReducing(g.key)
		}
		if err := out.Or(reduce(g.key, g.values)); err != nil {
			return err
		}
		for g.state == unreadValue || g.state == readValue {
			g.advance()
		}
	}
	return nil
}

// isOtherKey reports whether Each is at a key, and k has another.
func (g *Groups) isOtherKey(k []byte) bool {
	return g.state != beforeFirst && !bytes.Equal(g.layout.group(k), g.group)
}

func (g *Groups) advance() {
	switch {
	case !g.sorted.Next():
		g.state = pastLast
		return
	case g.state != beforeFirst && bytes.Equal(g.layout.group(g.sorted.Key()), g.group):
		g.state = unreadValue
		if g.probe.overdue() {
			g.probe.noteReducing(g.key)
		}
	default:
		g.state = nextGroup
	}
	g.records++
}

func (g *Groups) eachValue(yield func([]byte) bool) {
	for {
		if g.state == readValue {
			g.advance()
		}
		if g.state != unreadValue {
			return
		}
		g.state = readValue
		value := g.layout.value(g.sorted.Key(), g.sorted.Value())
		if !yield(value[:len(value):len(value)]) {
			return
		}
	}
}

// Next returns the next record as it is stored, for code that lays out its own. It may run beside a goroutine that
// emits. The slices are borrowed until the next call.
func (g *Groups) Next() (k, v []byte, ok bool) {
	if !g.sorted.Next() {
		g.endFeed()
		return nil, nil, false
	}
	g.records++
	if g.probe.wanted() {
		g.noteFed()
	}
	return g.sorted.Key(), g.sorted.Value(), true
}

func (g *Groups) noteFed() {
	if g.probeLayout != nil && !g.feedEnded {
		g.key = g.probeLayout.appendKey(g.key[:0], g.sorted.Key(), g.sorted.Value())
		g.probe.noteFed(g.key)
	}
}

func (g *Groups) endFeed() {
	g.feedEnded = true
	g.probe.endFeed()
}

// WriteLines writes every record as the line that it was.
func (g *Groups) WriteLines(to io.Writer) error {
	defer stopwatch.Sorting.Start().Stop()
	w := format.NewLineWriter(commandWriter{to, g})
	g.copyLines(w)
	return g.or(w.Close())
}

// A commandWriter is written to in the midst of sorting, which does not include the wait for the command to read.
type commandWriter struct {
	io.Writer
	from *Groups
}

func (w commandWriter) Write(p []byte) (int, error) {
	w.from.noteFed() // This is where a slow command makes the reduce wait.
	stopwatch.Sorting.Stop()
	defer stopwatch.Sorting.Start()
	return w.Writer.Write(p)
}

// emitLines emits every record as the line that it was.
func (g *Groups) emitLines(out *Output) {
	if out.part != nil {
		g.copyLines(out.part)
		return
	}
	var line []byte
	for k, v, ok := g.Next(); ok && out.Rejected() == nil; k, v, ok = g.Next() {
		line = g.layout.appendLine(line[:0], k, v)
		out.Emit(line, nil)
	}
}

func (g *Groups) copyLines(w *format.LineWriter) {
	for w.Err() == nil && g.sorted.Next() {
		g.records++
		if g.probe.wanted() {
			g.noteFed()
		}
		w.EndLine(g.layout.appendLine(w.Buffer(), g.sorted.Key(), g.sorted.Value()))
	}
	g.endFeed()
}

// or puts the stream's error first: code that saw its input end too soon may have failed for that reason alone.
func (g *Groups) or(err error) error {
	if streamErr := g.sorted.Err(); streamErr != nil {
		return streamErr
	}
	return err
}
