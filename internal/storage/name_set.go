package storage

import (
	"cmp"
	"iter"
	"path"
	"slices"

	"github.com/zeebo/xxh3"
)

// A NameSet holds the names of a result's files, and of the directories above them. It keeps only their 128-bit hashes.
// The zero value is an empty set.
type NameSet struct{ files, dirs []xxh3.Uint128 }

// Names returns the set of the files' names.
func (l FileList) Names() NameSet { return namesOf(l.All(), l.Len()) }

// Names returns the set of the files' names.
func (m Manifest) Names() NameSet { return namesOf(m.Files(), m.Len()) }

// namesOf takes files in the order of CompareNames, so a directory is new unless the name before has it too.
func namesOf(files iter.Seq[ListedFile], count int) NameSet {
	set := NameSet{files: make([]xxh3.Uint128, 0, count)}
	last := ""
	for file := range files {
		set.files = append(set.files, xxh3.HashString128(file.Name))
		for i := sharedPrefix(file.Name, last); i < len(file.Name); i++ {
			if file.Name[i] == '/' {
				set.dirs = append(set.dirs, xxh3.HashString128(file.Name[:i]))
			}
		}
		last = file.Name
	}
	slices.SortFunc(set.files, compareHashes)
	slices.SortFunc(set.dirs, compareHashes)
	return set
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
