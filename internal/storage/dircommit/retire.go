package dircommit

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// An oldResult is what earlier commits have left in the output. That includes earlier attempts at this one.
type oldResult struct {
	ownFiles
	// parts are the files of a result that has no manifest.
	parts []string
	// found says that there is any file at all, apart from _SUCCESS.
	found bool
	lazy  bool
}

// findOldResult refuses an output in which something that is not Sheaf's stands where a new file must go.
func (c commit) findOldResult(next storage.NameSet) (old oldResult, err error) {
	if old.ownFiles, err = readOwnFiles(c.disk, c.output); err != nil {
		return old, err
	}
	err = walk(c.disk, c.output, "", func(name string, entry fs.DirEntry) (enter bool, err error) {
		switch old.kindOf(name, entry) {
		case resultDir:
			return true, nil
		case resultFile:
			if old.manifest == nil {
				old.parts = append(old.parts, name)
			}
		case protocolEntry:
			old.lazy = old.lazy || name == storage.LazyOutputName
		case foreignEntry:
			if isProtocolFile(name) || next.BlockedBy(name, entry.IsDir()) {
				return false, storage.InTheWayError(c.output, name)
			}
			return next.HasDir(name), nil
		}
		return false, nil
	})
	old.found = old.manifest != nil || old.lazy || len(old.parts) > 0
	return old, err
}

// removeOldResult removes an earlier job's _SUCCESS, and then those of its files that no new one will replace.
func (c commit) removeOldResult(old oldResult, next storage.NameSet) error {
	if err := c.tree.removeFile(storage.SuccessName); err != nil {
		return err
	}
	if !old.found {
		return nil
	}
	// After a power cut, the old _SUCCESS must not stand beside a mix of old and new files.
	if err := c.disk.sync(c.output); err != nil {
		return err
	}
	surplus := slices.DeleteFunc(old.parts, next.HasFile)
	if old.lazy {
		surplus = append(surplus, storage.LazyOutputName)
	}
	for _, name := range surplus {
		if err := c.tree.removeFile(name); err != nil {
			return err
		}
	}
	return c.removeListed(old.list, next)
}

// removeListed removes the files and the directories of a list that the next result does not have. It syncs the
// directories that stay and have lost something, so that no file comes back after a power cut, when the list is gone.
func (c commit) removeListed(list storage.FileList, next storage.NameSet) error {
	var changed []string
	var lastRemoved string
	leave := func(dirs []string) error {
		for _, dir := range slices.Backward(dirs) {
			if !strings.HasPrefix(lastRemoved, dir+"/") {
				continue // The next result has all its files.
			}
			stays, err := c.leaveOldDir(dir, next)
			if err != nil {
				return err
			}
			if stays {
				changed = append(changed, c.inOutput(dir))
			}
		}
		return nil
	}
	last := ""
	for file := range list.All() {
		if err := leave(newDirs(file.Name, last)); err != nil {
			return err
		}
		last = file.Name
		if next.HasFile(file.Name) {
			continue
		}
		lastRemoved = file.Name
		if err := c.tree.removeFile(file.Name); err != nil {
			return err
		}
	}
	if err := leave(newDirs("", last)); err != nil {
		return err
	}
	return c.disk.sync(changed...)
}

func (c commit) leaveOldDir(dir string, next storage.NameSet) (stays bool, err error) {
	if next.HasDir(dir) {
		kind, err := c.tree.typeOf(dir)
		return kind != 0, err
	}
	return c.tree.removeDir(dir)
}
