package hadoop

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

func (s *fsShell) ls(names []string) error {
	return s.eachMatch(names, func(path, prefix string) error {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if !info.IsDir() || s.has("-d") {
			return s.describe(prefix+path, info)
		}
		return s.listDirectory(path, prefix)
	})
}

func (s *fsShell) listDirectory(dir, prefix string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 && !s.has("-R") && !s.has("-C") {
		fmt.Fprintf(s.stdout, "Found %d items\n", len(entries)) // The next write has the same error.
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, inner := os.Stat(path)
		if inner == nil {
			inner = s.describe(prefix+path, info)
		}
		if inner == nil && entry.IsDir() && s.has("-R") {
			inner = s.listDirectory(path, prefix)
		}
		err = errors.Join(err, inner)
	}
	return err
}

func (s *fsShell) describe(name string, info fs.FileInfo) error {
	if s.has("-C") {
		_, err := fmt.Fprintln(s.stdout, terminal.Escape(name))
		return err
	}
	kind, copies := "-", "1"
	if info.IsDir() {
		kind, copies = "d", "-"
	}
	ids := info.Sys().(*syscall.Stat_t)
	owner, group := strconv.Itoa(int(ids.Uid)), strconv.Itoa(int(ids.Gid))
	if u, err := user.LookupId(owner); err == nil {
		owner = u.Username
	}
	if g, err := user.LookupGroupId(group); err == nil {
		group = g.Name
	}
	_, err := fmt.Fprintf(s.stdout, "%s%s %3s %s %s %10d %s %s\n", kind, info.Mode().Perm().String()[1:], copies, owner, group,
		info.Size(), info.ModTime().Format("2006-01-02 15:04"), terminal.Escape(name))
	return err
}

func (s *fsShell) du(names []string) error {
	return s.eachMatch(names, func(path, prefix string) (err error) {
		paths := []string{path}
		if !s.has("-s") {
			paths, err = contents(path)
		}
		for _, path := range paths {
			size, sizeErr := treeSize(path)
			_, printErr := fmt.Fprintf(s.stdout, "%d  %[1]d  %s\n", size, terminal.Escape(prefix+path))
			err = errors.Join(err, sizeErr, printErr)
		}
		return err
	})
}

// contents returns what a directory holds, or a file itself.
func contents(path string) (paths []string, err error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, syscall.ENOTDIR) {
		return []string{path}, nil
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(path, entry.Name()))
	}
	return paths, err
}

func treeSize(root string) (size int64, err error) {
	err = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}

func (s *fsShell) cat(names []string) error {
	return s.eachMatch(names, func(path, _ string) error { return appendFile(s.stdout, path) })
}

func appendFile(to io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(to, f)
	return err
}

func (s *fsShell) test(names []string) error {
	if len(s.flags) != 1 || len(names) != 1 {
		return errors.New("give one of -e, -d, -f, -s and -z, and one path")
	}
	paths, err := glob(names[0])
	if err == nil && len(paths) == 0 {
		return ErrFalse
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !passesTest(s.flags[0], info) {
			return ErrFalse
		}
	}
	return err
}

func passesTest(flag string, info fs.FileInfo) bool {
	switch flag {
	case "-d":
		return info.IsDir()
	case "-f":
		return !info.IsDir()
	case "-s":
		return info.Size() > 0
	case "-z":
		return info.Size() == 0
	}
	return true // -e asks only that the file exists.
}
