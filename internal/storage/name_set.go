package storage

import (
	"cmp"
	"path"
	"slices"

	"github.com/zeebo/xxh3"
)

// A NameSet holds the names of a result's files, and of the directories above them. It keeps only their 128-bit hashes.
// The zero value is an empty set.
type NameSet struct{ files, dirs []xxh3.Uint128 }

// Names returns the set of the files' names.
func (l FileList) Names() NameSet {
	set := NameSet{files: make([]xxh3.Uint128, 0, l.count)}
	last := ""
	for file := range l.All() {
		set.add(file.Name, last)
		last = file.Name
	}
	return set.sorted()
}

// Names returns the set of the files' names.
func (m Manifest) Names() NameSet {
	set := NameSet{files: make([]xxh3.Uint128, 0, m.Len())}
	last := ""
	for file := range m.All() {
		set.add(file.Name, last)
		last = file.Name
	}
	return set.sorted()
}

// add leaves out the directories that the name shares with the one added last.
func (s *NameSet) add(name, last string) {
	s.files = append(s.files, xxh3.HashString128(name))
	for i := sharedPrefix(name, last); i < len(name); i++ {
		if name[i] == '/' {
			s.dirs = append(s.dirs, xxh3.HashString128(name[:i]))
		}
	}
}

func (s *NameSet) sorted() NameSet {
	slices.SortFunc(s.files, compareHashes)
	slices.SortFunc(s.dirs, compareHashes)
	return *s
}

func compareHashes(a, b xxh3.Uint128) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}

func hasName(hashes []xxh3.Uint128, name string) bool {
	_, found := slices.BinarySearchFunc(hashes, xxh3.HashString128(name), compareHashes)
	return found
}

// HasFile reports whether a file has this name.
func (s NameSet) HasFile(name string) bool { return hasName(s.files, name) }

// HasDir reports whether a file lies below this name, which has no slash at its end.
func (s NameSet) HasDir(name string) bool { return hasName(s.dirs, name) }

// BlockedBy reports whether a file of the set cannot be put in place while something else has this name.
func (s NameSet) BlockedBy(name string, isDir bool) bool {
	if !isDir && s.HasDir(name) {
		return true
	}
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if s.HasFile(name) {
			return true
		}
	}
	return false
}
