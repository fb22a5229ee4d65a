package command

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

// ErrClosed is what a write to a command returns once it has ended without reading it all, as head does.
var ErrClosed = errors.New("the command has stopped reading")

// inputPipe is a command's stdin. We keep the read end open only to see how much the command has yet to read.
type inputPipe struct {
	writeEnd, readEnd *os.File
	pacer             pacer
}

// watch reports progress whenever the command has read from the pipe, until stop is closed. Our writes alone would not
// show that a slow command is alive, since the pipe can hold hours of its input.
func (in *inputPipe) watch(stop <-chan struct{}) {
	tick := time.NewTicker(progress.Interval)
	defer tick.Stop()
	for last := 0; ; {
		select {
		case <-stop:
			return
		case <-tick.C:
		}
		if unread := in.unread(); unread != last {
			last = unread
			progress.Note()
		}
	}
}

// unread is how many bytes wait in the pipe, or 0 once it is closed.
func (in *inputPipe) unread() (bytes int) {
	_ = withDescriptor(in.readEnd, func(fd int) { bytes, _ = unix.IoctlGetInt(fd, bytesToRead) })
	return bytes
}

// Write reports progress each time the pipe accepts bytes, since watch sees no change in a pipe that is kept full.
func (in *inputPipe) Write(p []byte) (n int, err error) {
	conn, err := in.writeEnd.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := conn.Write(func(fd uintptr) (done bool) {
		for n < len(p) {
			more, failure := syscall.Write(int(fd), p[n:])
			switch {
			case failure == nil:
				n += more
				in.pacer.transferred += more
				progress.Note()
			case !errors.Is(failure, syscall.EAGAIN):
				err = os.NewSyscallError("write", failure)
				return true
			default:
				if paused := in.pacer.pause(); !paused {
					return false // Go's poller calls again when the pipe has room.
				}
			}
		}
		return true
	})
	if closed != nil { // With no deadline, nothing else can go wrong.
		err = ErrClosed
	}
	return n, err
}

// maxLeftover is more than a pipe holds. Only a process that left the session can go on to write so much.
const maxLeftover = 16 << 20

// outputPipe is our end of a pipe that a command writes. Once finished, it ends as soon as the pipe is empty:
// a daemon that left the session may hold the other end for ever.
//
// It is kept from Go's poller, which would wake a thread for each of the command's writes, however we paced our reads.
type outputPipe struct {
	fd       int // non-blocking
	finished atomic.Bool
	leftover int
	pacer    pacer
}

func newOutputPipe() (_ *outputPipe, writeEnd *os.File, err error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer readEnd.Close()
	out := &outputPipe{}
	var dupErr error
	err = withDescriptor(readEnd, func(fd int) { out.fd, dupErr = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil || dupErr != nil {
		writeEnd.Close()
		return nil, nil, errors.Join(err, os.NewSyscallError("fcntl", dupErr))
	}
	return out, writeEnd, nil
}

// finish says that the command's shell has ended. It may be called during a Read.
func (out *outputPipe) finish() { out.finished.Store(true) }

func (out *outputPipe) Read(p []byte) (int, error) {
	for out.leftover <= maxLeftover {
		finished := out.finished.Load()
		n, err := syscall.Read(out.fd, p)
		switch {
		case n > 0 || len(p) == 0:
			out.pacer.transferred += n
			if finished {
				out.leftover += n
			}
			return n, nil
		case err != nil && !errors.Is(err, syscall.EAGAIN):
			return 0, os.NewSyscallError("read", err)
		case err == nil || finished:
			return 0, io.EOF
		}
		if paused := out.pacer.pause(); !paused {
			// The time-out matters only if a daemon holds the pipe. After an error too, the next read decides.
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(out.fd), Events: unix.POLLIN}}, int(progress.Interval.Milliseconds()))
		}
	}
	return 0, io.EOF
}

// close may be called on nil, but not twice or during a Read.
func (out *outputPipe) close() {
	if out != nil {
		_ = syscall.Close(out.fd) // it was only read
	}
}

// withDescriptor calls use with a file's descriptor. Unlike File.Fd, it leaves the file non-blocking.
func withDescriptor(f *os.File, use func(fd int)) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Control(func(fd uintptr) { use(int(fd)) })
}
