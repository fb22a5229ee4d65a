package scan

import (
	"os"
	"path/filepath"
	"strings"
)

// listAfter is how many names are looked up in a directory before it is listed. A script may hold a million strings,
// and a directory a million files, so neither way is always the quicker.
const listAfter = 256

// listings saves asking the system about each string of a long script. Its keys are directories.
type listings map[string]*listing

type listing struct {
	lookups int
	// names is nil until the directory has been listed. They are in lower case, since some file systems ignore case.
	names map[string]bool
}

// mayExist is false only if there is nothing at a clean, absolute path.
func (all listings) mayExist(path string) bool {
	dir, name := filepath.Split(path)
	if all[dir] == nil {
		all[dir] = &listing{}
	}
	l := all[dir]
	l.lookups++
	if l.lookups == listAfter {
		l.names = namesIn(dir)
	}
	return l.names == nil || name == "" || l.names[strings.ToLower(name)]
}

// namesIn returns nil for a directory that is there but cannot be listed.
func namesIn(dir string) map[string]bool {
	entries, err := os.ReadDir(dir)
	if err != nil && !os.IsNotExist(err) {
		return nil
	}
	names := map[string]bool{}
	for _, entry := range entries {
		names[strings.ToLower(entry.Name())] = true
	}
	return names
}
