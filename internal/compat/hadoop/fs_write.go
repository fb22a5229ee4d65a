package hadoop

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

func eachPath(names []string, do func(path string) error) (all error) {
	for _, name := range names {
		path, err := locate(name)
		if err == nil {
			err = do(path)
		}
		all = errors.Join(all, err)
	}
	return all
}

func (s *fsShell) mkdir(names []string) error {
	return eachPath(names, func(path string) error {
		if s.has("-p") {
			return os.MkdirAll(path, 0o777)
		}
		return os.Mkdir(path, 0o777)
	})
}

func (s *fsShell) touchz(names []string) error {
	return eachPath(names, func(path string) error {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			return fmt.Errorf("`%s': it exists, and is not an empty file", path)
		}
		return os.WriteFile(path, nil, 0o666)
	})
}

func (s *fsShell) rm(names []string) (all error) {
	for _, name := range names {
		paths, err := glob(name)
		switch {
		case err != nil:
		case len(paths) == 0 && !s.has("-f"):
			err = noSuchFile(name)
		default:
			err = checkRemoval(name, paths)
		}
		all = errors.Join(all, err)
		if err != nil {
			continue
		}
		for _, path := range paths {
			all = errors.Join(all, s.remove(path))
		}
	}
	return all
}

// checkRemoval refuses what "$DIR/" and "$DIR/*" become when the variable is unset. These are the machine's own files.
func checkRemoval(name string, paths []string) error {
	root, err := os.Stat("/")
	if err != nil {
		return err
	}
	for _, path := range paths {
		self, _ := os.Lstat(path)
		parent, _ := os.Stat(filepath.Dir(path))
		if os.SameFile(self, root) || os.SameFile(parent, root) && strings.ContainsAny(name, "*?[{") {
			return fmt.Errorf("`%s': refusing to remove the root directory, or what a wildcard matches in it", name)
		}
	}
	return nil
}

func (s *fsShell) remove(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() && !s.has("-r") && !s.has("-R") {
		return fmt.Errorf("`%s': Is a directory", path)
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	_, err := fmt.Fprintln(s.stdout, "Deleted", terminal.Escape(path))
	return err
}

// copy serves both directions, since both ends are local.
func (s *fsShell) copy(names []string) error {
	if len(names) == 1 {
		names = []string{names[0], "."}
	}
	sources := names[:len(names)-1]
	target, err := locate(names[len(names)-1])
	if err != nil {
		return err
	}
	if _, err := os.Stat(target + "/"); err != nil && strings.HasSuffix(names[len(sources)], "/") {
		return fmt.Errorf("`%s': %w", target, errors.Unwrap(err)) // or else a file would get the directory's name
	}
	if slices.Equal(sources, []string{"-"}) {
		return s.create(target, func(w io.Writer) error {
			_, err := io.Copy(w, s.stdin)
			return err
		})
	}
	paths, err := s.matches(sources)
	if err != nil {
		return err
	}
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		if len(paths) > 1 {
			return fmt.Errorf("`%s': Is not a directory", target)
		}
		return s.copyTree(paths[0], target)
	}
	for _, path := range paths {
		err = errors.Join(err, s.copyTree(path, filepath.Join(target, filepath.Base(path))))
	}
	return err
}

func (s *fsShell) matches(names []string) (paths []string, err error) {
	err = s.eachMatch(names, func(path, _ string) error {
		paths = append(paths, path)
		return nil
	})
	return paths, err
}

func (s *fsShell) copyTree(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return s.create(to, func(w io.Writer) error { return appendFile(w, from) })
	}
	for above := to; above != "/"; above = filepath.Dir(above) {
		if other, _ := os.Stat(above); os.SameFile(info, other) {
			return fmt.Errorf("`%s': cannot copy a directory into itself", from)
		}
	}
	paths, err := contents(from)
	if err := errors.Join(err, os.MkdirAll(to, 0o777)); err != nil {
		return err
	}
	for _, path := range paths {
		if err := s.copyTree(path, filepath.Join(to, filepath.Base(path))); err != nil {
			return err
		}
	}
	return nil
}

func (s *fsShell) create(path string, fill func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil && !s.has("-f") {
		return fmt.Errorf("`%s': File exists", path)
	}
	return replaceFile(path, fill)
}

// replaceFile gives a file its name only once it is whole, so that it may also be its own source.
// A link, a pipe or a device, such as /dev/stdout, keeps its name and is written through.
func replaceFile(path string, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	finish := os.Rename
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		dir = os.TempDir()
		finish = writeThrough
	}
	temporary := filepath.Join(dir, ".copying-"+rand.Text())
	f, err := os.Create(temporary)
	if err != nil {
		return fmt.Errorf("`%s': %w", path, errors.Unwrap(err))
	}
	defer os.Remove(temporary)
	if err := errors.Join(fill(f), f.Close()); err != nil {
		return err
	}
	return finish(temporary, path)
}

func writeThrough(from, to string) error {
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(appendFile(f, from), f.Close())
}

func (s *fsShell) getmerge(names []string) error {
	target, err := locate(names[len(names)-1])
	if err != nil {
		return err
	}
	var files []string
	err = s.eachMatch(names[:len(names)-1], func(path, _ string) error {
		inner, err := contents(path)
		files = append(files, inner...)
		return err
	})
	if err != nil {
		return err
	}
	return replaceFile(target, func(w io.Writer) error {
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && info.IsDir() {
				continue // as Hadoop does
			}
			if err := appendFile(w, file); err != nil {
				return err
			}
		}
		return nil
	})
}
