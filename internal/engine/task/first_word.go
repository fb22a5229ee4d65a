package task

import "bytes"

// endsWord holds the bytes at which a reducer may cut a line that has no tab: white space, and the separators of CSV.
// Control characters count too. Otherwise keys with other first words could sort between "a" and "a 1", and a total
// order could not keep those two together.
var endsWord = func() (set [256]bool) {
	for b := range set {
		set[b] = b <= ' ' || b == ',' || b == ';' || b == '|'
	}
	return set
}()

// firstWord returns where a key's first word starts and ends. It decides partitions, so it is part of model.SpecFormat.
func firstWord(key []byte) (start, end int) {
	for start < len(key) && key[start] <= ' ' {
		start++
	}
	end = start
	for end < len(key) && !endsWord[key[end]] {
		end++
	}
	return start, end
}

// indentsDiffer reports whether some word starts two keys that are indented differently.
func indentsDiffer(keys [][]byte) bool {
	indents := map[string][]byte{}
	for _, key := range keys {
		start, end := firstWord(key)
		if start == end {
			continue
		}
		word := string(key[start:end])
		if indent, seen := indents[word]; seen && !bytes.Equal(indent, key[:start]) {
			return true
		}
		indents[word] = key[:start]
	}
	return false
}
