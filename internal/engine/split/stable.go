package split

import (
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// An incremental job reuses a map only if its split is the same. Packing files until a split is full would let one new file
// move every boundary after it. So here a file's own path and size say whether a split starts with it, as content-defined
// chunking does for bytes. A new file then alters only the split that it falls in.

const (
	// About so many files get a task each, and so many more if a record is a whole file, which may cost an hour.
	ownTasks, ownTasksIfSpread = 1 << 10, 1 << 15
	// MostWithOwnTasks is the most files of records that are never grouped.
	MostWithOwnTasks = ownTasks + ownTasks/2 - 1
	// A group ends at this many times its average number of files, whatever the hashes say.
	longestGroup = 4
)

// Round returns the nearest power of two. It changes at 1.5 times one, and so not at the round sizes that inputs often have.
func Round(n int64) int64 {
	power := int64(1)
	for power <= math.MaxInt64/2 && n-power >= (power+1)/2 {
		power *= 2
	}
	return power
}

// stablePacking groups files by the hashes of their paths. Its numbers depend on the input only by way of Round.
func (s Splitter) stablePacking(limit int64) packing {
	tasks, bytes := int64(ownTasks), s.Size
	if s.Spread {
		// Boundaries by size then make at most 6/16 of the limit, which leaves room for those by number.
		tasks, bytes = ownTasksIfSpread, max(bytes, 16*(Round(s.totalSize())/limit+1))
	}
	average := min(max(Round(int64(len(s.Files)))/tasks, 1), maxPieces/longestGroup)
	return packing{
		pieces: int(longestGroup * average), bytes: bytes, cutsAlone: true,
		// A file's draw is fixed, so when the odds halve, half of the boundaries go and no new one comes.
		startsSplit: func(file *model.File) bool {
			draw := float64(xxh3.HashString(file.Path)>>11) / (1 << 53)
			return draw < max(1/float64(average), 2*float64(file.Size)/float64(bytes))
		},
	}
}

// SetIDs gives each split an id that follows from where its first piece starts. No two get the same.
func SetIDs(files []*model.File, splits []*model.Split) {
	taken := make(map[int64]bool, len(splits))
	for _, split := range splits {
		start := ""
		if len(split.Pieces) > 0 {
			piece := split.Pieces[0]
			file := files[piece.File]
			start = file.Path + "\x00" + strconv.Itoa(int(file.Mapper)) + "\x00" + strconv.FormatInt(piece.Offset, 10)
		}
		split.Id = int64(xxh3.HashString(start) % model.MaxTaskID)
		for taken[split.Id] { // The file is named twice.
			split.Id++
		}
		taken[split.Id] = true
	}
}
