package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	minSplitSize, usualSplitSize, maxSplitSize = 2 << 20, 64 << 20, 128 << 20
	// wantedSplits keeps a few cores busy to the end, and a crash cheap.
	wantedSplits = 16
	// manySplits is where larger ones are worth twice the memory, since every reducer reads a piece of each.
	manySplits = 1024
	// maxPieces bounds a task of tiny files, each of which costs an open and perhaps a process.
	maxPieces = 2048
)

// defaultSplitSize is the power of two nearest to an even share, within bounds.
func defaultSplitSize(total int64) int64 {
	if total > manySplits*usualSplitSize {
		return maxSplitSize
	}
	size := int64(minSplitSize)
	for size < usualSplitSize && size+size/2 < total/wantedSplits {
		size *= 2
	}
	return size
}

// A cutter divides the input into pieces.
type cutter struct {
	files     []*model.File
	heads     heads
	reading   *model.Reading
	splitSize int64
	noSplit   bool
	// cutsCSV says that the user has vouched that no quoted cell holds a newline.
	cutsCSV bool
}

// keepsWhole says that the user's code must see each file from start to end.
func (c cutter) keepsWhole() bool { return c.noSplit || c.reading.GetWholeFiles() }

// cuttable says which of these files may be cut.
func (c cutter) cuttable(files []*model.File) (map[*model.File]bool, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(file *model.File) bool {
		return c.keepsWhole() || !c.cutsCSV && strings.EqualFold(filepath.Ext(file.Path), ".csv")
	})
	var mu sync.Mutex
	cuttable := map[*model.File]bool{}
	return cuttable, c.heads.each(files, compression.HeadSize, func(i int, head []byte) error {
		mu.Lock()
		defer mu.Unlock()
		cuttable[files[i]] = format.Splittable(files[i].Path, head, c.reading)
		return nil
	})
}

// splits cuts large files and packs small ones, in input order. There is always at least one split.
func (c cutter) splits(limit int64) ([]*model.Split, error) {
	cuttable, err := c.cuttable(slices.DeleteFunc(slices.Clone(c.files), func(f *model.File) bool { return f.Size <= c.splitSize }))
	if err != nil {
		return nil, err
	}
	// The whole pieces are counted first, so that a refusal does not wait for millions of them to be built.
	lengths, whole := make([]int64, len(c.files)), int64(0)
	for i, file := range c.files {
		lengths[i] = max(file.Size, 1)
		if file.Size <= c.splitSize {
			continue
		}
		if cuttable[file] {
			lengths[i] = c.splitSize
		}
		whole += file.Size / lengths[i]
		if whole > limit {
			return nil, c.tooMany(limit)
		}
	}

	last, room := &model.Split{}, c.splitSize
	splits := append(make([]*model.Split, 0, whole+1), last)
	for i, file := range c.files {
		// As a record, even an empty file is something.
		for offset := int64(0); offset < file.Size || offset == 0 && c.reading.GetWholeFiles(); offset += lengths[i] {
			length := min(lengths[i], file.Size-offset)
			if len(last.Pieces) == maxPieces || length > room && len(last.Pieces) > 0 {
				last, room = &model.Split{}, c.splitSize
				splits = append(splits, last)
				if int64(len(splits)) > limit {
					return nil, c.tooMany(limit)
				}
			}
			last.Pieces = append(last.Pieces, &model.Piece{File: int32(i), Offset: offset, Length: length})
			room -= length
		}
	}
	return splits, nil
}

func (c cutter) tooMany(limit int64) error {
	return fmt.Errorf("at %s a split, the input needs more than the %s map tasks that this job may have: raise --split-size",
		humanize.IBytes(uint64(c.splitSize)), humanize.Comma(limit))
}
