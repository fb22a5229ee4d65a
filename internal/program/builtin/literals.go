package builtin

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These bound a set of literals, and with it the automaton that finds them.
const (
	maxLiterals     = 4096
	maxLiteralBytes = 64 << 10
)

// enumerate lists every string that re matches. It returns nil if they are too many, or a match depends on its context.
func enumerate(re *syntax.Regexp) []string {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return []string{""}
	case syntax.OpCapture:
		return enumerate(re.Sub[0])
	case syntax.OpQuest:
		return union(append(literalsOfEach(re.Sub, enumerate), []string{""}))
	case syntax.OpAlternate:
		return union(literalsOfEach(re.Sub, enumerate))
	case syntax.OpCharClass:
		var runes []rune
		for span := range slices.Chunk(re.Rune, 2) {
			if len(runes)+int(span[1]-span[0]) > 64 {
				return nil
			}
			for r := span[0]; r <= span[1]; r++ {
				runes = append(runes, r)
			}
		}
		return runeLiterals(runes)
	case syntax.OpLiteral, syntax.OpConcat:
		all := []string{""}
		for _, choices := range sequence(re) {
			all = product(all, choices)
		}
		return all
	}
	return nil
}

// sequence enumerates each of the consecutive parts of re.
func sequence(re *syntax.Regexp) (parts [][]string) {
	switch re.Op {
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			parts = append(parts, sequence(sub)...)
		}
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			cases := []rune{r}
			for c := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && c != r; c = unicode.SimpleFold(c) {
				cases = append(cases, c)
			}
			parts = append(parts, runeLiterals(cases))
		}
	default:
		parts = append(parts, enumerate(re))
	}
	return parts
}

func runeLiterals(runes []rune) (all []string) {
	for _, r := range runes {
		// The replacement character also matches any invalid byte, and no line holds a newline.
		if r == utf8.RuneError || !utf8.ValidRune(r) || r == '\n' {
			return nil
		}
		all = append(all, string(r))
	}
	return all
}

// requiredLiterals lists strings of which every match of re holds at least one, or returns nil.
func requiredLiterals(re *syntax.Regexp) (best []string) {
	// Four bytes are rare enough; from there on, fewer literals are found faster.
	const enough = 4
	consider := func(set []string) {
		gain := min(shortest(set), enough) - min(shortest(best), enough)
		if gain > 0 || gain == 0 && len(set) <= len(best) {
			best = set
		}
	}
	switch re.Op {
	case syntax.OpAlternate:
		return union(literalsOfEach(re.Sub, requiredLiterals))
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op == syntax.OpRepeat && re.Min == 0 {
			return nil
		}
		return requiredLiterals(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			consider(requiredLiterals(sub))
		}
	}
	var run []string
	for _, choices := range sequence(re) {
		run = product(run, choices)
		if run == nil {
			run = choices
		}
		consider(run)
	}
	return best
}

func literalsOfEach(subs []*syntax.Regexp, how func(*syntax.Regexp) []string) (sets [][]string) {
	for _, sub := range subs {
		sets = append(sets, how(sub))
	}
	return sets
}

func union(sets [][]string) []string {
	all := slices.Concat(sets...)
	unknown := slices.ContainsFunc(sets, func(set []string) bool { return set == nil })
	if unknown || len(all) > maxLiterals || size(all) > maxLiteralBytes {
		return nil
	}
	return all
}

func product(heads, tails []string) (all []string) {
	if len(heads)*len(tails) > maxLiterals || size(heads)*len(tails)+size(tails)*len(heads) > maxLiteralBytes {
		return nil
	}
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}

func size(set []string) int { return len(strings.Join(set, "")) }

// shortest is 0 for a set that rules out no line.
func shortest(set []string) int {
	if len(set) == 0 {
		return 0
	}
	return len(slices.MinFunc(set, func(a, b string) int { return len(a) - len(b) }))
}
