package inputfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

func isGlob(input string) bool { return strings.ContainsAny(input, "*?[{") }

func (l *lister) addGlob(input string) error {
	base, pattern := doublestar.SplitPattern(input)
	if !doublestar.ValidatePattern(pattern) {
		return invalidGlob(input)
	}
	base, err := storage.Locate(base)
	if err != nil {
		return err
	}
	resolved := resolve(base)
	if within(resolved, l.output) || l.asksForParts(resolved, pattern) {
		return l.overlapError(input)
	}
	view := globView{lister: l, base: base, askedFor: hiddenSegments(pattern), outputs: map[string]bool{}}
	matches, err := doublestar.Glob(view, pattern, doublestar.WithFailOnIOErrors())
	if err != nil {
		return fmt.Errorf("the input %s: %w", input, err)
	}
	if err := view.checkOutputs(pattern); err != nil {
		return err
	}
	slices.SortFunc(matches, storage.CompareNames)
	for _, match := range matches {
		match = filepath.Join(base, match)
		info, err := os.Lstat(match)
		if err != nil {
			return cannotRead(match, errors.Unwrap(err))
		}
		if err := l.addNamed(match, info); err != nil {
			return err
		}
	}
	if l.matched == 0 {
		return matchesNoFiles(input)
	}
	return nil
}

func invalidGlob(input string) error {
	return fmt.Errorf("the input %s does not exist, and is not a valid glob", input)
}

func matchesNoFiles(input string) error { return fmt.Errorf("the input %s matches no files", input) }

// hiddenPatterns are those segments of a glob that ask for hidden names.
type hiddenPatterns []string

func hiddenSegments(pattern string) hiddenPatterns {
	return slices.DeleteFunc(strings.Split(pattern, "/"), func(segment string) bool { return !isHidden(segment) })
}

// admits reports whether wildcards may see a name that is hidden.
func (s hiddenPatterns) admits(name string) bool {
	return slices.ContainsFunc(s, func(segment string) bool { return doublestar.MatchUnvalidated(segment, name) })
}

// asksForParts spots a glob such as */part-*, whose author would not expect the output's parts to be skipped.
func (l *lister) asksForParts(base, pattern string) bool {
	part, err := filepath.Rel(base, filepath.Join(l.output, storage.PartName(0)))
	return err == nil && filepath.IsLocal(part) &&
		strings.HasPrefix(path.Base(pattern), "part") && doublestar.MatchUnvalidated(pattern, part)
}

// globView shows wildcards only what a walk of the directory would enter.
type globView struct {
	*lister
	base     string
	askedFor hiddenPatterns
	// outputs collects the directories that the glob has looked into, and that may be other jobs' outputs.
	outputs map[string]bool
}

// checkOutputs refuses an output that lacks a part which the pattern would match.
func (v globView) checkOutputs(pattern string) error {
	dirs := slices.DeleteFunc(slices.Sorted(maps.Keys(v.outputs)), func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir() || within(resolve(dir), v.output)
	})
	return CheckComplete(v.ctx, dirs, func(part string) bool {
		name, err := filepath.Rel(v.base, part)
		return err == nil && (doublestar.MatchUnvalidated(pattern, name) || globReads(pattern, name))
	})
}

func (v globView) Open(name string) (fs.File, error) { return os.Open(filepath.Join(v.base, name)) }

// Stat takes a broken link for a file, so that it is named if it matches and harmless if not.
func (v globView) Stat(name string) (fs.FileInfo, error) {
	name = filepath.Join(v.base, name)
	if storage.IsPartName(filepath.Base(name)) { // A glob such as */part-00000 does not read the directory.
		v.outputs[filepath.Dir(name)] = true
	}
	if info, err := os.Stat(name); err == nil {
		return info, nil
	}
	info, err := os.Lstat(name)
	if err != nil && storage.Ignore(err, syscall.ENOTDIR) == nil {
		return nil, fs.ErrNotExist
	}
	return info, err
}

func (v globView) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := v.ctx.Err(); err != nil {
		return nil, err
	}
	dir := filepath.Join(v.base, name)
	entries, err := os.ReadDir(dir)
	if holdsOutput(entries) {
		v.outputs[dir] = true
	}
	resolved := resolve(dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		if !entry.Type().IsRegular() {
			if _, ok := v.resolveEntry(dir, resolved, entry); !ok {
				return true
			}
		}
		return hiddenEntry(dir, entry) && !v.askedFor.admits(entry.Name())
	}), storage.Ignore(err, syscall.ENOTDIR)
}
