// Package split divides a job's input files among its map tasks, and chooses the input of a sample task. The planner
// and mrtest both use it. It asks the job's format where a file may be cut, and never opens a file itself.
package split

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// MinSize is the least that DefaultSize returns.
	MinSize              = 2 << 20
	usualSize, largeSize = 64 << 20, 128 << 20
	// wantedSplits keeps a few cores busy to the end, and a crash cheap.
	wantedSplits = 16
	// manySplits is the count past which LargeSize is used, since every reducer must fetch from every map.
	manySplits = 128
	// minSegment is the least that a map should have for each reducer, since each segment costs a seek.
	minSegment = 64 << 10
	// maxPieces bounds a task of tiny files, each of which costs an open and perhaps a process.
	maxPieces = 2048
)

// DefaultSize is the split size for so many bytes of input: the power of two nearest to an even share, within bounds.
func DefaultSize(total int64) int64 {
	if total > manySplits*usualSize {
		return LargeSize(total)
	}
	size := int64(MinSize)
	for size < usualSize && size+size/2 < total/wantedSplits {
		size *= 2
	}
	return size
}

// LargeSize is how much of a large input one map or one reducer takes. Past 256 GiB it grows with the square root of
// the input, so that maps × reducers grows no faster than the input.
func LargeSize(total int64) int64 {
	size := int64(largeSize)
	for total/size > size/minSegment {
		size *= 2
	}
	return size
}

// A Splitter divides files into pieces, and groups the pieces into splits.
type Splitter struct {
	Files  []*model.File
	Format format.Format
	Open   func(*model.File) format.Opener
	// Size is the most bytes in a split, unless it is one file that cannot be cut.
	Size int64
	// NoSplit keeps every file in one piece.
	NoSplit bool
	// SplitCSV lets files named *.csv be cut into lines, which is safe only if no quoted cell holds a newline.
	SplitCSV bool
	// Spread is for a format whose records are files. It packs fewer of them into a split than Size allows.
	Spread bool
	// Stable is for an incremental job. A file that is added, changed or removed then alters only the splits around it.
	Stable bool
}

// A packing says which pieces may share a split.
type packing struct {
	// pieces and bytes are the most in one split.
	pieces int
	bytes  int64
	// cutsAlone gives each piece of a file that is cut a split of its own.
	cutsAlone bool
	// startsSplit reports whether a file starts a new split, though the last has room.
	startsSplit func(*model.File) bool
}

func (s Splitter) packing(limit int64) packing {
	if s.Stable {
		return s.stablePacking(limit)
	}
	pieces, bytes := s.capacity(limit)
	return packing{pieces: pieces, bytes: bytes, startsSplit: func(*model.File) bool { return false }}
}

func (s Splitter) totalSize() (total int64) {
	for _, file := range s.Files {
		total += file.Size
	}
	return total
}

// Splits cuts large files and packs small ones, in input order. It makes at least one split, and at most limit.
func (s Splitter) Splits(limit int64) ([]*model.Split, error) {
	large := slices.DeleteFunc(slices.Clone(s.Files), func(file *model.File) bool { return file.Size <= s.Size })
	cuts, err := s.Cuts(large)
	if err != nil {
		return nil, err
	}
	// Count the full-sized pieces first, so that too many are refused before millions of them are built.
	lengths := make([]int64, len(s.Files))
	var full int64
	for i, file := range s.Files {
		lengths[i] = max(file.Size, 1)
		if file.Size <= s.Size {
			continue
		}
		if cuts[file].Splittable {
			lengths[i] = s.Size
		}
		if starts := cuts[file].Starts; starts != nil {
			full += min(file.Size/lengths[i], int64(len(starts)))
		} else {
			full += file.Size / lengths[i]
		}
		if full > limit && !s.Spread {
			return nil, s.tooMany(limit)
		}
	}

	rule := s.packing(limit)
	last, room := &model.Split{}, rule.bytes
	splits := append(make([]*model.Split, 0, full+1), last)
	for i, file := range s.Files {
		for offset, length := int64(0), int64(0); offset < file.Size || offset == 0 && s.Format.EmptyFileHasRecord(); offset += max(length, 1) {
			length = pieceEnd(file, cuts[file].Starts, offset, lengths[i]) - offset
			alone := rule.cutsAlone && length < file.Size
			if n := len(last.Pieces); n > 0 && (n == rule.pieces || length > room || alone || rule.startsSplit(file)) {
				last, room = &model.Split{}, rule.bytes
				splits = append(splits, last)
				if int64(len(splits)) > limit {
					return nil, s.tooMany(limit)
				}
			}
			last.Pieces = append(last.Pieces, &model.Piece{File: int32(i), Offset: offset, Length: length})
			room -= length
			if alone {
				room = -1
			}
		}
	}
	return splits, nil
}

// pieceEnd ends a piece of about this length. If records start only at certain offsets, it ends at the last of those that
// it reaches, but holds at least one.
func pieceEnd(file *model.File, starts []int64, offset, length int64) int64 {
	end := min(offset+length, file.Size)
	if starts == nil || end == file.Size {
		return end
	}
	first, _ := slices.BinarySearch(starts, offset)
	beyond, _ := slices.BinarySearch(starts, end+1)
	if next := max(beyond-1, first+1); next < len(starts) {
		return starts[next]
	}
	return file.Size
}

func (s Splitter) tooMany(limit int64) error {
	return fmt.Errorf("at %s a split, the input needs more than the %s map tasks that this job may have: raise --split-size",
		humanize.IBytes(uint64(s.Size)), humanize.Comma(limit))
}
