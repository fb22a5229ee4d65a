package inputfile

import (
	"context"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// ListNamed is List, and also sets each file's Name: its path below the directory that the input names, or below the
// last directory before a glob's first wildcard. A file or a stream that is named by itself has its base name.
func ListNamed(ctx context.Context, inputs []string, output string) ([]*model.File, error) {
	return list(ctx, inputs, output, func(file *model.File, input string) {
		below := pathBelow(file.Path, input)
		if below == "" || file.Size == StreamSize {
			below = path.Base(file.Path)
		}
		file.Name = path.Clean("/" + below)[1:] // An object's key may have any text between its slashes.
	})
}

// pathBelow returns what follows an input in the path of one of its files. In a glob, that begins with the first wildcard.
func pathBelow(file, input string) string {
	root, err := storage.Locate(input)
	if err != nil || !within(file, root) {
		base, _ := doublestar.SplitPattern(input)
		root, _ = storage.Locate(base) // Listing the glob has done the same.
	}
	return strings.TrimPrefix(file, root)
}
