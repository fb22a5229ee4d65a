package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A spool holds the output of a job without -o until that is printed. It is a directory under spoolsDir, with a lock.
const (
	spoolsDir     = "spool"
	spoolOutput   = "out"
	spoolLockFile = "lock"
)

// Spools is the directory that holds every spool.
func (m *Machine) Spools() string { return filepath.Join(m.root, spoolsDir) }

// Spool returns an output directory for a result that goes to stdout, which is this process's until release.
// The same key gives the same directory, so that its job can be resumed. While that one is in use it
// gives another: waiting could last for ever, if one program reads both results.
func (m *Machine) Spool(key string) (dir string, release func(), err error) {
	name := sha256.Sum256([]byte(key))
	for n := 0; ; n++ {
		spool := filepath.Join(m.Spools(), fmt.Sprintf("%x-%d", name[:12], n))
		if err := os.MkdirAll(spool, 0o700); err != nil {
			return "", nil, stateError(err)
		}
		lock, err := tryLock(filepath.Join(spool, spoolLockFile))
		if errors.Is(err, errLocked) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", nil, stateError(err)
		}
		output := filepath.Join(spool, spoolOutput)
		return output, func() {
			defer lock.Close()
			if missing(output) {
				// Once the lock's file is gone another process may move in, and then the directory stays.
				os.Remove(lock.Name())
				os.Remove(spool)
			}
		}, nil
	}
}
