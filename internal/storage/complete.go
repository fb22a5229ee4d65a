package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// checksAtOnce hides the storage's round trips.
	checksAtOnce = 16
	// probedParts is how many of an output's first parts a glob is tried on, to see whether it is after parts at all.
	probedParts = 100
)

// ErrUnfinished means that an output holds no whole result.
var ErrUnfinished = errors.New("not a finished output")

// MarksOutput reports whether a name shows that its directory is a job's output, finished or not.
func MarksOutput(name string) bool { return name == successName || marksOwner(name) }

func marksOwner(name string) bool { return name == markerName || strings.HasPrefix(name, draftPrefix) }

// CheckComplete refuses directories that are a job's output and lack a part that an input would read, since the job
// has not finished or the part is lost. reads says whether the input would read a file at that path, if there were one.
func CheckComplete(ctx context.Context, dirs []string, reads func(path string) bool) error {
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	errs := make([]error, len(dirs))
	for i, dir := range dirs {
		group.Go(func() error {
			errs[i] = checkComplete(ctx, dir, reads)
			return nil
		})
	}
	_ = group.Wait() // The first directory's error counts, not the quickest.
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckListing is CheckComplete for the outputs that show among urls, which are all the objects that start with prefix.
func CheckListing(ctx context.Context, prefix string, urls []string, reads func(url string) bool) error {
	dirs := map[string]bool{}
	top := strings.LastIndexByte(prefix, '/')
	if top < len(prefix)-1 { // A listing of out/part- would not show out/_SUCCESS.
		dirs[prefix[:top]] = true
	}
	for _, url := range urls {
		end := top
		for name := range strings.SplitSeq(url[top+1:], "/") {
			if MarksOutput(name) {
				dirs[url[:end]] = true
			}
			end += len("/") + len(name)
		}
	}
	return CheckComplete(ctx, slices.Sorted(maps.Keys(dirs)), reads)
}

func checkComplete(ctx context.Context, dir string, reads func(path string) bool) error {
	if !readsParts(dir, reads) {
		return nil
	}
	r, err := listResult(ctx, dir)
	if err != nil {
		return err
	}
	if r.success == nil && r.owned {
		return fmt.Errorf("%s is the output of a job that has not finished: finish that job, remove the directory, or leave it out of the input", dir)
	}
	if r.success == nil {
		return nil
	}
	gaps, err := findGaps(ctx, r.success, r.parts)
	if err != nil {
		return err
	}
	if gaps.loss != "" && slices.ContainsFunc(gaps.names, func(name string) bool { return reads(dir + "/" + name) }) {
		return fmt.Errorf("%s is an incomplete result: %s. To read what is left, remove its %s", dir, gaps.loss, successName)
	}
	return nil
}

func readsParts(dir string, reads func(path string) bool) bool {
	suffixes := append(compression.Suffixes(), "")
	for task := range int32(probedParts) {
		for _, suffix := range suffixes {
			if reads(dir + "/" + partName(task) + suffix) {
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

// findGaps takes parts whose names match partPattern.
func findGaps(ctx context.Context, success *model.File, parts []*model.File) (gaps, error) {
	count, err := readPartCount(ctx, success.Path)
	if err != nil {
		return gaps{}, err
	}
	present, suffix := map[int]bool{}, ""
	tasks, anyEmpty := 0, false
	for _, part := range parts {
		suffix = path.Ext(part.Path)
		if number := partNumber(part); number < model.MaxTasks {
			present[number] = true
			tasks = max(tasks, number+1)
		}
		anyEmpty = anyEmpty || part.Size == 0
	}
	if count == nil && anyEmpty { // -lazyOutput would have left that part out too.
		count = &partCount{published: tasks, tasks: tasks}
	}
	if count != nil {
		tasks = count.tasks
	}
	var found gaps
	for task := range tasks {
		if !present[task] {
			found.names = append(found.names, partName(int32(task))+suffix)
		}
	}
	if count == nil {
		return found, nil
	}
	switch lost := len(found.names) - (count.tasks - count.published); {
	case lost <= 0:
		return gaps{}, nil
	case count.published < count.tasks:
		found.loss = fmt.Sprintf("it has %d of the %d parts that its job wrote", count.published-lost, count.published)
	case lost == 1:
		found.loss = found.names[0] + " is missing"
	default:
		found.loss = fmt.Sprintf("%d parts are missing, from %s on", lost, found.names[0])
	}
	return found, nil
}

func partNumber(part *model.File) int {
	digits, _, _ := strings.Cut(strings.TrimPrefix(path.Base(part.Path), "part-"), ".")
	number, _ := strconv.Atoi(digits) // Too many digits give the largest int.
	return number
}
