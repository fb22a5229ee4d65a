package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A Process runs in a process group of its own, like a shell's foreground job.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

// An output can be read while its process writes.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Result is what a process wrote.
type Result struct{ Stdout, Stderr string }

// Sheaf runs sheaf, which must succeed.
func (s *Sandbox) Sheaf(args ...string) Result {
	s.t.Helper()
	return s.Start(args...).Wait(0)
}

// Bash runs a script, every command of which must succeed.
func (s *Sandbox) Bash(script string) Result {
	s.t.Helper()
	return s.StartProgram("bash", "-euc", script).Wait(0)
}

// Start starts sheaf. It is killed when the test ends.
func (s *Sandbox) Start(args ...string) *Process {
	s.t.Helper()
	return s.StartProgram(installed(s.t).binary, args...)
}

// StartProgram starts any program, which is killed in the same way.
func (s *Sandbox) StartProgram(program string, args ...string) *Process {
	s.t.Helper()
	p := &Process{t: s.t, cmd: exec.CommandContext(s.t.Context(), program, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.Dir, s.Env, &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	p.cmd.WaitDelay = 10 * time.Second
	if s.host == nil {
		testkit.Check(s.t, p.cmd.Start())
	} else {
		testkit.Check(s.t, s.host.inside.start(p.cmd))
	}
	go func() {
		_ = p.cmd.Wait() // Wait judges the status
		close(p.ended)
	}()
	s.t.Cleanup(func() { <-p.ended })
	return p
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdout is what the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Signal sends a signal to this process alone, as kill does.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	testkit.Check(p.t, p.cmd.Process.Signal(signal))
}

// Kill is kill -9 for a process that may have ended already.
func (p *Process) Kill() { _ = p.cmd.Process.Kill() }

// CtrlC interrupts the whole process group, as a terminal does.
func (p *Process) CtrlC() {
	p.t.Helper()
	testkit.Check(p.t, syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT))
}

// Killed is the status of a process that a signal ended.
const Killed = -1

// Wait waits for the process to end with this status.
func (p *Process) Wait(status int) Result {
	p.t.Helper()
	if p.ExitStatus() != status {
		p.t.Fatalf("%q ended with %v, want status %d:\n%s", p.cmd.Args, p.cmd.ProcessState, status, &p.stderr)
	}
	return Result{p.stdout.String(), p.stderr.String()}
}

// ExitStatus waits for the process to end, with whatever status.
func (p *Process) ExitStatus() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(testkit.Patience):
		p.Signal(syscall.SIGQUIT) // for the goroutines' stacks
		<-p.ended
		p.t.Fatalf("%q hung:\n%s", p.cmd.Args, &p.stderr)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Await waits for a condition that this process should bring about, and fails at once if the process ends first.
func (p *Process) Await(what string, holds func() bool) {
	p.t.Helper()
	testkit.Await(p.t, what, func() bool {
		p.mustRun(what)
		return holds()
	})
}

func (p *Process) mustRun(until string) {
	p.t.Helper()
	if p.Ended() {
		p.t.Fatalf("%q ended with %v before %s:\n%s", p.cmd.Args, p.cmd.ProcessState, until, &p.stderr)
	}
}

// Alive reports whether a process runs. A zombie does not, and a container's init may never reap it. Nor does one that
// is exiting, which scripts that go by its command line already take for gone.
func Alive(pid int) bool {
	const exiting = 0x4 // PF_EXITING
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 6 {
		flags, _ := strconv.ParseUint(fields[6], 10, 64)
		return fields[0] != "Z" && flags&exiting == 0
	}
	return syscall.Kill(pid, 0) == nil
}

// Unshared calls f while no test starts a process. Until its exec, such a process holds a copy of every descriptor,
// which keeps a port in use or a script busy after f has closed it. f must not start a process or use net to open a socket.
func Unshared(f func() error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return f()
}
