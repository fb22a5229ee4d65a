package command

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize is the most that the system grows a pipe to.
const pipeSize = 64 << 10

// bytesToRead is FIONREAD, which package unix lacks.
const bytesToRead = 0x4004667f

// growPipe does nothing, since only Linux lets a program size a pipe.
func growPipe(*os.File) {}

// isOver reports whether a session is known to have no process left. Here only a search can tell.
func isOver(_, _ int) bool { return false }

// processIDs lists the processes that can be seen.
func processIDs() (ids []int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range processes {
		ids = append(ids, int(processes[i].Proc.P_pid))
	}
	return ids
}
