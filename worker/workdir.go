package worker

import (
	"io/fs"
	"os"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A workDir is the working directory, or the output directory, of a child's attempts. Making and removing a directory costs as much as the rest
// of a short task, so one that an attempt has not changed is reused for the next.
type workDir struct {
	path string
	// made is the state of the directory when it was new, or nil if there is none.
	made os.FileInfo
}

func (d *workDir) prepare(home string) (err error) {
	if d.made != nil {
		return nil
	}
	if d.path, err = os.MkdirTemp(home, "task-"); err != nil {
		return err
	}
	if err := os.Chtimes(d.path, oldModTime, oldModTime); err != nil {
		return err
	}
	d.made, err = os.Lstat(d.path)
	return err
}

func (d *workDir) untouched() bool {
	now, err := os.Lstat(d.path)
	return err == nil && now.ModTime().Equal(d.made.ModTime()) && now.Mode() == d.made.Mode()
}

// leftFiles lists what an attempt has added to the shipped files.
func (d *workDir) leftFiles(files shippedFiles) *model.LeftFiles {
	if d.untouched() {
		return nil
	}
	return child.LeftFiles(d.path, func(name string) fs.FileInfo {
		if b := files[name]; b != nil {
			return b.made
		}
		return nil
	})
}

func (d *workDir) reset() error {
	if d.untouched() {
		return nil
	}
	d.made = nil
	return removeTree(d.path)
}
