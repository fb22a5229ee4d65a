package python

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/env"
)

const wordsSize = int64(unsafe.Sizeof(sharedWords{}))

// A process is one Python. It stays in the child's process group, and so ends whenever the child does.
type process struct {
	cmd *exec.Cmd
	receiver
	from *os.File
	// outgoing takes the messages for Python. A goroutine writes them, since Python may be writing too.
	outgoing chan []byte
	shared   *os.File
	memory   []byte
	words    *sharedWords
	// exited is closed once Python has been reaped.
	exited chan struct{}
}

func startProcess(python *env.Running, scratch string) (_ *process, err error) {
	p := &process{outgoing: make(chan []byte, maxUnanswered+2), exited: make(chan struct{})}
	defer func() {
		if err != nil {
			p.release()
			err = model.AsProblem(fmt.Errorf("cannot start Python: %w", err), model.Problem_CLASS_UNFIT)
		}
	}()
	if err := p.share(scratch); err != nil {
		return nil, err
	}
	theirIn, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	go func() {
		defer to.Close()
		for message := range p.outgoing {
			_, _ = to.Write(message) // The reader finds out that Python has died.
		}
	}()
	from, theirOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOut.Close()
	p.from = from
	p.in = bufio.NewReaderSize(from, 128<<10)
	p.cmd = python.Command(context.Background(), "task")
	p.cmd.Stdout, p.cmd.Stderr = os.Stderr, os.Stderr
	p.cmd.ExtraFiles = []*os.File{theirIn, theirOut, p.shared}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the status.
		// A process that native code has forked may still hold the pipes.
		_ = from.SetReadDeadline(time.Now().Add(time.Second))
		_ = to.SetWriteDeadline(time.Now())
		close(p.exited)
	}()
	return p, nil
}

func (p *process) share(scratch string) error {
	dir, err := os.MkdirTemp(scratch, "shared-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	p.shared, err = os.OpenFile(filepath.Join(dir, "words"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if _, err := p.shared.Write(make([]byte, wordsSize)); err != nil {
		return err
	}
	p.memory, err = syscall.Mmap(int(p.shared.Fd()), 0, int(wordsSize), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	p.words = (*sharedWords)(unsafe.Pointer(&p.memory[0]))
	return nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// kill returns once Python has gone. It is safe to repeat, and from any goroutine.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// killWithStack first has Python write its stack, which it does even while it is stuck in native code.
func (p *process) killWithStack() {
	const longestWait, pause = time.Second, 20 * time.Millisecond
	_ = p.cmd.Process.Signal(syscall.SIGUSR2)
	last := ""
	for range longestWait / pause {
		time.Sleep(pause)
		stack := p.stack()
		if stack != "" && stack == last {
			break
		}
		last = stack
	}
	p.kill()
}

func (p *process) close() {
	p.kill()
	p.release()
}

func (p *process) release() {
	close(p.outgoing)
	p.from.Close() // Closing a nil file is harmless.
	p.shared.Close()
	if p.memory != nil {
		_ = syscall.Munmap(p.memory) // It fails only for memory that is not mapped.
	}
}

// stack returns what Python's faulthandler has written.
func (p *process) stack() string {
	const most = 64 << 10
	text, _ := io.ReadAll(io.NewSectionReader(p.shared, wordsSize, most)) // A failure can do without it.
	return string(bytes.ToValidUTF8(text, []byte("?")))
}

// usersStack is stack without Sheaf's frames, and with the names that the user knows for the files in dir.
func (p *process) usersStack(dir string) string {
	var kept strings.Builder
	for line := range strings.Lines(p.stack()) {
		// Python was given the directory of Sheaf's package to run.
		isOurs := strings.HasPrefix(line, `  File "`+p.cmd.Args[1]) || strings.HasPrefix(line, `  File "<frozen `) ||
			strings.Contains(line, `/runpy.py", line`)
		if !isOurs && !strings.HasPrefix(line, "Extension modules:") && line != "\n" {
			kept.WriteString(strings.Replace(line, dir+"/", "", 1))
		}
	}
	return kept.String()
}

// exitReason says how Python has ended.
func (p *process) exitReason() string {
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case !status.Signaled():
		return fmt.Sprintf("Python ended with exit status %d, and no exception", status.ExitStatus())
	case status.Signal() == syscall.SIGKILL:
		return "Python was killed (the machine may have run out of memory)"
	}
	return fmt.Sprintf("Python crashed (signal: %v)", status.Signal())
}
