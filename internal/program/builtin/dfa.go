package builtin

import (
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A dfa tells whether a line matches, at one look-up a character, where package regexp steps every thread of its
// program. It builds its states as lines reach them. A line that needs more than it may keep goes to regexp after all.
type dfa struct {
	program  *syntax.Prog
	fallback *regexp.Regexp

	states []dfaState
	rows   map[string]int32 // by a state's contents
	// table has a row for each state. An entry is where the next row starts, or matched, or 0 if that is not yet known.
	table []int32
	// wide is the table for characters past ASCII, by row and character.
	wide map[[2]int32]int32
}

// A dfaState is the instructions that wait for the next character, and a stand-in for the one before.
type dfaState struct {
	threads []uint32
	before  rune
}

const (
	// A row has an entry for each ASCII character, and then one for the end of the line.
	endColumn = utf8.RuneSelf
	rowSize   = endColumn + 1
	noRune    = -1

	maxStates, maxWide = 4096, 1 << 17
)

func newDFA(pattern string, parsed *syntax.Regexp) (*dfa, error) {
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	d := &dfa{program: program, rows: map[string]int32{}, wide: map[[2]int32]int32{}}
	d.rowOf(dfaState{before: noRune}) // Nothing leads back to the start, so its 0 can mean "unknown".
	d.fallback, err = regexp.Compile(pattern)
	return d, err
}

func (d *dfa) match(line []byte) bool {
	var row int32
	for at := 0; at < len(line); {
		for table := d.table; at < len(line) && line[at] < utf8.RuneSelf; at++ {
			next := table[row+int32(line[at])]
			if next <= 0 {
				break
			}
			row = next
		}
		if at == len(line) {
			break
		}
		r, size := utf8.DecodeRune(line[at:])
		at += size
		row = d.follow(row, r)
		if row <= 0 {
			return row == matched || d.fallback.Match(line)
		}
	}
	if d.table[row+endColumn] == 0 {
		d.table[row+endColumn] = rowSize // Any positive entry records that the line does not match.
		if _, found := d.step(d.states[row/rowSize], noRune); found {
			d.table[row+endColumn] = matched
		}
	}
	return d.table[row+endColumn] == matched
}

// follow returns the entry for a row and a character, which is 0 only if there is no room to learn it.
func (d *dfa) follow(row int32, r rune) (next int32) {
	if r < utf8.RuneSelf {
		next = d.table[row+r]
	} else {
		next = d.wide[[2]int32{row, r}]
	}
	if next != 0 || len(d.states) == maxStates || len(d.wide) == maxWide {
		return next
	}
	next = matched
	if state, found := d.step(d.states[row/rowSize], r); !found {
		next = d.rowOf(state)
	}
	if r < utf8.RuneSelf {
		d.table[row+r] = next
	} else {
		d.wide[[2]int32{row, r}] = next
	}
	return next
}

// step runs a state's threads, and one more from the start, over r. It reports whether one matched before r.
func (d *dfa) step(from dfaState, r rune) (to dfaState, found bool) {
	context := syntax.EmptyOpContext(from.before, r)
	seen := make([]bool, len(d.program.Inst))
	for open := append([]uint32{uint32(d.program.Start)}, from.threads...); len(open) > 0; open = open[1:] {
		if seen[open[0]] {
			continue
		}
		seen[open[0]] = true
		switch inst := &d.program.Inst[open[0]]; inst.Op {
		case syntax.InstMatch:
			return to, true
		case syntax.InstAlt, syntax.InstAltMatch:
			open = append(open, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			open = append(open, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				open = append(open, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				to.threads = append(to.threads, inst.Out)
			}
		}
	}
	slices.Sort(to.threads)
	to.threads = slices.Compact(to.threads)
	// Within a line, all that matters of a character that has passed is whether it was part of a word.
	to.before = ' '
	if syntax.IsWordChar(r) {
		to.before = 'a'
	}
	return to, false
}

func (d *dfa) rowOf(state dfaState) int32 {
	contents := []byte{byte(state.before)}
	for _, thread := range state.threads {
		contents = binary.AppendUvarint(contents, uint64(thread))
	}
	row, known := d.rows[string(contents)]
	if !known {
		row = int32(len(d.table))
		d.rows[string(contents)] = row
		d.states = append(d.states, state)
		d.table = append(d.table, make([]int32, rowSize)...)
	}
	return row
}
