// Package dircommit commits a result to a directory.
package dircommit

import "github.com/sheaf-mr/sheaf/internal/storage"

// New takes an absolute path.
func New(path string) storage.Output {
	output, _ := storage.OutputAt(path)
	return output
}
