package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

var urlPattern = regexp.MustCompile(`^[a-z][a-z0-9]*://`)

// Locate turns a path or an s3:// URL as a user wrote it into one that means the same from any directory. It need not exist.
func Locate(path string) (string, error) {
	switch {
	case path == "":
		return "", errors.New("a path cannot be empty")
	case s3.IsURL(path):
		return strings.TrimRight(path, "/"), s3.Check(path)
	case urlPattern.MatchString(path):
		return "", fmt.Errorf("%s: Sheaf works only on files, directories and s3:// URLs", path)
	case !filepath.IsAbs(path):
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + "/" + path
	}
	// After a link, ".." leads to the parent of its target, which filepath.Clean does not know.
	if i := strings.LastIndex(path+"/", "/../"); i >= 0 {
		end := i + len("/..")
		if resolved, err := filepath.EvalSymlinks(path[:end]); err == nil {
			path = resolved + path[end:]
		}
	}
	return filepath.Clean(path), nil
}
