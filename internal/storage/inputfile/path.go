package inputfile

import (
	"path/filepath"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if s3.IsURL(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// within reports whether a clean path is dir or lies under it. Nothing lies under "".
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// closesCycle reports whether a link in dir leads back to a directory on the way to that link.
func closesCycle(dir, target string) bool {
	for ; !within(resolve(dir), target); dir = filepath.Dir(dir) {
		if dir == "/" {
			return false
		}
	}
	return true
}

// isHidden reports whether listings skip a name, as Hadoop's do.
func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }
