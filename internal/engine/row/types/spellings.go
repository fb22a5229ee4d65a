package types

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// byLooseName groups the columns whose names differ only in case and blanks.
func byLooseName(columns []*field) map[string][]*field {
	groups := map[string][]*field{}
	for _, f := range columns {
		loose := row.Loose(f.name)
		groups[loose] = append(groups[loose], f)
	}
	return groups
}

// noteNamesakes takes the columns of one row. Those with names alike are different columns, and not spellings of one.
func noteNamesakes(columns []*field) {
	for _, alike := range byLooseName(columns) {
		if len(alike) > 1 {
			for _, f := range alike {
				f.levels[hasNamesake] = 1
			}
		}
	}
}

// mergeSpellings makes one column of those that files spell differently, under the first name. It must wait for the last
// row, since any row may have two of them.
func (l *Learner) mergeSpellings() error {
	groups := byLooseName(l.root.children)
	var kept []*field
	for _, f := range l.root.children {
		alike := groups[row.Loose(f.name)]
		if f == alike[0] || slices.ContainsFunc(alike, func(f *field) bool { return f.levels[hasNamesake] > 0 }) {
			kept = append(kept, f)
			continue
		}
		if err := l.merge(alike[0], &summaryReader{rest: f.appendSummary(nil)}); err != nil {
			return err
		}
		delete(l.root.members, f.name)
	}
	l.root.children = kept
	return nil
}
