package command

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// shellName is $0, with which the shell's own messages begin.
const shellName = "bash"

// ownPath is the PATH that this process began with. While it runs a task, its environment has the job's --env.
var ownPath = os.Getenv("PATH")

// findBash never looks on the job's PATH, which is only for the job's own programs.
var findBash = sync.OnceValues(func() (string, error) {
	for _, dir := range filepath.SplitList(ownPath) {
		if !filepath.IsAbs(dir) {
			continue // It would be relative to a task's directory.
		}
		if path, err := exec.LookPath(filepath.Join(dir, shellName)); err == nil {
			return path, nil
		}
	}
	return "", errors.New("it is not on Sheaf's own PATH")
})

// shell is a running bash, and our ends of its pipes.
type shell struct {
	cmd                     *exec.Cmd
	session                 session
	watchdog                *watchdog
	stdin                   inputPipe
	stdout, stderr, reports *outputPipe
}

func startShell(script string, r Run, env []string) (_ *shell, err error) {
	bash, err := findBash()
	if err != nil {
		return nil, err
	}
	s := &shell{}
	if s.watchdog, err = takeWatchdog(); err != nil {
		return nil, err
	}
	var stdout, stderr, reports *os.File
	defer func() {
		closeAll(stdout, stderr, reports)
		if err != nil {
			_ = s.watchdog.release() // err says more.
			s.close()
		}
	}()
	if s.stdout, stdout, err = newOutputPipe(); err != nil {
		return nil, err
	}
	if s.stderr, stderr, err = newOutputPipe(); err != nil {
		return nil, err
	}
	if s.reports, reports, err = newOutputPipe(); err != nil {
		return nil, err
	}
	growPipe(stdout)

	// Without --norc, bash reads ~/.bashrc when it thinks that sshd started it.
	s.cmd = exec.Command(bash, "--norc", "-c", "--", sendSessionID+script, shellName)
	s.cmd.Args = append(s.cmd.Args, r.Args...)
	s.cmd.Dir = r.Dir
	s.cmd.Env = slices.Concat(s.cmd.Environ(), env)
	if r.Feed != nil {
		if s.stdin.readEnd, s.stdin.writeEnd, err = os.Pipe(); err != nil {
			return nil, err
		}
		growPipe(s.stdin.readEnd)
		s.cmd.Stdin = s.stdin.readEnd
	}
	s.cmd.Stdout = stdout
	s.cmd.Stderr = stderr
	s.cmd.ExtraFiles = make([]*os.File, reportFD-2) // the first is descriptor 3
	s.cmd.ExtraFiles[watchdogFD-3] = s.watchdog.pipe
	s.cmd.ExtraFiles[reportFD-3] = reports
	s.session.inherited = s.reports.fd
	if err := s.session.start(s.cmd); err != nil {
		return nil, err
	}
	return s, nil
}

// wait returns the shell's status, in the form of $?. By then all that the shell left behind has been killed,
// and no read or write of its pipes can block for long. It calls beforeKill between the shell's end and the kill.
func (s *shell) wait(beforeKill func()) (status int, err error) {
	err = s.cmd.Wait()
	beforeKill()
	s.session.end()
	s.stdin.writeEnd.Close()
	s.stdout.finish()
	s.stderr.finish()
	s.reports.finish()
	if err := s.watchdog.release(); err != nil {
		// The shell may have died of SIGPIPE as it sent its id, which would pass for success.
		return 0, model.Problemf(model.Problem_CLASS_UNFIT, "the process that watches the command was killed")
	}
	if s.cmd.ProcessState == nil {
		return 0, err
	}
	ended := s.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if ended.Signaled() {
		return signalled + int(ended.Signal()), nil
	}
	return ended.ExitStatus(), nil
}

func (s *shell) close() {
	s.session.end()
	closeAll(s.stdin.writeEnd, s.stdin.readEnd)
	s.stdout.close()
	s.stderr.close()
	s.reports.close()
}

// closeAll takes files that may be nil or closed.
func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}
