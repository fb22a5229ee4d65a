// Package python holds the source of the sheaf package for Python, so that the binary runs a job with nothing installed.
// Package env unpacks it.
package python

import "embed"

// Source has the package's modules, in the directory sheaf.
//
//go:embed sheaf/*.py
var Source embed.FS
