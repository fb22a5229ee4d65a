package builtin

import "bytes"

// A finder looks for a set of literals, none of them empty, in one block after another.
type finder interface {
	reset(block []byte)
	// next returns a position within the first line from start on that holds a literal, or the block's length.
	next(start int) int
}

func newFinder(literals []string) finder {
	// A rareByteFinder takes one fast pass for each literal, while Aho-Corasick takes one slow pass for all.
	if len(literals) > 6 {
		return newAhoCorasick(literals)
	}
	return &rareByteFinder{literals: literals, rarest: make([]int, len(literals)), found: make([]int, len(literals))}
}

// A rareByteFinder skips from one occurrence of a literal's rarest byte to the next with bytes.IndexByte, which uses
// vector instructions.
type rareByteFinder struct {
	literals []string
	rarest   []int // an index into each literal
	found    []int // where each literal was last found
	block    []byte
}

func (s *rareByteFinder) reset(block []byte) {
	var counts [256]int
	for _, b := range block[:min(len(block), 2048)] {
		counts[b]++
	}
	s.block = block
	for i, literal := range s.literals {
		s.found[i] = -1
		s.rarest[i] = 0
		for at := range len(literal) {
			if counts[literal[at]] < counts[literal[s.rarest[i]]] {
				s.rarest[i] = at
			}
		}
	}
}

func (s *rareByteFinder) next(start int) int {
	first := len(s.block)
	for i := range s.literals {
		if s.found[i] < start {
			s.found[i] = s.find(s.literals[i], s.rarest[i], start)
		}
		first = min(first, s.found[i])
	}
	return first
}

func (s *rareByteFinder) find(literal string, rarest, at int) int {
	for last := len(s.block) - len(literal); at <= last; at++ {
		skip := bytes.IndexByte(s.block[at+rarest:last+rarest+1], literal[rarest])
		if skip < 0 {
			break
		}
		at += skip
		if s.block[at] == literal[0] && string(s.block[at:at+len(literal)]) == literal {
			return at
		}
	}
	return len(s.block)
}

// ahoCorasick is the Aho-Corasick automaton, which takes one look-up a byte however many literals there are.
type ahoCorasick struct {
	// column numbers the bytes that occur in literals from 1, which keeps the table small.
	column [256]uint8
	// table has a row for each prefix of a literal. An entry is where the next row starts, or matched.
	table []int32
	block []byte
}

const matched = -1

func newAhoCorasick(literals []string) *ahoCorasick {
	a := &ahoCorasick{}
	width := 1
	for _, literal := range literals {
		for _, b := range []byte(literal) {
			if a.column[b] == 0 {
				a.column[b] = uint8(width)
				width++
			}
		}
	}
	a.table = make([]int32, width)
	for _, literal := range literals {
		for i, row := 0, int32(0); row != matched; i++ {
			entry := row + int32(a.column[literal[i]])
			if i == len(literal)-1 {
				a.table[entry] = matched
			} else if a.table[entry] == 0 {
				a.table[entry] = int32(len(a.table))
				a.table = append(a.table, make([]int32, width)...)
			}
			row = a.table[entry]
		}
	}
	// Breadth first, each row fills its gaps from the row of its longest proper suffix.
	type rows struct{ own, suffix int32 }
	for queue := []rows{{0, 0}}; len(queue) > 0; queue = queue[1:] {
		for c := range int32(width) {
			entry := &a.table[queue[0].own+c]
			var fallback int32
			if queue[0].own != 0 {
				fallback = a.table[queue[0].suffix+c]
			}
			if *entry == 0 || fallback == matched {
				*entry = fallback
			} else if *entry != matched {
				queue = append(queue, rows{*entry, fallback})
			}
		}
	}
	return a
}

func (a *ahoCorasick) reset(block []byte) { a.block = block }

func (a *ahoCorasick) next(start int) int {
	table, row := a.table, int32(0)
	for i, b := range a.block[start:] {
		row = table[row+int32(a.column[b])]
		if row == matched {
			return start + i
		}
	}
	return len(a.block)
}
