package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

const (
	identityFile = "coordinator.json"
	// dirFormat is the version of the files in a coordinator's data directory, other than etcd's own.
	dirFormat = 1
)

// An identity says which member a data directory belongs to.
type identity struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
}

func (k *Cluster) identity() identity {
	return identity{Format: dirFormat, Cluster: k.ID, Name: k.Name}
}

// lockDir locks a data directory that belongs to this member. An empty or missing one becomes this member's.
func lockDir(dir string, self identity) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w", err)
	}
	path := filepath.Join(dir, identityFile)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := checkEmpty(dir); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot use the data directory: %w", err)
	}
	if err := lockIdentity(file, dir, self); err != nil {
		file.Close()
		return nil, err
	}
	return func() { file.Close() }, nil
}

// CheckDir returns an error if a data directory is in use or belongs to another member. It keeps no lock.
func (k *Cluster) CheckDir(dir string) error {
	file, err := os.OpenFile(filepath.Join(dir, identityFile), os.O_RDWR, 0)
	if err != nil {
		return nil // No member is known to own it.
	}
	defer file.Close()
	return lockIdentity(file, dir, k.identity())
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != "lost+found" { // as at the top of a volume
			return fmt.Errorf("the data directory %s is not a coordinator's, yet holds %q; give an empty one", dir, entry.Name())
		}
	}
	return err
}

func lockIdentity(file *os.File, dir string, self identity) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return fmt.Errorf("the data directory %s is in use by another coordinator; stop that one, or give each its own --data-dir", dir)
	case err != nil:
		return fmt.Errorf("cannot lock %s: %w", file.Name(), err)
	}
	var found identity
	err = json.NewDecoder(file).Decode(&found)
	switch {
	case errors.Is(err, io.EOF):
		return errors.Join(json.NewEncoder(file).Encode(self), file.Sync())
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", file.Name(), err)
	case found.Format != dirFormat:
		return fmt.Errorf("the data directory %s has format %d, and this sheaf knows %d; upgrade sheaf", dir, found.Format, dirFormat)
	case found.Cluster != self.Cluster:
		return fmt.Errorf("the data directory %s belongs to %s of another cluster (%s, not %s); give that cluster's file, or an empty --data-dir",
			dir, found.Name, found.Cluster, self.Cluster)
	case found.Name != self.Name:
		return fmt.Errorf("the data directory %s belongs to %s, not to %s; give each coordinator its own --data-dir", dir, found.Name, self.Name)
	}
	return nil
}
