package model

import (
	"slices"
	"strings"
)

// Every task's result is stored, so it lists only this many of the files that it left, in this many bytes each.
const maxLeftNames, maxLeftNameBytes = 5, 100

// With returns the files of both. It lists the names that sort first, so the list does not depend on timing.
// Either may be nil, and neither is changed.
func (l *LeftFiles) With(more *LeftFiles) *LeftFiles {
	if more == nil {
		return l
	}
	names := slices.Concat(l.GetNames(), more.Names)
	for i, name := range names {
		if len(name) > maxLeftNameBytes {
			const cut = "..."
			names[i] = strings.ToValidUTF8(name[:maxLeftNameBytes-len(cut)], "") + cut
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return &LeftFiles{
		Count:     l.GetCount() + more.Count,
		Names:     names[:min(len(names), maxLeftNames)],
		MoreNames: l.GetMoreNames() || more.MoreNames || len(names) > maxLeftNames,
	}
}
