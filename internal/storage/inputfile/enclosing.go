package inputfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A named result or a partition has no _SUCCESS of its own, so what reads one must look at the output around it.

// dirsAbove returns the directories that could be an output in which dir is a named result or a partition, nearest first.
func dirsAbove(dir string) (above []string) {
	for {
		end := strings.LastIndexByte(dir, '/')
		if end <= 0 || dir[end-1] == '/' {
			return above
		}
		above = append(above, dir[:end])
		if !strings.Contains(dir[end:], "=") {
			return above
		}
		dir = dir[:end]
	}
}

// enclosing returns the finished output with a manifest that dir lies in, or nil. It refuses an unfinished one.
func enclosing(ctx context.Context, dir string) (*published, error) {
	for _, above := range dirsAbove(dir) {
		m, err := marksIn(ctx, above)
		if err != nil {
			return nil, err
		}
		if m.unfinished() {
			return nil, noSuccess(above)
		}
		if p, err := readPublished(ctx, above, m); p != nil || err != nil {
			return p, err
		}
	}
	return nil, nil
}

// innerInputs collects the directories and globs of a listing, to check each output around them once.
type innerInputs struct {
	dirs map[string]bool
	// globs holds patterns by the directory in which they start.
	globs map[string][]string
	above map[string]bool
}

func newInnerInputs() *innerInputs {
	return &innerInputs{dirs: map[string]bool{}, globs: map[string][]string{}, above: map[string]bool{}}
}

// add notes an input, given the files that it has named.
func (in *innerInputs) add(input string, files []*model.File) {
	if len(files) == 0 || files[0].Size == StreamSize || len(files) == 1 && path.Base(files[0].Path) == path.Base(input) && !isGlob(input) {
		return // A file that is named by itself is all that is wanted.
	}
	root := strings.TrimSuffix(files[0].Path, pathBelow(files[0].Path, input))
	// On S3 a look around costs a request, which only parts are worth.
	isPart := func(file *model.File) bool {
		return storage.LooksLikePart(path.Base(file.Path))
	}
	if s3.IsURL(root) && !slices.ContainsFunc(files, isPart) {
		return
	}
	if located, _ := storage.Locate(input); located == root {
		in.dirs[root] = true
	} else {
		_, pattern := doublestar.SplitPattern(input)
		in.globs[root] = append(in.globs[root], pattern)
	}
	for _, dir := range dirsAbove(root) {
		in.above[dir] = true
	}
}

// check refuses an output around the inputs that is unfinished, or lacks a file which they would read.
func (in *innerInputs) check(ctx context.Context) error {
	for _, dir := range slices.Sorted(maps.Keys(in.above)) {
		if err := checkListed(ctx, dir, func(file string) bool { return in.wouldRead(file, len(dir)) }, true); err != nil {
			return err
		}
	}
	return nil
}

// wouldRead considers the inputs that lie below the first so many bytes of a file's path.
func (in *innerInputs) wouldRead(file string, outer int) bool {
	for end := strings.LastIndexByte(file, '/'); end > outer; end = strings.LastIndexByte(file[:end], '/') {
		below := file[end+1:]
		matches := func(pattern string) bool { return globReads(pattern, below) }
		if in.dirs[file[:end]] && visible(strings.Split(below, "/")) || slices.ContainsFunc(in.globs[file[:end]], matches) {
			return true
		}
	}
	return false
}

// globReads reports whether a pattern matches a file that is not hidden, or a directory above it.
func globReads(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	return visible(strings.Split(name, "/")) &&
		(doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name))
}

// checkListed refuses an output that lacks a file of its manifest which an input would read. If the input is known to
// read something there, it also refuses an unfinished one.
func checkListed(ctx context.Context, dir string, wouldRead func(path string) bool, readsThere bool) error {
	m, err := marksIn(ctx, dir)
	if err != nil {
		return err
	}
	if m.unfinished() && readsThere {
		return unfinishedInput(dir)
	}
	p, err := readPublished(ctx, dir, m)
	if p == nil || err != nil {
		return err
	}
	_, err = p.find(ctx, p.where(func(name string) bool { return wouldRead(dir + "/" + name) }))
	return withAdvice(err)
}

// inputsIn returns the files that an output stands for as an input, and the names at its top that are its job's.
// Both are nil unless it is finished, and has a manifest.
func inputsIn(ctx context.Context, dir string) (files []*model.File, own map[string]bool, err error) {
	m, err := marksIn(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	p, err := readPublished(ctx, dir, m)
	if p == nil || err != nil {
		return nil, nil, err
	}
	listed, err := p.contents(false)
	if errors.Is(err, ErrOnlyFiles) {
		err = fmt.Errorf("%w: to read those, give '%s/*', and for the empty parts '%[2]s/part-*'", err, dir)
	}
	if err != nil {
		return nil, nil, err
	}
	files, err = p.find(ctx, listed)
	return files, p.topNames(), withAdvice(err)
}

func unfinishedInput(dir string) error {
	return fmt.Errorf("%s is the output of a job that has not finished: finish that job, remove the directory, or leave it out of the input", dir)
}

// withAdvice tells the user of an input how to get past a loss.
func withAdvice(err error) error {
	if _, lost := errors.AsType[*lossError](err); lost {
		return fmt.Errorf("%w. To read what is left, remove its %s", err, storage.SuccessName)
	}
	return err
}

// unlessRefused drops a server's refusal, since a reader's permissions may cover only the parts.
func unlessRefused(ctx context.Context, err error) error {
	if errors.Is(err, s3.ErrUnanswered) {
		return err
	}
	return ctx.Err()
}
