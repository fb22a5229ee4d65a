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
)

// A snapshot is a job's last known status, which spares a listing from opening every store. It is written before
// any task runs, so a directory without one holds nothing of worth. The store is the truth, and can rewrite it.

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

// record brings the snapshot up to date.
func (e *engine) record(ctx context.Context) error {
	return e.call(ctx, func(ctx context.Context, service client.Service) error {
		response, err := service.Watch(ctx, &model.WatchRequest{Job: e.id})
		if err != nil || proto.Equal(response.Status, e.recorded) {
			return err
		}
		if err := writeSnapshot(e.dir, response.Status); err != nil {
			return stateError(err)
		}
		e.recorded = response.Status
		return nil
	})
}

func (e *engine) keepRecording(ctx context.Context) {
	// The snapshot's content can be made again, but its name must outlast a power cut.
	if err := errors.Join(syncDir(e.dir), syncDir(e.machine.root)); err != nil {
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
		if err := e.record(ctx); err != nil && ctx.Err() == nil {
			e.logger.Warn("cannot record the job's status", "error", err)
		}
	}
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// ids returns the jobs that have a directory, oldest first.
func (s *Machine) ids() ([]string, error) {
	entries, err := os.ReadDir(s.root)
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

// List implements client.Site. A running job's status may be a second old.
func (s *Machine) List(ctx context.Context) ([]*model.Status, error) {
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	var jobs []*model.Status
	for _, id := range ids {
		// Asked first, since a process writes its first snapshot before it listens.
		attended := rpc.Listening(filepath.Join(s.dir(id), socketFile))
		status, err := readSnapshot(s.dir(id))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			status, err = s.repair(ctx, id)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, client.ErrNoJob):
			continue
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil: // one damaged job must not hide the others
			status = &model.Status{Id: id, Name: "(unreadable)", State: model.State_STATE_FAILED}
		case status.State == model.State_STATE_RUNNING && !attended:
			status = client.Interrupted(status)
		}
		jobs = append(jobs, status)
	}
	return jobs, nil
}

// repair asks the store for a job's status, which also rewrites the snapshot.
func (s *Machine) repair(ctx context.Context, id string) (status *model.Status, err error) {
	link := s.Open(id)
	defer link.Release()
	err = link.Call(ctx, func(ctx context.Context, service client.Service) error {
		response, err := service.Watch(ctx, &model.WatchRequest{Job: id})
		status = response.GetStatus()
		return err
	})
	return status, err
}
