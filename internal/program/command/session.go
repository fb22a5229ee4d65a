package command

import (
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// session holds a shell and all that it starts. A watchdog keeps it from outliving this process.
// A process group would not do, since timeout(1) and `set -m` start their own. Only setsid(2) escapes.
type session struct {
	id int // 0 until the shell has started
	// inherited is the read end of a pipe that the shell and its children hold open.
	inherited int
	ended     sync.Once
}

// start starts the session's leader, which must be given a watchdog's pipe as its descriptor watchdogFD.
func (s *session) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.id = cmd.Process.Pid
	return nil
}

// end kills the session. Only the first call acts, since the id may then be reused.
func (s *session) end() {
	s.ended.Do(func() {
		if s.id != 0 && !isOver(s.id, s.inherited) {
			killSession(s.id)
		}
	})
}

// killSession searches until it finds no new process, since a process may fork before its turn comes.
// Errors only mean that a process has gone already.
func killSession(id int) {
	_ = syscall.Kill(-id, syscall.SIGKILL)
	killed := map[int]bool{}
	for before := -1; len(killed) > before; {
		before = len(killed)
		for _, pid := range processIDs() {
			if session, _ := unix.Getsid(pid); session == id && !killed[pid] {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				killed[pid] = true
			}
		}
	}
}
