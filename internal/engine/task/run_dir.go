package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// NewRunDir makes the empty directory in which one run of the user's code leaves files for the output. Give it to
// KeepRunDir if the run succeeds, and to DropRunDir if not.
func (a *Attempt) NewRunDir() (string, error) {
	a.hasRunDir.Store(true)
	dir, err := a.runDirs.Get(a.task.Scratch, "output-")
	return dir, runDirError(err)
}

// DropRunDir removes a run's directory.
func (a *Attempt) DropRunDir(dir string) {
	if !a.runDirs.TakeBack(dir) {
		_ = os.RemoveAll(dir) // What stays goes with the scratch directory.
	}
}

// KeepRunDir moves a run's files to the attempt's output directory, and removes the run's. If it refuses a file, it has
// moved none. Directories that hold no file are dropped.
func (a *Attempt) KeepRunDir(dir string) error {
	if a.runDirs.TakeBack(dir) {
		return nil // Most runs leave nothing.
	}
	defer a.DropRunDir(dir)
	names, err := listRunDir(dir)
	if err != nil || a.OutputDir() == "" || a.aside != nil && a.aside.probing {
		return err
	}
	a.keeping.Lock() // A combiner runs while the mapper does.
	defer a.keeping.Unlock()
	for _, name := range names {
		if err := checkUnused(a.OutputDir(), name); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := moveFile(filepath.Join(dir, name), filepath.Join(a.OutputDir(), name)); err != nil {
			return runDirError(err)
		}
	}
	return nil
}

// InRunDir calls run with a new directory, whose files it keeps if run succeeds.
func (a *Attempt) InRunDir(run func(dir string) error) error {
	dir, err := a.NewRunDir()
	if err != nil {
		return err
	}
	if err := run(dir); err != nil {
		a.DropRunDir(dir)
		return err
	}
	return a.KeepRunDir(dir)
}

// listRunDir returns the files below dir, unless one of them cannot be published.
func listRunDir(dir string) (names []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path[len(dir):], "/")
		switch {
		case name == "" && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return refuseFile(name, "it cannot be read: "+errors.Unwrap(err).Error())
		case entry.IsDir():
			return nil
		case name == "":
			return Permanent(errors.New("$SHEAF_OUTPUT_DIR has been replaced by something that is not a directory"))
		}
		names = append(names, name)
		return checkPublishable(name, entry)
	})
	return names, err
}

func checkPublishable(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	top, _, _ := strings.Cut(name, "/")
	switch {
	case err != nil:
		return refuseFile(name, "it cannot be read: "+errors.Unwrap(err).Error())
	case info.Mode()&fs.ModeSymlink != 0:
		return refuseFile(name, "it is a symbolic link; copy the file instead")
	case !info.Mode().IsRegular():
		return refuseFile(name, "it is a device, a pipe or a socket, and not a regular file")
	case info.Sys().(*syscall.Stat_t).Nlink > 1:
		// It could be changed through its other name after it was published.
		return refuseFile(name, "it is a hard link; copy the file instead")
	case model.IsReservedName(top):
		return refuseFile(name, fmt.Sprintf("Sheaf keeps the name %q for itself; choose another, or put it in a directory", top))
	}
	return nil
}

// checkUnused refuses what the commit would refuse of two tasks, so that a clash does not depend on the split size.
func checkUnused(outputDir, name string) error {
	info, err := os.Lstat(filepath.Join(outputDir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR):
		return refuseFile(name, "another run has written a file where this one has a directory")
	case err != nil:
		return runDirError(err)
	case info.IsDir():
		return refuseFile(name, "another run has written a directory of that name")
	}
	return refuseFile(name, "another run has written a file of that name; put $SHEAF_RUN in the name to tell them apart")
}

func moveFile(from, to string) error {
	err := os.Rename(from, to)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func refuseFile(name, why string) error {
	return Permanent(fmt.Errorf("cannot publish %q from $SHEAF_OUTPUT_DIR: %s", name, why))
}

func runDirError(err error) error {
	if err == nil {
		return nil
	}
	return model.AsProblem(fmt.Errorf("cannot hold a run's output files: %w", err), model.Problem_CLASS_UNFIT)
}
