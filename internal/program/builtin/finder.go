package builtin

// A finder looks for a set of literals, none of them empty, in one block after another.
type finder interface {
	reset(block []byte)
	// next returns a position within the first line from start on that holds a literal, or the block's length.
	next(start int) int
}

func newFinder(literals []string) finder {
	// A pairFinder takes one fast pass for each literal, while Aho-Corasick takes one slow pass for all.
	if len(literals) > 6 {
		return newAhoCorasick(literals)
	}
	f := &pairFinder{}
	for _, literal := range literals {
		f.searches = append(f.searches, pairSearch{literal: literal})
	}
	return f
}

// A pairFinder skips, with vector instructions, to the places where two of a literal's bytes are right.
type pairFinder struct {
	searches []pairSearch
	block    []byte
}

type pairSearch struct {
	literal string
	// These index the two bytes. The partner is the byte that ruled out the last such place, and so it settles on one
	// that seldom comes together with the rarest.
	rarest, partner int
	// found is where in the block the literal was last found.
	found int
}

func (f *pairFinder) reset(block []byte) {
	var counts [256]int
	for _, b := range block[:min(len(block), 1024)] {
		counts[b]++
	}
	f.block = block
	for i := range f.searches {
		s := &f.searches[i]
		s.found = -1
		for at := range len(s.literal) {
			if counts[s.literal[at]] < counts[s.literal[s.rarest]] {
				s.rarest = at
			}
		}
	}
}

func (f *pairFinder) next(start int) int {
	first := len(f.block)
	for i := range f.searches {
		s := &f.searches[i]
		if s.found < start {
			s.found = s.find(f.block, start)
		}
		first = min(first, s.found)
	}
	return first
}

func (s *pairSearch) find(block []byte, at int) int {
	literal := s.literal
	for end := len(block) - len(literal) + 1; at < end; at++ {
		at += indexPair(block[at+s.rarest:end+s.rarest], block[at+s.partner:end+s.partner], literal[s.rarest], literal[s.partner])
		if at == end {
			break
		}
		if string(block[at:at+len(literal)]) == literal {
			return at
		}
		s.partner = 0
		for block[at+s.partner] == literal[s.partner] {
			s.partner++
		}
	}
	return len(block)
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
