package command

import (
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A shell runs sendSessionID before anything else, which writes its id to the watchdog's pipe at watchdogFD. The shell
// holds the pipe open until then, so no command ever runs unwatched.
const (
	watchdogFD    = 18
	sendSessionID = `builtin echo $$ >&18; exec 18>&-; `
)

// watchdogScript reads a session's id, waits for the end of its stdin, and kills the session.
// Where there is no /proc, it finds only the session's first process group.
const watchdogScript = `trap '' HUP INT QUIT TERM
read -r session || exit
read -r nothing
kill -s KILL -- "-$session"
for stat in /proc/[0-9]*/stat; do
	read -r line <"$stat" && set -- ${line##*") "} && [ "$4" = "$session" ] && kill -s KILL -- "-$3"
done`

// session holds a shell and all that it starts, and cannot outlive this process, even one that gets SIGKILL.
// A process group would not do, since timeout(1) and `set -m` start their own. Only setsid(2) escapes.
//
// The watchdog reads a pipe that only this process keeps open. Being our child and not the shell's,
// it is unseen by the command's `wait` and `kill 0`, and holds none of its streams.
type session struct {
	watchdog     *exec.Cmd
	watchdogPipe *os.File
	id           int // 0 until the shell has started
	ended        sync.Once
}

func newSession() (*session, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer readEnd.Close()
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "sheaf-watchdog")
	watchdog.Stdin = readEnd
	watchdog.Env = []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := watchdog.Start(); err != nil {
		writeEnd.Close()
		return nil, err
	}
	return &session{watchdog: watchdog, watchdogPipe: writeEnd}, nil
}

// start starts the session's leader, which must be given watchdogPipe as its descriptor watchdogFD.
func (s *session) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.id = cmd.Process.Pid
	return nil
}

// end kills the session and its watchdog. Only the first call acts, since the id may then be reused.
func (s *session) end() {
	s.ended.Do(func() {
		if s.id != 0 {
			killSession(s.id)
		}
		_ = s.watchdog.Process.Kill()
		_ = s.watchdog.Wait() // it was killed
		s.watchdogPipe.Close()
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
