package split

import (
	"path/filepath"
	"strings"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/parallel"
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
	return parallel.For(len(chosen), concurrentReads, func(i int) error { return s.Format.Check(s.Open(chosen[i]), chosen[i]) })
}

// Cuts says how each of these files may be cut.
func (s Splitter) Cuts(files []*model.File) (map[*model.File]format.Cuts, error) {
	var mu sync.Mutex
	all := map[*model.File]format.Cuts{}
	err := parallel.For(len(files), concurrentReads, func(i int) error {
		file := files[i]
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
