package testkit

import (
	"slices"
	"strings"
	"testing"
)

// Key is a line up to its first tab.
func Key(line string) string {
	key, _, _ := strings.Cut(line, "\t")
	return key
}

// CompareKeys orders lines by Key.
func CompareKeys(a, b string) int { return strings.Compare(Key(a), Key(b)) }

// MergeParts merges an output's parts, each of which must be in order and have its keys to itself.
func MergeParts(t *testing.T, parts []string) string {
	t.Helper()
	var all []string
	home := map[string]int{}
	for i, part := range parts {
		lines := slices.Collect(strings.Lines(part))
		if !slices.IsSortedFunc(lines, CompareKeys) {
			t.Errorf("part %d is not ordered by key", i)
		}
		for _, line := range lines {
			if other, seen := home[Key(line)]; seen && other != i {
				t.Fatalf("the key %q is in parts %d and %d", Key(line), other, i)
			}
			home[Key(line)] = i
		}
		all = append(all, lines...)
	}
	slices.SortStableFunc(all, CompareKeys)
	return strings.Join(all, "")
}
