package split

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestRound(t *testing.T) {
	for n, want := range map[int64]int64{
		0: 1, 1: 1, 2: 2, 3: 4, 5: 4, 6: 8, MostWithOwnTasks: ownTasks, MostWithOwnTasks + 1: 2 * ownTasks,
		1<<30 - 1: 1 << 30, 1<<30 + 1: 1 << 30, 1<<63 - 1: 1 << 62,
	} {
		testkit.Equal(t, Round(n), want)
	}
}

// withFiles adds files of up to this size at random places in the order of the paths.
func withFiles(files []*model.File, random *rand.Rand, count int, largest int64) []*model.File {
	files = slices.Clone(files)
	for range count {
		files = append(files, &model.File{Path: fmt.Sprintf("/in/%016x", random.Uint64()), Size: 1 + random.Int64N(largest)})
	}
	slices.SortFunc(files, func(a, b *model.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

func stableSplitter(files []*model.File, size int64) Splitter {
	start := strings.Repeat("a\n", 32<<10) // Only so much of a file is read to see whether it may be cut.
	open := func(*model.File) format.Opener {
		return func(_, _ int64) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(start)), nil }
	}
	return Splitter{Files: files, Format: format.Lines{}, Open: open, Size: size, Stable: true}
}

// stableSplits returns the pieces of each split by its id. It checks that they cover the files in order, and are within bounds.
func stableSplits(t *testing.T, s Splitter) map[int64]string {
	t.Helper()
	splits, err := s.Splits(model.MaxReducers)
	testkit.Check(t, err)
	SetIDs(s.Files, splits)
	rule := s.packing(model.MaxReducers)
	byID := map[int64]string{}
	file, offset := 0, int64(0)
	for _, split := range splits {
		var text strings.Builder
		var bytes int64
		for _, piece := range split.Pieces {
			if int(piece.File) != file || piece.Offset != offset || piece.Length < s.Files[file].Size && len(split.Pieces) > 1 {
				t.Fatalf("the split %v does not go on alone from byte %d of file %d", split, offset, file)
			}
			fmt.Fprintln(&text, s.Files[file].Path, piece.Offset, piece.Length)
			bytes += piece.Length
			offset += piece.Length
			if offset == s.Files[file].Size {
				file, offset = file+1, 0
			}
		}
		if len(split.Pieces) > rule.pieces || bytes > rule.bytes {
			t.Fatalf("a split has %d pieces and %d bytes", len(split.Pieces), bytes)
		}
		byID[split.Id] = text.String()
	}
	testkit.Equal(t, file, len(s.Files))
	testkit.Equal(t, len(byID), len(splits))
	return byID
}

func countNew(before, after map[int64]string) (n int) {
	for id, pieces := range after {
		if before[id] != pieces {
			n++
		}
	}
	return n
}

func TestNewFilesAlterOnlyTheSplitsAroundThem(t *testing.T) {
	const size = 1 << 20
	for _, c := range []struct {
		files   int
		largest int64
		// percent is the most splits that may be new after 1% more files.
		percent int
	}{{100, 100, 1}, {1400, 100, 1}, {300, 3 * size, 2}, {2500, 100, 4}, {5000, 100, 7}, {5000, size / 2, 4}, {4000, 2 * size, 2}} {
		for seed := range uint64(3) {
			random := rand.New(rand.NewPCG(seed, 0))
			files := withFiles(nil, random, c.files, c.largest)
			before := stableSplits(t, stableSplitter(files, size))
			after := stableSplits(t, stableSplitter(withFiles(files, random, c.files/100, c.largest), size))
			added, removed := countNew(before, after), countNew(after, before)
			if added == 0 || 100*max(added, removed) > c.percent*len(after) {
				t.Errorf("%+v, seed %d: %d of %d splits are new, and %d are gone", c, seed, added, len(after), removed)
			}
		}
	}
}

func TestOneChangeAmongManyFilesAltersFewSplits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	files := withFiles(nil, random, 20_000, 100<<10)
	before := stableSplits(t, stableSplitter(files, 4<<20))
	for range 5 {
		changed, at := slices.Clone(files), random.IntN(len(files))
		changed[at] = &model.File{Path: files[at].Path, Size: 1 + random.Int64N(3<<20)}
		for _, other := range [][]*model.File{changed, slices.Delete(slices.Clone(files), at, at+1)} {
			if n := countNew(before, stableSplits(t, stableSplitter(other, 4<<20))); n > 4 {
				t.Errorf("a change to file %d alters %d splits", at, n)
			}
		}
	}
}

func TestGroupsMergeWhenTheFilesDouble(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	files := withFiles(nil, random, 8000, 100)
	doubled := stableSplitter(withFiles(files, random, 8000, 100), 1<<30)
	if n := len(stableSplits(t, doubled)); n < ownTasks*3/4 || n > ownTasks*3/2 {
		t.Errorf("16,000 files make %d splits", n)
	}
	before, after := stableSplitter(files, 1<<30).packing(model.MaxTasks), doubled.packing(model.MaxTasks)
	for _, file := range files {
		if after.startsSplit(file) && !before.startsSplit(file) {
			t.Fatalf("%s starts a split only among more files", file.Path)
		}
	}
}

func TestWholeFilesKeepTheirOwnTasksLonger(t *testing.T) {
	for _, c := range []struct {
		files, fewest, most int
		largest             int64
	}{{40_000, 40_000, 40_000, 100}, {60_000, 15_000, model.MaxReducers, 8 << 30}} {
		s := stableSplitter(withFiles(nil, rand.New(rand.NewPCG(3, 0)), c.files, c.largest), largeSize)
		s.Format, s.Spread = format.FilePaths{}, true
		if n := len(testkit.Must(s.Splits(model.MaxReducers))); n < c.fewest || n > c.most {
			t.Errorf("%+v: %d splits", c, n)
		}
	}
}

func TestAFileThatIsNamedTwiceHasTwoIDs(t *testing.T) {
	files := []*model.File{{Path: "a", Size: 25}, {Path: "a", Size: 25}, {Path: "a", Size: 25, Mapper: 1}}
	testkit.Equal(t, len(stableSplits(t, stableSplitter(files, 10))), 9)
}
