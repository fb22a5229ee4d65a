package dircommit

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	writeBackEvery = 20 * time.Millisecond
	// keptInCache leaves a small result in memory, for whoever reads it next.
	keptInCache = 16 << 20
)

// writeBack starts writing a file to disk while it grows, so that little is left for the sync at its end. It drops the
// written pages from the cache, so that the next writes reuse them and do not push out map output that is still needed.
func writeBack(file *os.File) (stop func()) {
	fd := int(file.Fd())
	done := make(chan struct{})
	go func() {
		tick := time.NewTicker(writeBackEvery)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				_ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) // The sync reports what fails.
				_ = unix.Fadvise(fd, keptInCache, 0, unix.FADV_DONTNEED)
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// startWriteBack starts writing a finished file to disk, and does not wait. The sync reports what fails.
func startWriteBack(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
