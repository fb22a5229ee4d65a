package mr

import (
	"sync"

	"github.com/sheaf-mr/sheaf/internal/engine/task"
)

// An outputDir is made when a task first asks for it, so that other tasks pay nothing.
type outputDir struct {
	mu      sync.Mutex
	attempt *task.Attempt
	path    string
}

func (d *outputDir) get(a *task.Attempt) (_ string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.path == "" {
		d.attempt = a
		d.path, err = a.NewRunDir()
	}
	return d.path, err
}

// empty drops the files of a task that starts again.
func (d *outputDir) empty() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.path != "" {
		d.attempt.DropRunDir(d.path)
		d.path = ""
	}
}

// finish keeps the files unless the task has failed with err, which it returns.
func (d *outputDir) finish(err error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.path == "":
	case err != nil:
		d.attempt.DropRunDir(d.path)
	default:
		return d.attempt.KeepRunDir(d.path)
	}
	return err
}
