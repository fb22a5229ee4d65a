package model

import (
	"slices"
	"strings"
)

// A task or a job lists this many of its bad files, in this many bytes. It counts them all.
const maxBadFiles, maxBadFileBytes = 100, 24 << 10

// With returns the files of both. It lists those whose paths sort first, so the list does not depend on timing.
// Either may be nil, and neither is changed.
func (s *Skipped) With(more *Skipped) *Skipped {
	if more == nil {
		return s
	}
	files := slices.Concat(s.GetFiles(), more.Files)
	slices.SortStableFunc(files, func(a, b *BadFile) int { return strings.Compare(a.Path, b.Path) })
	files = slices.CompactFunc(files, func(a, b *BadFile) bool { return a.Path == b.Path })
	sum, size := &Skipped{Count: s.GetCount() + more.Count}, 0
	for _, file := range files[:min(len(files), maxBadFiles)] {
		size += len(file.Path) + len(file.Reason)
		if size > maxBadFileBytes {
			break
		}
		sum.Files = append(sum.Files, file)
	}
	return sum
}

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
