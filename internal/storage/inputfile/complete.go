package inputfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/system/parallel"
)

const (
	// checksAtOnce is how many directories are checked at a time, to overlap their round trips.
	checksAtOnce = 16
	// probedParts is how many of an output's first parts a glob is tried on, to see whether it asks for parts at all.
	probedParts = 100
)

// ErrSeveralResults means that an output holds named results, and no main one.
var ErrSeveralResults = errors.New("holds several results")

// ErrOnlyFiles means that a job has written no lines, but has left files of its own.
var ErrOnlyFiles = errors.New("holds no lines")

// ErrUnfinished means that an output holds no whole result.
var ErrUnfinished = errors.New("not a finished output")

// CheckComplete refuses directories that are a job's output and lack a part that an input would read, since the job
// has not finished or the part is lost. wouldRead says whether the input would read a file at that path, if there were one.
func CheckComplete(ctx context.Context, dirs []string, wouldRead func(path string) bool) error {
	return parallel.For(len(dirs), checksAtOnce, func(i int) error { return checkComplete(ctx, dirs[i], wouldRead) })
}

// CheckListing is CheckComplete for the outputs that show among urls, which are all the objects that start with prefix.
func CheckListing(ctx context.Context, prefix string, urls []string, wouldRead func(url string) bool) error {
	dirs := map[string]bool{}
	top := strings.LastIndexByte(prefix, '/')
	if top < len(prefix)-1 { // A listing of out/part- would not show out/_SUCCESS.
		dirs[prefix[:top]] = true
	}
	for _, url := range urls {
		end := top
		for name := range strings.SplitSeq(url[top+1:], "/") {
			if storage.MarksOutput(name) {
				dirs[url[:end]] = true
			}
			end += len("/") + len(name)
		}
	}
	return CheckComplete(ctx, slices.Sorted(maps.Keys(dirs)), wouldRead)
}

func checkComplete(ctx context.Context, dir string, wouldRead func(path string) bool) error {
	if !readsParts(dir, wouldRead) {
		return checkListed(ctx, dir, wouldRead, false)
	}
	listing, err := listResult(ctx, dir)
	if err != nil {
		return err
	}
	if listing.success == nil && listing.owned {
		return unfinishedInput(dir)
	}
	if listing.success == nil {
		return nil
	}
	if listing.hasManifest {
		if err := checkListed(ctx, dir, wouldRead, true); err != nil {
			return err
		}
	}
	gaps, err := findGaps(ctx, listing.success, listing.parts)
	if err != nil {
		return err
	}
	if gaps.loss != "" && slices.ContainsFunc(gaps.names, func(name string) bool { return wouldRead(dir + "/" + name) }) {
		return withAdvice(&lossError{dir, gaps.loss})
	}
	return nil
}

// readsParts reports whether an input would read any part of a result in dir.
func readsParts(dir string, wouldRead func(path string) bool) bool {
	suffixes := storage.PartSuffixes()
	for task := range int32(probedParts) {
		for _, suffix := range suffixes {
			if wouldRead(dir + "/" + storage.PartName(task) + suffix) {
				return true
			}
		}
	}
	return false
}

// gaps are the parts that a result does not have.
type gaps struct {
	// names is empty if all is known to be well.
	names []string
	// loss describes what is lost. It is "" if -lazyOutput could have left these gaps.
	loss string
}

// findGaps compares the parts that are there with the count that the commit left.
func findGaps(ctx context.Context, success *model.File, parts []*model.File) (gaps, error) {
	count, err := readPartCount(ctx, success.Path)
	if err != nil {
		return gaps{}, err
	}
	present := map[int]bool{}
	suffix := ""
	tasks := 0
	anyEmpty := false
	for _, part := range parts {
		name, _ := storage.ParsePartName(path.Base(part.Path))
		suffix = name.Table + name.Suffix
		if name.Number < model.MaxTasks {
			present[name.Number] = true
			tasks = max(tasks, name.Number+1)
		}
		anyEmpty = anyEmpty || part.Size == 0
	}
	if count == nil && anyEmpty { // -lazyOutput would have left that part out too.
		count = &storage.PartCount{Published: tasks, Tasks: tasks}
	}
	if count != nil {
		tasks = count.Tasks
	}
	var found gaps
	for task := range tasks {
		if !present[task] {
			found.names = append(found.names, storage.PartName(int32(task))+suffix)
		}
	}
	if count == nil {
		return found, nil
	}
	lost := len(found.names) - (count.Tasks - count.Published)
	switch {
	case lost <= 0:
		return gaps{}, nil
	case count.Published < count.Tasks:
		found.loss = fmt.Sprintf("it has %d of the %d parts that its job wrote", count.Published-lost, count.Published)
	case lost == 1:
		found.loss = found.names[0] + " is missing"
	default:
		found.loss = fmt.Sprintf("%d parts are missing, from %s on", lost, found.names[0])
	}
	return found, nil
}

// readPartCount returns nil if a _SUCCESS has no count, as after a copy, or from an older release or another program.
func readPartCount(ctx context.Context, success string) (*storage.PartCount, error) {
	if !s3.IsURL(success) {
		label := make([]byte, 64)
		n, _ := unix.Getxattr(success, storage.PartCountAttribute, label) // Systems differ in their errors for "there is none".
		return storage.ParsePartCount(string(label[:max(n, 0)])), nil
	}
	client, err := s3.SharedClient(success)
	if err != nil {
		return nil, err
	}
	object, err := client.Stat(ctx, success)
	if errors.Is(err, s3.ErrUnanswered) {
		return nil, err
	}
	// A refusal counts as no count, since a reader's permissions may cover only the parts.
	return storage.ParsePartCount(object.Tag), ctx.Err()
}
