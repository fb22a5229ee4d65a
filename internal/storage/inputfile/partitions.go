package inputfile

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// partitionsOf returns the directories named NAME=VALUE that lie between an input and one of its files.
// Those of a glob begin with its first wildcard.
func partitionsOf(file, input string) (partitions []string) {
	if !strings.Contains(file, "=") {
		return nil
	}
	root, err := storage.Locate(input)
	if err != nil || !within(file, root) {
		base, _ := doublestar.SplitPattern(input)
		root, _ = storage.Locate(base) // Listing the glob has done the same.
	}
	dirs, _ := path.Split(strings.TrimPrefix(file, root))
	for dir := range strings.SplitSeq(dirs, "/") {
		if strings.IndexByte(dir, '=') > 0 {
			partitions = append(partitions, dir)
		}
	}
	return partitions
}
