package split

import "math"

// When a record is a whole file, its size says little of its cost: a small one may take a millisecond or an hour. So such
// files are spread by their number too. Each has a task of its own until that would make twice fewestTasks. Among many,
// a task has about √n/4, so that both its share of the work and the cost of storing tasks keep shrinking.
//
//	files      in a task   tasks
//	24         1           24
//	1,000      3           334
//	5,000      17          295
//	1,000,000  250         4,000
const fewestTasks, tasksPerRootOfFiles = 256, 4

// capacity returns the most files and bytes for a task, given the most tasks that the job may have.
func (s Splitter) capacity(limit int64) (pieces int, bytes int64) {
	if !s.Spread || len(s.Files) == 0 {
		return maxPieces, s.Size
	}
	total := s.totalSize()
	root := int(math.Sqrt(float64(len(s.Files))))
	pieces = max(min(len(s.Files)/fewestTasks, root/tasksPerRootOfFiles, maxPieces), 1)
	// Twice an even share leaves ordinary tasks full, and gives a file that is far larger than the rest a task to itself.
	bytes = 2 * (total/int64(len(s.Files)) + 1) * int64(pieces)
	// Any two tasks in a row that are ended by size hold more than this many bytes, so they use at most half of the limit.
	withinLimit := 4 * (total/limit + 1)
	return pieces, max(min(bytes, s.Size), withinLimit)
}
