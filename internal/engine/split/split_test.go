package split

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const gzipMagic = "\x1f\x8b\x08"

func write(t *testing.T, path, text string) {
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o666))
}

func fromDisk(t *testing.T) func(*model.File) format.Opener {
	return func(file *model.File) format.Opener {
		return func(offset, length int64) (io.ReadCloser, error) {
			return inputfile.Read(t.Context(), file, offset, length)
		}
	}
}

func list(t *testing.T, dir string) (files []*model.File, total int64) {
	files, err := inputfile.List(t.Context(), []string{dir}, "")
	testkit.Check(t, err)
	for _, file := range files {
		total += file.Size
	}
	return files, total
}

func TestDefaultSplitSize(t *testing.T) {
	for total, want := range map[int64]int64{
		0: 2, 3 << 20: 2, 100 << 20: 8, 1<<30 - 1: 64, 1<<30 + 1: 64, 8 << 30: 64, 9 << 30: 128,
		256 << 30: 128, 257 << 30: 256, 1e12: 256, 1e14: 4096, 1 << 50: 8192,
	} {
		testkit.Equal(t, DefaultSize(total), want<<20)
	}
}

func TestSplitsCoverTheInputInOrder(t *testing.T) {
	for seed := range uint64(40) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		for i := range 1 + random.IntN(8) {
			kind := []string{"txt", "txt", "CSV", "packed"}[random.IntN(4)]
			text := map[string]string{"packed": gzipMagic}[kind] + strings.Repeat("x", random.IntN(3)*random.IntN(50))
			write(t, fmt.Sprintf("%s/%d.%s", dir, i, kind), text)
		}
		s := Splitter{Format: format.Lines{}, Open: fromDisk(t), Size: 1 + random.Int64N(60), SplitCSV: seed%2 == 0}
		s.Files, _ = list(t, dir)
		splits, err := s.Splits(1000)
		testkit.Check(t, err)

		covered, latest := make([]int64, len(s.Files)), int32(0)
		for _, split := range splits {
			room := s.Size
			for _, piece := range split.Pieces {
				file := s.Files[piece.File]
				whole := strings.HasSuffix(file.Path, "packed") || strings.HasSuffix(file.Path, "CSV") && !s.SplitCSV
				room -= piece.Length
				if piece.File < latest || piece.Offset != covered[piece.File] || whole && piece.Length != file.Size ||
					room < 0 && (!whole || len(split.Pieces) > 1) {
					t.Fatalf("seed %d: bad piece %v of %v", seed, piece, file)
				}
				covered[piece.File], latest = piece.Offset+piece.Length, piece.File
			}
		}
		for i, file := range s.Files {
			testkit.Equal(t, covered[i], file.Size)
		}
		_, atLimit := s.Splits(int64(len(splits)))
		testkit.Check(t, atLimit)
		if _, err := s.Splits(int64(len(splits)) - 1); err == nil && len(splits) > 1 {
			t.Fatalf("seed %d: %d splits passed a lower limit", seed, len(splits))
		}
	}
}

func TestSmallFilesArePacked(t *testing.T) {
	s := Splitter{Format: format.Lines{}, Size: MinSize}
	for range 20_000 {
		s.Files = append(s.Files, &model.File{Size: 10})
	}
	splits, err := s.Splits(model.MaxTasks)
	testkit.Check(t, err)
	testkit.Equal(t, len(splits), 10)
}

func TestSampleIsSpreadEvenly(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, head := range map[string]string{"big/a": "", "big/b": gzipMagic, "big/c": "", "big/d": ""} {
		write(t, name, head)
		testkit.Check(t, os.Truncate(name, 64<<20))
	}
	write(t, "big/bb", "")
	files, total := list(t, "big")
	sample, err := Splitter{Format: format.Lines{}, Files: files, Open: fromDisk(t)}.Sample(total, 4)
	testkit.Check(t, err)
	offsets, bytes := map[int32][]int64{}, map[int32]int64{}
	for _, piece := range sample.Pieces {
		offsets[piece.File] = append(offsets[piece.File], piece.Offset>>20)
		bytes[piece.File] += piece.Length
	}
	even := []int64{0, 8, 16, 24, 32, 40, 48, 56}
	testkit.Equal(t, offsets, map[int32][]int64{0: even, 1: {0}, 3: even, 4: even})
	testkit.Equal(t, bytes, map[int32]int64{0: 1 << 20, 1: 1 << 20, 3: 1 << 20, 4: 1 << 20})
}

func TestSmallInputIsSampledWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "in/a", "a")
	write(t, "in/bb", "bb")
	write(t, "in/c", strings.Repeat("c", 100))
	files, total := list(t, "in")
	sample, err := Splitter{Format: format.Lines{}, Files: files, Open: fromDisk(t)}.Sample(total, 3)
	testkit.Check(t, err)
	testkit.Equal(t, len(sample.Pieces), len(files))
	for i, piece := range sample.Pieces {
		testkit.Equal(t, []int64{piece.Offset, piece.Length}, []int64{0, files[i].Size})
	}
}

func TestPlannerOpensFewFiles(t *testing.T) {
	s := Splitter{Format: format.Lines{}, Size: MinSize}
	for range 10_000 {
		s.Files = append(s.Files, &model.File{Path: "/x.zip", Size: 10})
	}
	var mu sync.Mutex
	opened := 0
	s.Open = func(*model.File) format.Opener {
		mu.Lock()
		defer mu.Unlock()
		opened++
		return func(_, _ int64) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("some text\n")), nil }
	}
	_, err := s.Splits(model.MaxTasks)
	testkit.Check(t, err)
	testkit.Check(t, s.Check())
	testkit.Equal(t, opened, 2*checkedFiles)
}

func TestSampleOfWholeFilesIsBounded(t *testing.T) {
	s := Splitter{Format: format.Lines{}, Open: fromDisk(t), NoSplit: true}
	for range 32 {
		s.Files = append(s.Files, &model.File{Size: 1 << 30})
	}
	sample, err := s.Sample(32<<30, 4)
	testkit.Check(t, err)
	testkit.Equal(t, len(sample.Pieces), 2)
	testkit.Equal(t, []int64{sample.Pieces[1].Offset, sample.Pieces[1].Length}, []int64{0, 1 << 30})
}

type rowGroups struct {
	format.Lines
	starts []int64
}

func (r rowGroups) Cuts(format.Opener, *model.File) (format.Cuts, error) {
	return format.Cuts{Splittable: true, Starts: r.starts}, nil
}

func TestEveryPieceOfAFileInRowGroupsHoldsOne(t *testing.T) {
	s := Splitter{Files: []*model.File{{Size: 1000}}, Format: rowGroups{starts: []int64{4, 40, 80, 120, 600}}, Open: fromDisk(t), Size: 100}
	var ends []int64
	for _, split := range testkit.Must(s.Splits(5)) {
		for _, piece := range split.Pieces {
			ends = append(ends, piece.Offset+piece.Length)
		}
	}
	testkit.Equal(t, ends, []int64{80, 120, 600, 1000})
}
