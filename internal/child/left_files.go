package child

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// LeftFiles lists the files that the user's code has written in a private directory, or returns nil if there are none.
// shipped returns the file that was linked there under a name, or nil.
func LeftFiles(dir string, shipped func(name string) fs.FileInfo) *model.LeftFiles {
	var left *model.LeftFiles
	// The list is only for a warning, so what cannot be read is passed over.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && entry.Name() == "__pycache__" {
			return filepath.SkipDir // Python writes it for any module that a script imports.
		}
		if entry == nil || !entry.Type().IsRegular() {
			return nil
		}
		name := strings.TrimPrefix(path, filepath.Clean(dir)+"/")
		if original := shipped(name); original == nil || !isSameFile(original, entry) {
			left = left.With(&model.LeftFiles{Count: 1, Names: []string{name}})
		}
		return nil
	})
	return left
}

func isSameFile(original fs.FileInfo, entry fs.DirEntry) bool {
	now, err := entry.Info()
	return err == nil && os.SameFile(original, now)
}
