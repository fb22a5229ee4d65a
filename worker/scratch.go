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
	scratchPrefix  = "sheaf-worker-"
	inheritTimeout = 10 * time.Second
)

// A scratch is one run's own directory within Config.Scratch. It is locked, so others can tell when the run has died.
type scratch struct{ dir *os.File }

func newScratch(parent string) (*scratch, error) {
	parent, err := filepath.Abs(parent) // Children change their directory.
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(parent, scratchPrefix)
		if err != nil {
			return nil, err
		}
		s, err := lockScratch(path)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			return s, err
		}
		// Another worker's sweep came between making it and locking it.
	}
}

func lockScratch(path string) (*scratch, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return &scratch{dir}, nil
}

func (s *scratch) release() error {
	defer s.dir.Close()
	return removeTree(s.dir.Name())
}

// siblings lists the runs' directories beside s, whether those runs are alive or not.
func (s *scratch) siblings() (paths []string, err error) {
	parent := filepath.Dir(s.dir.Name())
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if serial, ours := strings.CutPrefix(entry.Name(), scratchPrefix); ours && serial != "" && strings.Trim(serial, "0123456789") == "" {
			paths = append(paths, filepath.Join(parent, entry.Name()))
		}
	}
	return paths, err
}

func holdsOutput(path string) bool { return len(exchange.OpenShuffleDir(path).Jobs()) > 0 }

// inherit takes over the map output of one dead run, so that a restart need not cost any job its maps.
func (s *scratch) inherit() {
	paths, _ := s.siblings() // sweep reports it.
	for _, path := range paths {
		if !holdsOutput(path) {
			continue
		}
		if dead, err := lockScratch(path); err == nil {
			err = exchange.OpenShuffleDir(path).MoveTo(s.dir.Name())
			dead.dir.Close()
			if err == nil {
				return
			}
		}
	}
}

// sweep removes what dead runs have left beside s. Their map output first waits for others that are restarting too.
func (s *scratch) sweep(logger hclog.Logger, ended <-chan struct{}) {
	s.removeDead(logger, holdsOutput)
	select {
	case <-time.After(inheritTimeout):
		s.removeDead(logger, func(string) bool { return false })
	case <-ended:
	}
}

func (s *scratch) removeDead(logger hclog.Logger, spare func(path string) bool) {
	paths, err := s.siblings()
	for _, path := range slices.DeleteFunc(paths, spare) {
		if dead, lockErr := lockScratch(path); lockErr == nil {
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
