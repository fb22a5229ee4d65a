// Package inputfile lists a job's input, in directories and on S3, and opens it for tasks. A listing records what
// identifies each file's content, and opening checks that, so that no job reads a mix of two versions. Since one job's
// result is often another's input, this package also reads results, and refuses one that is unfinished or lacks a part.
//
// It never writes, and knows nothing of how an output is committed.
package inputfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// StreamSize is the size with which List returns an input that its caller must save: stdin, a pipe or the like.
const StreamSize = -1

// A ListError says which of List's inputs was refused.
type ListError struct {
	Index int
	Err   error
}

func (e *ListError) Error() string { return e.Err.Error() }
func (e *ListError) Unwrap() error { return e.Err }

// A lister collects the files of one call of List or ListTree.
type lister struct {
	ctx context.Context
	// output has no links in it, and is "" if there is none.
	output string
	// shipping is set by ListTree. It keeps hidden names, and each name of a file that has several.
	shipping bool
	// seen holds the resolved paths of what has been listed.
	seen map[string]bool
	// resolvedDirs caches the resolved paths of directories whose files were named one by one.
	resolvedDirs map[string]string
	files        []*model.File
	// matched counts what the current input has named, including what an earlier input had listed already.
	matched int
}

func newLister(ctx context.Context, output string) *lister {
	l := &lister{ctx: ctx, seen: map[string]bool{}, resolvedDirs: map[string]string{}}
	if output != "" {
		l.output = resolve(output)
	}
	return l
}

// List returns the files that inputs name, each once, in the order of the inputs and then by name. An input is a
// file, a directory or, if no such path exists, a glob. Directories and wildcards skip names that start with _ or .
// but for Hive partitions, and skip the output, which is absolute or "". Any other way into the output is refused, and so is
// another job's output that is not complete. One that has several results stands for its main one.
func List(ctx context.Context, inputs []string, output string) ([]*model.File, error) {
	return list(ctx, inputs, output, func(*model.File, string) {})
}

// ListTables is List, and also sets each file's Partitions.
func ListTables(ctx context.Context, inputs []string, output string) ([]*model.File, error) {
	return list(ctx, inputs, output, func(file *model.File, input string) { file.Partitions = partitionsOf(file.Path, input) })
}

// list calls annotate with each file and the first input that names it.
func list(ctx context.Context, inputs []string, output string, annotate func(file *model.File, input string)) ([]*model.File, error) {
	l := newLister(ctx, output)
	objects, err := l.findObjects(inputs)
	if err != nil {
		return nil, err
	}
	inner := newInnerInputs()
	for i, input := range inputs {
		before := len(l.files)
		if objects[i] != nil {
			for _, object := range objects[i] {
				l.addOnce(fileOf(object))
			}
		} else if err := l.addInput(input); err != nil {
			return nil, &ListError{i, err}
		}
		for _, file := range l.files[before:] {
			annotate(file, input)
		}
		inner.add(input, l.files[before:])
	}
	return l.files, inner.check(ctx)
}

// ListTree returns the file at an absolute path, or every file under it but the output's, by every name that it has.
func ListTree(ctx context.Context, path, output string) ([]*model.File, error) {
	if s3.IsURL(path) {
		return nil, fmt.Errorf("%s: only a local file or directory can be shipped", path)
	}
	l := newLister(ctx, output)
	l.shipping = true
	err := l.add(path, resolve(path), nil)
	return l.files, err
}

func (l *lister) addInput(input string) error {
	if input == "-" || input == model.StdinDevice {
		l.addOnce(&model.File{Path: model.Stdin, Size: StreamSize})
		return nil
	}
	path, err := storage.Locate(input)
	if err != nil {
		return fmt.Errorf("input: %w", err)
	}
	l.matched = 0
	info, err := os.Lstat(path)
	switch {
	case err != nil && isGlob(input):
		return l.addGlob(input)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the input %s does not exist", input)
	case err != nil:
		return cannotRead(path, errors.Unwrap(err))
	case isStream(path, info):
		l.addOnce(&model.File{Path: path, Size: StreamSize})
	default:
		if err := l.addNamed(path, info); err != nil {
			return err
		}
	}
	if l.matched == 0 {
		return holdsNoFiles(input)
	}
	return nil
}

func holdsNoFiles(input string) error {
	return fmt.Errorf("the input %s holds no files (names that start with _ or . are skipped)", input)
}

// isStream reports whether a path, with this Lstat, can only be read here and once. That includes what is under
// /dev/fd or /proc, which means something else to another process, or has no size.
func isStream(path string, info fs.FileInfo) bool {
	if info.Mode()&fs.ModeSymlink != 0 {
		if target, err := os.Stat(path); err == nil {
			info = target
		}
	}
	return info.Mode()&fs.ModeNamedPipe != 0 || path == os.DevNull ||
		!info.IsDir() && (within(path, "/dev/fd") || within(path, "/proc"))
}

