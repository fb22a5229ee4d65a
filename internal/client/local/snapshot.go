package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

// A snapshot is a job's last known status, kept in a file so that a listing need not open every store. It is written
// before any task runs, so a directory without one can be deleted. A damaged one is written again from the store.

const snapshotEvery = time.Second

func readSnapshot(dir string) (*model.Status, error) {
	data, err := os.ReadFile(filepath.Join(dir, snapshotFile))
	if err != nil {
		return nil, err
	}
	status := new(model.Status)
	if err := proto.Unmarshal(data, status); err != nil || status.Id != filepath.Base(dir) || status.State == 0 {
		return nil, fmt.Errorf("the snapshot in %s is damaged", dir)
	}
	return status, nil
}

func writeSnapshot(dir string, status *model.Status) error {
	data, err := proto.Marshal(status)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, snapshotFile)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// saveSnapshot brings the snapshot up to date.
func (e *engine) saveSnapshot(ctx context.Context) error {
	status, err := statusOf(ctx, e.call, e.id)
	if err != nil || proto.Equal(status, e.snapshot) {
		return err
	}
	if err := writeSnapshot(e.dir, status); err != nil {
		return stateError(err)
	}
	e.snapshot = status
	return nil
}

func (e *engine) saveSnapshots(ctx context.Context) {
	// The snapshot's content can be made again, but its name must outlast a power cut.
	if err := errors.Join(wholefile.SyncDir(e.dir), wholefile.SyncDir(e.machine.root)); err != nil {
		e.logger.Warn("cannot sync the job's directory", "error", err)
	}
	ticker := time.NewTicker(snapshotEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := e.saveSnapshot(ctx); err != nil && ctx.Err() == nil {
			e.logger.Warn("cannot record the job's status", "error", err)
		}
	}
}

// ids returns the jobs that have a directory, oldest first.
func (m *Machine) ids() ([]string, error) {
	entries, err := os.ReadDir(m.root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() && client.ValidID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// List implements client.Deployment. A running job's status may be a second old.
func (m *Machine) List(ctx context.Context) ([]*model.Status, error) {
	ids, err := m.ids()
	if err != nil {
		return nil, err
	}
	var jobs []*model.Status
	for _, id := range ids {
		// Asked first, since a process writes its first snapshot before it listens.
		served := rpc.Listening(filepath.Join(m.dir(id), socketFile))
		status, err := readSnapshot(m.dir(id))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			status, err = m.repair(ctx, id)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, client.ErrNoJob):
			continue
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil: // one damaged job must not hide the others
			status = &model.Status{Id: id, Name: "(unreadable)", State: model.State_STATE_FAILED}
		case status.State == model.State_STATE_RUNNING && !served && !m.heldByAllocation(ctx, id):
			status = interrupted(status, m.dir(id))
		case status.State == model.State_STATE_RUNNING && served && m.isSilent(id):
			markNotAnswering(status)
		}
		jobs = append(jobs, status)
	}
	return jobs, nil
}

// repair asks the store for a job's status, which also rewrites the snapshot.
func (m *Machine) repair(ctx context.Context, id string) (*model.Status, error) {
	conn := m.Open(id)
	defer conn.Release()
	return statusOf(ctx, conn.Call, id)
}
