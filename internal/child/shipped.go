package child

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Shipped lists the files in a task's directory, so that code can be given a directory of its own that has them too.
type Shipped struct {
	root string
	// dirs has parents first.
	dirs, files []string
}

// FindShipped lists what is below a task's directory.
func FindShipped(root string) (Shipped, error) {
	s := Shipped{root: root}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, root); {
		case err != nil || name == "":
		case entry.IsDir():
			s.dirs = append(s.dirs, name)
		default:
			s.files = append(s.files, name)
		}
		return err
	})
	return s, err
}

// LinkInto fills an empty directory. It makes hard links, so the worker still notices a change to a shipped file.
func (s Shipped) LinkInto(dir string) error {
	for _, name := range s.dirs {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
	}
	for _, name := range s.files {
		if err := os.Link(filepath.Join(s.root, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
