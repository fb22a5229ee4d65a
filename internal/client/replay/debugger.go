package replay

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// Debug makes Run open Python's debugger at an exception. The task's process has no terminal, so the debugger talks over
// two named pipes, which this joins to commands and output. Call wait after Run, for the last of the output.
func (t *Task) Debug(commands io.Reader, output io.Writer) (wait func(), err error) {
	if t.step().Python == nil {
		return nil, errors.New("--pdb is for the tasks of a Python job that call its functions, and " + t.Name + " is not one")
	}
	dir, err := os.MkdirTemp(t.scratch, "debugger-")
	if err != nil {
		return nil, err
	}
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	if err := errors.Join(syscall.Mkfifo(in, 0o600), syscall.Mkfifo(out, 0o600)); err != nil {
		return nil, err
	}
	t.debugger = dir
	t.SetStallTimeout(0)
	// Each open waits until the debugger has opened the other end, which it does for out first. It may never do so.
	opened, shown := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(shown)
		from, err := os.Open(out)
		if err != nil {
			return
		}
		defer from.Close()
		close(opened)
		go forward(commands, in)
		_, _ = io.Copy(output, from) // The debugger ends if it cannot write.
	}()
	return func() {
		select {
		case <-opened:
			<-shown
		default:
		}
	}, nil
}

func forward(commands io.Reader, pipe string) {
	to, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer to.Close()
	_, _ = io.Copy(to, commands) // The debugger quits at the end of its input.
}
