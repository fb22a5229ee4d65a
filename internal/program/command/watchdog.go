package command

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A shell runs sendSessionID before anything else, which writes its id to the watchdog's pipe at watchdogFD. The shell
// holds the pipe open until then, so no command ever runs unwatched.
const (
	watchdogFD    = 18
	sendSessionID = `builtin echo $$ >&18; exec 18>&-; `
)

// watchdogScript reads to the end of its stdin, and kills the session whose id is the last line, unless that is empty.
// Where there is no /proc, it finds only the session's first process group.
const watchdogScript = `trap '' HUP INT QUIT TERM
while read -r line; do session=$line; done
[ -n "$session" ] || exit
kill -s KILL -- "-$session"
for stat in /proc/[0-9]*/stat; do
	read -r line <"$stat" && set -- ${line##*") "} && [ "$4" = "$session" ] && kill -s KILL -- "-$3"
done`

// A watchdog kills one session at a time if this process dies, even of SIGKILL. It reads a pipe that only this process
// keeps open. Being our child and not the shell's, it is unseen by the command's `wait` and `kill 0`, and holds none of
// its streams.
type watchdog struct{ pipe *os.File }

// idleWatchdogs saves starting a process for each run, which would be a third of the cost of a short one.
var idleWatchdogs struct {
	sync.Mutex
	list []*watchdog
}

func takeWatchdog() (*watchdog, error) {
	idleWatchdogs.Lock()
	defer idleWatchdogs.Unlock()
	for n := len(idleWatchdogs.list); n > 0; n-- {
		w := idleWatchdogs.list[n-1]
		idleWatchdogs.list = idleWatchdogs.list[:n-1]
		if w.reset() == nil {
			return w, nil
		}
	}
	return startWatchdog()
}

func startWatchdog() (*watchdog, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer readEnd.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "sheaf-watchdog")
	cmd.Dir = "/"
	cmd.Stdin = readEnd
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		writeEnd.Close()
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // reset notices its death.
	return &watchdog{pipe: writeEnd}, nil
}

// reset makes the watchdog forget its session, whose id may soon be reused. It fails if the watchdog has died.
func (w *watchdog) reset() error {
	_, err := w.pipe.WriteString("\n")
	if err != nil {
		w.pipe.Close()
	}
	return err
}

// release frees the watchdog for another session. The shell must have ended, so that it cannot send its id later.
func (w *watchdog) release() error {
	if err := w.reset(); err != nil {
		return err
	}
	idleWatchdogs.Lock()
	defer idleWatchdogs.Unlock()
	idleWatchdogs.list = append(idleWatchdogs.list, w)
	return nil
}
