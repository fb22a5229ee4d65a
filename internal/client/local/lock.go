package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// A lock is an open file with an exclusive flock. Closing it unlocks it, and so does the death of its process.

// errLocked means that somebody else has the lock.
var errLocked = syscall.EWOULDBLOCK

func tryLock(path string) (*os.File, error) { return flock(path, syscall.LOCK_EX|syscall.LOCK_NB) }

func waitLock(ctx context.Context, path string) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	// The system call cannot be cancelled, so the goroutine stays, and unlocks the file if nobody wants it any more.
	locked := make(chan result)
	go func() {
		file, err := flock(path, syscall.LOCK_EX)
		select {
		case locked <- result{file, err}:
		case <-ctx.Done():
			file.Close()
		}
	}()
	select {
	case r := <-locked:
		return r.file, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// flock fails with fs.ErrNotExist if the file's directory is gone, or if its last holder removed the file.
func flock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), how)
	}
	if err == nil && !isAt(file, path) {
		err = fs.ErrNotExist
	}
	if err != nil {
		file.Close()
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return file, nil
}

func isAt(file *os.File, path string) bool {
	open, openErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openErr == nil && namedErr == nil && os.SameFile(open, named)
}
