package command

import (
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
