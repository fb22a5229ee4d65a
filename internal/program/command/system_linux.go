package command

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// pipeSize holds two blocks of input. Linux lets a user's pipes hold 64 MiB in all and makes further ones tiny,
// so more would slow a machine with many slots.
const pipeSize = 256 << 10

// bytesToRead is FIONREAD.
const bytesToRead = unix.TIOCINQ

// growPipe saves context switches. A pipe that may not grow still works.
func growPipe(pipe *os.File) {
	_ = withDescriptor(pipe, func(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeSize) })
}

// isOver reports whether a session is known to have no process left. That saves a search through all of the machine's,
// which can cost more than a short command does.
//
// A number stays allocated while any process has it as its own, its group's or its session's, and F_SETOWN fails with
// ESRCH once it is free. That is so in Linux itself. Where a sandbox emulates it, the pipe shows most survivors.
func isOver(session, inheritedPipe int) bool {
	pipe := []unix.PollFd{{Fd: int32(inheritedPipe)}}
	_, err := unix.Poll(pipe, 0)
	if err != nil || pipe[0].Revents&unix.POLLHUP == 0 {
		return false
	}
	_, err = unix.FcntlInt(uintptr(inheritedPipe), unix.F_SETOWN, session)
	return errors.Is(err, unix.ESRCH)
}

// processIDs lists the processes that can be seen.
func processIDs() (ids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
