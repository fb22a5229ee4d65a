package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Process is a child, as its worker sees it. It does one thing at a time.
type Process struct {
	cmd  *exec.Cmd
	wire *wire
	tail *tail
	// gotHello says that the child has called Serve.
	gotHello bool
	// spec is the last spec that the child was sent.
	spec *model.Spec
	// exited is closed once the child has been reaped and its group killed.
	exited chan struct{}

	mu sync.Mutex
	// reaped stops all signals, since the process id may soon be reused.
	reaped bool
}

// Start starts a child in a process group of its own, with the inherited environment and env.
func Start(argv []string, env ...string) (*Process, error) {
	in, theirOut, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirOut.Close()
	out, theirIn, err := socketPair()
	if err != nil {
		in.Close()
		return nil, err
	}
	defer theirIn.Close()
	w, err := newWire(in, out, false)
	if err != nil {
		return nil, err
	}
	t, stderr, err := newTail()
	if err != nil {
		w.close()
		return nil, err
	}
	defer stderr.Close()
	p := &Process{wire: w, tail: t, exited: make(chan struct{}), cmd: &exec.Cmd{
		Path:       argv[0],
		Args:       argv,
		Env:        slices.Concat(inheritedEnv(), []string{socketVariable + "=1"}, env),
		Stdout:     stderr,
		Stderr:     stderr,
		ExtraFiles: []*os.File{theirOut, theirIn},
		// With its own session and not only its own group, a command that prompts on the terminal fails instead of
		// being stopped for ever.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	if err := p.cmd.Start(); err != nil {
		w.close()
		t.close()
		return nil, err
	}
	go p.reap()
	return p, nil
}

// inheritedEnv is the worker's environment without what is meant for the worker alone.
func inheritedEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return isCredential(variable) || unbuffersStdout(variable) })
}

// unbuffersStdout reports whether a variable makes programs write each line at once. Images and stdbuf(1) set these for
// the sake of logs, but a task's stdout is data, and a system call for each line makes it several times slower.
func unbuffersStdout(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"PYTHONUNBUFFERED", "_STDBUF_O", "GFORTRAN_UNBUFFERED_ALL", "GFORTRAN_UNBUFFERED_PRECONNECTED"}, name)
}

func isCredential(variable string) bool {
	return strings.HasPrefix(variable, "SHEAF_CLUSTER=") || strings.HasPrefix(variable, "AWS_")
}

func socketPair() (ours, theirs *os.File, err error) {
	// Another child that inherited our end would keep this one alive after our death.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

func (p *Process) reap() {
	_ = p.cmd.Wait() // ProcessState has the status.
	p.kill()
	p.mu.Lock()
	p.reaped = true
	p.mu.Unlock()
	// A process that left the group may still hold the other end.
	_ = p.wire.conn.CloseRead()
	close(p.exited)
}

func (p *Process) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.reaped {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // The group may be empty already.
	}
}

// ID is the child's process id.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// Alive reports whether the child has not been seen to exit.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Stderr returns the end of what the child and its own children have printed since the last call.
// It also works after Close.
func (p *Process) Stderr() *model.Tail { return p.tail.take() }

// StderrSoFar returns the end of what the present Run has printed, and leaves it for Stderr. Any goroutine may call it.
func (p *Process) StderrSoFar() *model.Tail { return p.tail.peek() }

// Close kills the child's process group, and waits for the child. It is safe to repeat.
func (p *Process) Close() {
	p.kill()
	<-p.exited
	p.wire.close()
	p.tail.close()
}

// exitReason describes how the child ended. It must have exited.
func (p *Process) exitReason() string {
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case !status.Signaled():
		return fmt.Sprintf("exit status %d", status.ExitStatus())
	case status.Signal() == syscall.SIGKILL:
		return "signal: killed (the machine may have run out of memory)"
	}
	return fmt.Sprintf("signal: %v", status.Signal())
}

// Persistent describes a child that a worker runs for every job, in place of the program that the job names. The
// process is kept however long it is idle, as long as its attempts succeed and its job lasts.
type Persistent struct {
	Argv []string
	// Directory is where every attempt runs, instead of in a private one.
	Directory string
	// Output gets the end of what each attempt printed.
	Output io.Writer
}
