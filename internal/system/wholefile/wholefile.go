// Package wholefile replaces a file atomically, so that a crash leaves either the old file or all of the new one.
package wholefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// Write has write fill a temporary file of mode 0600, syncs that, and renames it to path.
func Write(path string, write func(io.Writer) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer dir.Close()
	temp, err := os.CreateTemp(dir.Name(), ".sheaf-draft-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if err := write(temp); err != nil {
		return err
	}
	err = errors.Join(temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return dir.Sync()
}

// SyncDir makes the names in a directory durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Revalidate makes the names in these directories as fresh as on the file server. An NFS client otherwise trusts what it
// has looked up, found or not, for up to a minute, but it asks about a directory whenever that is opened.
func Revalidate(dirs ...string) {
	for _, path := range dirs {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err == nil { // Otherwise the caller's own use of the path fails.
			syscall.Close(fd)
		}
	}
}
