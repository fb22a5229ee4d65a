package hadoop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

const (
	recursive     = "mapreduce.input.fileinputformat.input.dir.recursive"
	ignoreSubdirs = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
)

// A lister finds input by Hadoop's rules, which are not those of inputfile.List: a file that is named twice is read
// twice, ** is no more than *, and a subdirectory is an error unless a property says otherwise.
type lister struct {
	ctx context.Context
	// output is skipped: it exists only when a job is resumed, and did not when that was planned.
	output                   string
	recursive, ignoreSubdirs bool
	files                    []*model.File
}

func (l *lister) addLists(lists []string) error {
	for _, list := range lists {
		for _, name := range splitList(list) {
			add := l.addPaths
			if _, ok := s3URL(name); ok {
				add = l.addObjects
			}
			if err := add(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lister) addPaths(name string) error {
	matches, err := glob(name)
	if err != nil {
		return err
	}
	if err := l.checkGlob(name); err != nil {
		return err
	}
	matches = slices.DeleteFunc(matches, l.skips)
	if len(matches) == 0 {
		return matchesNothing(name)
	}
	for _, match := range matches {
		if err := l.add(match, nil); err != nil {
			return err
		}
	}
	return nil
}

// checkGlob refuses a name such as days/*/part-* if one of those directories is a job's output that lacks such a part.
func (l *lister) checkGlob(name string) error {
	above, last := filepath.Split(name)
	if !strings.ContainsAny(name, "*?[{") || !doublestar.ValidatePattern(last) { // as when braces span a slash
		return nil
	}
	dirs, err := glob(above + ".")
	if err != nil {
		return err
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir() || dir == l.output
	})
	return inputfile.CheckComplete(l.ctx, dirs, func(part string) bool { return doublestar.MatchUnvalidated(last, filepath.Base(part)) })
}

func matchesNothing(name string) error {
	return fmt.Errorf("the input %s matches nothing (names that start with _ or . are skipped)", name)
}

func subdirectoryError(dir string) error {
	return fmt.Errorf("%s is a directory inside an input; to read it too, add -D %s=true", dir, recursive)
}

func (l *lister) skips(path string) bool { return hidden(path) || path == l.output }

// add lists a file or a directory, which was reached through those in above.
func (l *lister) add(path string, above []os.FileInfo) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		file, err := inputfile.ListTree(l.ctx, path, l.output)
		l.files = append(l.files, file...)
		return err
	case len(above) > 0 && !l.recursive && !l.ignoreSubdirs:
		return subdirectoryError(path)
	case len(above) > 0 && !l.recursive || closesCycle(above, info):
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return storage.MarksOutput(entry.Name()) }) {
		if err := inputfile.CheckComplete(l.ctx, []string{path}, func(string) bool { return true }); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if inner := filepath.Join(path, entry.Name()); !l.skips(inner) {
			if err := l.add(inner, append(above, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

func closesCycle(above []os.FileInfo, dir os.FileInfo) bool {
	return slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(other, dir) })
}
