package local

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// A job's origin file holds the inode number of the job's directory, which is the same under any host name and on any
// client of a file server, but not in a copy. No lock or heartbeat keeps a copy and its original from both running.

func inodeOf(dir string) string {
	var stat syscall.Stat_t
	_ = syscall.Stat(dir, &stat) // No directory has the number 0.
	return fmt.Sprintln(stat.Ino)
}

func writeOrigin(dir string) error {
	return os.WriteFile(filepath.Join(dir, originFile), []byte(inodeOf(dir)), 0o600)
}

func isCopy(dir string) bool {
	origin, _ := os.ReadFile(filepath.Join(dir, originFile)) // A directory without the file counts as the original.
	return len(origin) > 0 && string(origin) != inodeOf(dir)
}
