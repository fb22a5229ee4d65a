package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
)

const (
	defaultScratchPrefix = "sheaf-worker-"
	// inheritTimeout is how long a dead worker's map output is kept for a restarting worker to take over.
	inheritTimeout = 10 * time.Second
)

// A scratch is one worker's own directory within Config.Scratch. The worker holds a lock on it, so that others can tell
// when it has died.
type scratch struct {
	dir *os.File
	// prefix starts its name, and those of its siblings.
	prefix string
}

func newScratch(parent, prefix string) (*scratch, error) {
	parent, err := filepath.Abs(parent) // Children change their directory.
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(parent, prefix)
		if err != nil {
			return nil, err
		}
		s, err := lockScratch(path)
		if err == nil {
			s.prefix = prefix
			return s, nil
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
		// Another worker's sweep took the new directory before it was locked.
	}
}

func lockScratch(path string) (*scratch, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		_, err = os.Stat(path) // Whoever held the lock before may have removed the directory.
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return &scratch{dir: dir}, nil
}

func (s *scratch) release() error {
	defer s.dir.Close()
	return removeTree(s.dir.Name())
}

// siblings lists the scratch directories of the other workers that share Config.Scratch, alive or dead. The worker's own
// is left out by its name: if somebody has deleted it and an attempt has made it again, it no longer has the lock.
func (s *scratch) siblings() (paths []string, err error) {
	parent := filepath.Dir(s.dir.Name())
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		serial, ours := strings.CutPrefix(entry.Name(), s.prefix)
		if ours && entry.Name() != filepath.Base(s.dir.Name()) && serial != "" && strings.Trim(serial, "0123456789") == "" {
			paths = append(paths, filepath.Join(parent, entry.Name()))
		}
	}
	return paths, err
}

func holdsOutput(path string) bool { return len(exchange.OpenShuffleDir(path).Jobs()) > 0 }

// inherit takes over the map output of one dead worker, so that a restart does not make jobs run their maps again.
func (s *scratch) inherit() {
	paths, _ := s.siblings() // sweep reports the error.
	for _, path := range paths {
		if !holdsOutput(path) {
			continue
		}
		dead, err := lockScratch(path)
		if err != nil {
			continue
		}
		err = exchange.OpenShuffleDir(path).MoveTo(s.dir.Name())
		dead.dir.Close()
		if err == nil {
			return
		}
	}
}

// sweep removes the scratch directories of dead workers. Those with map output are kept for inheritTimeout, since other
// workers may be restarting too.
func (s *scratch) sweep(logger hclog.Logger, ended <-chan struct{}) {
	s.removeDead(logger, holdsOutput)
	select {
	case <-time.After(inheritTimeout):
		s.removeDead(logger, func(string) bool { return false })
	case <-ended:
	}
}

func (s *scratch) removeDead(logger hclog.Logger, keep func(path string) bool) {
	paths, err := s.siblings()
	for _, path := range slices.DeleteFunc(paths, keep) {
		dead, lockErr := lockScratch(path)
		if lockErr == nil {
			err = errors.Join(err, dead.release())
		}
	}
	if err != nil {
		logger.Warn("cannot remove an earlier run's scratch files", "error", err)
	}
}

// removeTree also removes directories that a command has made read-only.
func removeTree(root string) error {
	err := os.RemoveAll(root)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // What still cannot be removed is reported below.
		}
		return nil
	})
	return os.RemoveAll(root)
}
