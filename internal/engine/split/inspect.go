package split

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// concurrentReads hides the storage's round trips.
	concurrentReads = 16
	// Check looks at this many of the first files, and at as many more that are named like archives.
	checkedFiles = 16
)

// Check refuses input that the format cannot read. It looks at a few files only; a task finds any other.
func (s Splitter) Check() error {
	var chosen []*model.File
	for i, file := range s.Files {
		if i < checkedFiles || len(chosen) < 2*checkedFiles && compression.NamedLikeArchive(file.Path) {
			chosen = append(chosen, file)
		}
	}
	return inParallel(chosen, func(file *model.File) error { return s.Format.Check(s.Open(file), file) })
}

// Cuts says how each of these files may be cut.
func (s Splitter) Cuts(files []*model.File) (map[*model.File]format.Cuts, error) {
	var mu sync.Mutex
	all := map[*model.File]format.Cuts{}
	err := inParallel(files, func(file *model.File) error {
		if s.NoSplit || !s.SplitCSV && strings.EqualFold(filepath.Ext(file.Path), ".csv") {
			return nil
		}
		cuts, err := s.Format.Cuts(s.Open(file), file)
		mu.Lock()
		defer mu.Unlock()
		all[file] = cuts
		return err
	})
	return all, err
}

// inParallel returns the error of the earliest file that has one, so that the message does not depend on timing.
func inParallel(files []*model.File, inspect func(*model.File) error) error {
	var group errgroup.Group
	group.SetLimit(concurrentReads)
	errs := make([]error, len(files))
	for i, file := range files {
		group.Go(func() error {
			errs[i] = inspect(file)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return cmp.Or(errs...)
}
