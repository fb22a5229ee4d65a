// Package outputs picks the commit protocol for an output.
package outputs

import "github.com/sheaf-mr/sheaf/internal/storage"

var (
	At     = storage.OutputAt
	Attach = storage.Attach
)
