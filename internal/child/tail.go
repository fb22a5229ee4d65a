package child

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxPipe is the most that a pipe can hold. drain reads no more than this, or a busy writer could keep it from
// returning.
const maxPipe = 1 << 20

// A tail keeps the last model.MaxStderr bytes that a child has printed.
type tail struct {
	pipe    *os.File
	raw     syscall.RawConn
	stopped chan struct{}

	// mu is held from reading the pipe until the bytes are in kept, so that take misses none.
	mu    sync.Mutex
	chunk []byte
	// kept has one byte more than take returns, which tells whether the rest begins with a whole line.
	kept []byte
	// written counts the bytes since the last take. inRun says that they are an attempt's.
	written int64
	inRun   bool
	// echo, if set, gets all output as it comes.
	echo io.Writer
}

// newTail returns a tail and the end of its pipe to write to.
func newTail() (*tail, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	raw, err := r.SyscallConn()
	if err != nil {
		return nil, nil, errors.Join(err, r.Close(), w.Close())
	}
	t := &tail{pipe: r, raw: raw, stopped: make(chan struct{}), chunk: make([]byte, 32<<10)}
	go t.follow()
	return t, w, nil
}

func (t *tail) follow() {
	defer close(t.stopped)
	for open := true; open; {
		err := t.raw.Read(func(fd uintptr) bool {
			var empty bool
			empty, open = t.drain(fd)
			return !empty
		})
		open = open && err == nil
	}
}

// drain reads what the pipe holds now. It reports whether to wait for more, and whether more can come.
func (t *tail) drain(fd uintptr) (empty, open bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for total := 0; total < maxPipe; {
		n, err := syscall.Read(int(fd), t.chunk)
		if errors.Is(err, syscall.EAGAIN) {
			return true, true
		}
		if n <= 0 {
			return false, false
		}
		total += n
		t.written += int64(n)
		if t.echo != nil {
			_, _ = t.echo.Write(t.chunk[:n]) // A lost log must not fail the task.
		}
		t.kept = append(t.kept, t.chunk[:n]...)
		t.kept = append(t.kept[:0], t.kept[max(0, len(t.kept)-model.MaxStderr-1):]...)
	}
	return false, true
}

// Echo copies to w all that a new child prints.
func (p *Process) Echo(w io.Writer) {
	p.tail.mu.Lock()
	defer p.tail.mu.Unlock()
	p.tail.echo = w
	_, _ = w.Write(p.tail.kept)
}

func (t *tail) beginRun() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inRun = true
}

// take returns the end of all that was written since the last take, up to this moment.
func (t *tail) take() *model.Tail {
	_ = t.raw.Control(func(fd uintptr) { t.drain(fd) }) // Fails only after close, which has drained it.
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := t.lastLines()
	t.kept = t.kept[:0]
	t.written = 0
	t.inRun = false
	return lines
}

// peek returns the end of what has been read from the pipe during a run.
func (t *tail) peek() *model.Tail {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.inRun {
		return &model.Tail{}
	}
	return t.lastLines()
}

func (t *tail) lastLines() *model.Tail {
	text := t.kept
	if len(text) > model.MaxStderr {
		text = text[max(0, bytes.IndexByte(text[:len(text)-1], '\n'))+1:]
	}
	return &model.Tail{Offset: t.written - int64(len(text)), Text: string(text)}
}

// close does not wait for the end of the pipe, which a process that left the group may hold open.
func (t *tail) close() {
	_ = t.raw.Control(func(fd uintptr) { t.drain(fd) })
	t.pipe.Close()
	<-t.stopped
}
