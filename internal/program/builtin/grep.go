package builtin

import (
	"bytes"
	"regexp"
	"regexp/syntax"

	"github.com/sheaf-mr/sheaf/mr"
)

var grep = mr.Job{
	Name: "grep",
	Params: []mr.Param{{Name: "pattern", Required: true, Check: func(pattern string) error {
		_, err := regexp.Compile(pattern)
		return err
	}}},
	Steps: []mr.Step{{
		MapOnly: true,
		Blocks:  true,
		Setup: func(t *mr.Task) (err error) {
			t.State, err = newMatcher(t.Param("pattern"))
			return err
		},
		Map: func(t *mr.Task, rec mr.Record) error {
			t.State.(*matcher).eachLine(rec.Value, func(line []byte) { t.Emit(line, nil) })
			return nil
		},
	}},
}

// A matcher finds the lines that match a pattern. It first searches for literals, one of which every match must hold,
// and runs the DFA only on the lines that have one. A pattern that is just a choice of literals needs no DFA. "Why
// `grep` has its own matcher" in docs/reference/performance.md measures it against the libraries.
type matcher struct {
	literals finder // nil if the pattern needs none
	confirm  *dfa   // nil if a literal is a match
}

func newMatcher(pattern string) (*matcher, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if all := enumerate(parsed); shortest(all) > 0 {
		return &matcher{literals: newFinder(all)}, nil
	}
	compiled, err := newDFA(pattern, parsed)
	if err != nil {
		return nil, err
	}
	if some := requiredLiterals(parsed); shortest(some) > 0 {
		return &matcher{literals: newFinder(some), confirm: compiled}, nil
	}
	return &matcher{confirm: compiled}, nil
}

// eachLine takes a block in which every line ends with a newline.
func (m *matcher) eachLine(block []byte, matched func(line []byte)) {
	if m.literals != nil {
		m.literals.reset(block)
	}
	for start := 0; start < len(block); {
		inLine := start
		if m.literals != nil {
			inLine = m.literals.next(start)
			if inLine == len(block) {
				return
			}
			start += bytes.LastIndexByte(block[start:inLine], '\n') + 1
		}
		end := inLine + bytes.IndexByte(block[inLine:], '\n')
		if line := block[start:end]; m.confirm == nil || m.confirm.match(line) {
			matched(line)
		}
		start = end + 1
	}
}
