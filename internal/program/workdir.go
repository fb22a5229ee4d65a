package program

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	task *model.Task
	// dirs and files are what was shipped, parents first.
	dirs, files []string
	pool        task.DirPool

	mu sync.Mutex
	// left holds the files that runs have left in their directories.
	left *model.LeftFiles
}

func (w *workdirs) findShipped() error {
	err := filepath.WalkDir(w.task.Directory, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, w.task.Directory); {
		case err != nil || name == "":
		case entry.IsDir():
			w.dirs = append(w.dirs, name)
		default:
			w.files = append(w.files, name)
		}
		return err
	})
	if err != nil {
		return workdirError(err)
	}
	return nil
}

// use calls run with a directory that holds only the shipped files.
func (w *workdirs) use(run func(dir string) error) error {
	dir, err := w.pool.Get(w.task.Scratch, "run-")
	if err != nil {
		return workdirError(err)
	}
	err = w.linkShipped(dir)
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

func (w *workdirs) linkShipped(dir string) error {
	for _, name := range w.dirs {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return workdirError(err)
		}
	}
	for _, name := range w.files {
		if err := os.Link(filepath.Join(w.task.Directory, name), filepath.Join(dir, name)); err != nil {
			return workdirError(err)
		}
	}
	return nil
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
	return model.AsProblem(fmt.Errorf("cannot make a command's private directory: %w", err), model.Problem_CLASS_UNFIT)
}
