package program

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// workdirs gives each run of a command a directory of its own. One for the attempt would not do: a mapper runs once
// for each packed file, and a combiner runs while the mapper does, so they would meet each other's temporary files.
type workdirs struct {
	task    *model.Task
	shipped child.Shipped
	pool    task.DirPool

	mu sync.Mutex
	// left holds the files that runs have left in their directories.
	left *model.LeftFiles
}

func (w *workdirs) findShipped() (err error) {
	w.shipped, err = child.FindShipped(w.task.Directory)
	return workdirError(err)
}

// use calls run with a directory that holds only the shipped files.
func (w *workdirs) use(run func(dir string) error) error {
	dir, err := w.pool.Get(w.task.Scratch, "run-")
	if err != nil {
		return workdirError(err)
	}
	err = workdirError(w.shipped.LinkInto(dir))
	if err == nil {
		err = blameFullDisk(run(dir), dir)
	}
	if w.pool.TakeBack(dir) {
		return err
	}
	if err == nil {
		w.noteLeftFiles(dir)
	}
	_ = os.RemoveAll(dir) // What stays goes with the scratch directory.
	return err
}

// blameFullDisk makes a command's failure the worker's, and not a record's, if the command had no room to write. That
// shows only until its files are removed.
func blameFullDisk(err error, dir string) error {
	problem := model.AsProblem(err, model.Problem_CLASS_FAILED)
	if problem.GetClass() != model.Problem_CLASS_FAILED || !machine.DiskIsFull(dir) {
		return err
	}
	problem.Class = model.Problem_CLASS_UNFIT
	problem.Message += fmt.Sprintf("; %s: %v", dir, syscall.ENOSPC)
	return problem
}

func (w *workdirs) noteLeftFiles(dir string) {
	left := child.LeftFiles(dir, func(name string) fs.FileInfo {
		shipped, _ := os.Lstat(filepath.Join(w.task.Directory, name)) // nil if there is none
		return shipped
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.left = w.left.With(left)
}

func workdirError(err error) error {
	if err == nil {
		return nil
	}
	return model.AsProblem(fmt.Errorf("cannot make a command's private directory: %w", err), model.Problem_CLASS_UNFIT)
}
