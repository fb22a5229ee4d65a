package split

import "math"

// When a record is a whole file, its size says little of its cost: a small one may take a millisecond or an hour. So such
// files are spread by their number too. With n of them, a task has about √n/8, which makes about 8√n tasks:
//
//	files      in a task   tasks
//	24         1           24
//	5,000      8           625
//	1,000,000  125         8,000
//
// So a few files keep every slot busy, and among many, both a task's share of the work and the cost of storing tasks
// keep shrinking.
const tasksPerRootOfFiles = 8

// capacity returns the most files and bytes for a task, given the most tasks that the job may have.
func (s Splitter) capacity(limit int64) (pieces int, bytes int64) {
	if !s.Spread || len(s.Files) == 0 {
		return maxPieces, s.Size
	}
	var total int64
	for _, file := range s.Files {
		total += file.Size
	}
	pieces = min(max(int(math.Sqrt(float64(len(s.Files))))/tasksPerRootOfFiles, 1), maxPieces)
	// Twice an even share leaves ordinary tasks full, and gives a file that is far larger than the rest a task to itself.
	bytes = 2 * (total/int64(len(s.Files)) + 1) * int64(pieces)
	// Any two tasks in a row that are ended by size hold more than this many bytes, so they use at most half of the limit.
	withinLimit := 4 * (total/limit + 1)
	return pieces, max(min(bytes, s.Size), withinLimit)
}
