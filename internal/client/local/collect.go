package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
)

// collect removes the jobs and spools that nobody has locked, and that have not changed for model.Retention.
// What it has no time for is left to the next run.
func (m *Machine) collect(ctx context.Context, logger hclog.Logger) {
	remove := func(dir string, collect func(string) error) {
		if ctx.Err() != nil {
			return
		}
		if err := collect(dir); err != nil && !errors.Is(err, errLocked) && !errors.Is(err, fs.ErrNotExist) {
			logger.Warn("cannot remove old state", "dir", dir, "error", err)
		}
	}
	ids, _ := m.ids() // what cannot be listed cannot be removed
	for _, id := range ids {
		remove(m.dir(id), collectJob)
	}
	spools, _ := os.ReadDir(m.Spools())
	for _, spool := range spools {
		remove(filepath.Join(m.Spools(), spool.Name()), m.collectSpool)
	}
}

func collectJob(dir string) error {
	if !expired(dir, snapshotFile) {
		return nil
	}
	for _, name := range []string{connectLockFile, storeLockFile} {
		lock, err := tryLock(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	// The snapshot goes first, so that a kill leaves no job with half a store.
	snapshot := filepath.Join(dir, snapshotFile)
	if !missing(snapshot) && !expired(dir, snapshotFile) {
		return nil
	}
	if err := os.RemoveAll(snapshot); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func (m *Machine) collectSpool(dir string) error {
	if !expired(dir, spoolOutput) {
		return nil
	}
	lock, err := tryLock(filepath.Join(dir, spoolLockFile))
	if err != nil {
		return err
	}
	defer lock.Close()
	// A spool lasts as long as its job, which `sheaf retry` runs without this lock.
	output := filepath.Join(dir, spoolOutput)
	state, _ := dircommit.New(output).Inspect(context.Background()) // a damaged one has no owner
	if id := state.Owner.GetJob(); client.ValidID(id) && !missing(m.dir(id)) {
		return nil
	}
	return errors.Join(os.RemoveAll(output), os.Remove(lock.Name()), os.Remove(dir))
}

// expired judges a directory by the time of one entry or, without that, by its own.
func expired(dir, entry string) bool {
	info, err := os.Stat(filepath.Join(dir, entry))
	if errors.Is(err, fs.ErrNotExist) {
		info, err = os.Stat(dir)
	}
	return err == nil && time.Since(info.ModTime()) > model.Retention
}
