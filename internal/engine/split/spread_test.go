package split

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// spread also checks that each file is whole in one split, in input order.
func spread(t *testing.T, files int, size func(i int) int64) []*model.Split {
	s := Splitter{Format: format.FilePaths{}, Open: fromDisk(t), Spread: true}
	var total int64
	for i := range files {
		s.Files = append(s.Files, &model.File{Size: size(i)})
		total += size(i)
	}
	s.Size = DefaultSize(total)
	splits, err := s.Splits(model.MaxReducers)
	testkit.Check(t, err)
	next := 0
	for _, split := range splits {
		for _, piece := range split.Pieces {
			if int(piece.File) != next || piece.Offset != 0 || piece.Length != size(next) {
				t.Fatalf("got %v, want all of file %d", piece, next)
			}
			next++
		}
	}
	testkit.Equal(t, next, files)
	return splits
}

func TestWholeFilesAreSpreadByTheirNumber(t *testing.T) {
	for _, c := range []struct {
		files, tasks int
		size         int64
	}{
		{1, 1, 0}, {24, 24, 0}, {24, 24, 10}, {511, 511, 10}, {1000, 334, 10}, {5000, 295, 4096}, {1_000_000, 4000, 4096},
		{5000, 5000, 1 << 30},
		// One task for each would be more than a job may have.
		{120_000, 30_000, 1 << 30},
	} {
		if got := len(spread(t, c.files, func(int) int64 { return c.size })); got != c.tasks {
			t.Errorf("%d files of %d bytes make %d tasks, want %d", c.files, c.size, got, c.tasks)
		}
	}
}

func TestLargeFilesAmongSmallOnesAreSpreadToo(t *testing.T) {
	const large = 8
	splits := spread(t, 5000, func(i int) int64 {
		if i < large {
			return 100 << 10
		}
		return 100
	})
	for _, split := range splits[:large] {
		testkit.Equal(t, len(split.Pieces), 1)
	}
}
