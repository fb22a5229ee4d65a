package shuffle

import (
	"bytes"
	"math/rand/v2"
)

// A lineSample holds about one in 2^halvings of the lines that it was offered, the same on every run. It skips the
// others unread, so it is cheap enough for every step to keep one, in case the next step wants a total order.
type lineSample struct {
	size     int
	lines    []byte
	count    int
	halvings int
	// skip is how many bytes to pass over before the next line is taken, and mean the average length of a line.
	skip, mean int64
	random     rand.PCG
}

func (s *lineSample) offer(block []byte) {
	for s.skip < int64(len(block)) {
		if s.skip > 0 {
			// On to the start of a line.
			block = block[s.skip+int64(bytes.IndexByte(block[s.skip-1:], '\n')):]
			if len(block) == 0 {
				s.skip = 0
				return
			}
		}
		end := bytes.IndexByte(block, '\n') + 1
		s.lines = append(s.lines, block[:end]...)
		s.count++
		block = block[end:]
		for len(s.lines) > 2*s.size && s.count > 1 {
			s.mean = int64(len(s.lines) / s.count)
			s.lines, s.count = halve(s.lines, 1, &s.random)
			s.halvings++
		}
		s.skip = int64(s.random.Uint64() % uint64(2*(1<<s.halvings-1)*s.mean+1))
	}
	s.skip -= int64(len(block))
}

// halve keeps about one in 2^times of the lines, in place.
func halve(lines []byte, times int, random *rand.PCG) (kept []byte, count int) {
	kept = lines[:0]
	for line := range bytes.Lines(lines) {
		if random.Uint64()&(1<<times-1) == 0 {
			kept = append(kept, line...)
			count++
		}
	}
	return kept, count
}
