package inputfile

import (
	"path"
	"strings"
)

// partitionsOf returns the directories named NAME=VALUE that lie between an input and one of its files.
// Those of a glob begin with its first wildcard.
func partitionsOf(file, input string) (partitions []string) {
	if !strings.Contains(file, "=") {
		return nil
	}
	dirs, _ := path.Split(pathBelow(file, input))
	for dir := range strings.SplitSeq(dirs, "/") {
		if strings.IndexByte(dir, '=') > 0 {
			partitions = append(partitions, dir)
		}
	}
	return partitions
}