// addOnce adds a stream or an object, neither of which has links to resolve.
func (l *lister) addOnce(file *model.File) {
	l.matched++
	if !l.seen[file.Path] {
		l.seen[file.Path] = true
		l.files = append(l.files, file)
	}
}

// addNamed adds a path, with this Lstat, that the user or a glob has named.
// It resolves each directory once, however many of its files are named.
func (l *lister) addNamed(path string, info fs.FileInfo) error {
	if info.Mode()&fs.ModeSymlink != 0 {
		return l.add(path, resolve(path), nil)
	}
	dir, name := filepath.Split(path)
	if l.resolvedDirs[dir] == "" {
		l.resolvedDirs[dir] = resolve(filepath.Clean(dir))
	}
	return l.add(path, filepath.Join(l.resolvedDirs[dir], name), info)
}

// add lists a file or a directory. resolved is its path with no links, and info may be nil.
func (l *lister) add(path, resolved string, info fs.FileInfo) (err error) {
	if err := l.ctx.Err(); err != nil {
		return err
	}
	if within(resolved, l.output) {
		return l.overlapError(path)
	}
	if l.seen[resolved] {
		l.matched++
		return nil
	}
	if info == nil {
		info, err = os.Stat(path)
	}
	if err != nil {
		if target, notLink := os.Readlink(path); notLink == nil {
			return fmt.Errorf("%s is a broken link to %s: %w", path, target, errors.Unwrap(err))
		}
		return cannotRead(path, errors.Unwrap(err))
	}
	l.seen[resolved] = !l.shipping
	if info.IsDir() {
		return l.addDirectory(path, resolved)
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a pipe, socket or device, not a regular file: only a pipe that -i names by itself is read", path)
	}
	if info.Mode()&0o444 != 0o444 { // Most files are for all to read, and need no second system call.
		if err := unix.Access(path, unix.R_OK); err != nil {
			return cannotRead(path, err)
		}
	}
	l.matched++
	l.files = append(l.files, Describe(path, info))
	return nil
}

func (l *lister) addDirectory(dir, resolvedDir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return cannotRead(dir, errors.Unwrap(err))
	}
	var listed map[string]bool
	if !l.shipping && holdsOutput(entries) {
		if listed, err = l.addOutput(dir, resolvedDir); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		// What a job has kept is private, and no part of a result even for one who ships that.
		if listed[entry.Name()] || entry.Name() == storage.KeptDirName || hiddenEntry(dir, entry) && !l.shipping {
			continue
		}
		if resolved, ok := l.resolveEntry(dir, resolvedDir, entry); ok {
			if err := l.add(filepath.Join(dir, entry.Name()), resolved, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// addOutput checks another job's output. If that has a manifest, it adds the files that the output stands for, and
// returns the names at its top that need no further look.
func (l *lister) addOutput(dir, resolvedDir string) (listed map[string]bool, err error) {
	files, listed, err := inputsIn(l.ctx, dir)
	if err != nil {
		return nil, err
	}
	if listed == nil {
		return nil, checkComplete(l.ctx, dir, func(string) bool { return true })
	}
	l.matched++ // A partitioned result with no rows has no files, and is an empty input and not a mistake.
	for _, file := range files {
		if err := l.add(file.Path, resolvedDir+file.Path[len(dir):], nil); err != nil {
			return nil, err
		}
	}
	return listed, nil
}

func holdsOutput(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return storage.MarksOutput(entry.Name()) || entry.Name() == storage.ManifestName
	})
}

// isHivePartition reports whether a directory's name, which looks hidden, is a column and its value, such as _src=web.
func isHivePartition(name string) bool {
	return strings.HasPrefix(name, "_") && strings.Contains(name, "=")
}

func hiddenEntry(dir string, entry fs.DirEntry) bool {
	if !isHivePartition(entry.Name()) {
		return isHidden(entry.Name())
	}
	info, err := os.Stat(filepath.Join(dir, entry.Name()))
	return err == nil && !info.IsDir() // A broken link may be a partition that is not mounted, and so must be reported.
}

// resolveEntry follows the links of a directory's entry. ok is false if the entry is the output, or closes a cycle.
func (l *lister) resolveEntry(dir, resolvedDir string, entry fs.DirEntry) (resolved string, ok bool) {
	resolved = filepath.Join(resolvedDir, entry.Name())
	if entry.Type()&fs.ModeSymlink == 0 {
		return resolved, resolved != l.output
	}
	resolved = resolve(resolved)
	info, err := os.Stat(resolved)
	return resolved, err != nil || !info.IsDir() || !closesCycle(dir, resolved)
}

func (l *lister) overlapError(input string) error {
	return fmt.Errorf("the output %s is or holds %s, which the job reads: choose another output", l.output, input)
}

func cannotRead(path string, cause error) error { return fmt.Errorf("cannot read %s: %w", path, cause) }
