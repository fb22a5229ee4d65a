package hadoop

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

var uriSyntax = regexp.MustCompile(`^(?s)([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*))?(.*)$`)

// localPath takes a path or a file: URI, with any wildcards.
func localPath(name string) (string, error) {
	match := uriSyntax.FindStringSubmatch(name)
	if match == nil {
		return name, nil
	}
	switch scheme, host, path := match[1], match[2], match[3]; {
	case slices.Contains(s3Schemes, scheme): // The name is not quoted, since old ones hold a secret key.
		return "", fmt.Errorf("%s://BUCKET/KEY works only for a job's -input, -output, -files and -archives; here, use an S3 client", scheme)
	case scheme != "file":
		return "", fmt.Errorf("%s: the scheme %s: is not supported; Sheaf takes local paths and file: URIs, and S3 for a job", name, scheme)
	case host != "" && host != "localhost" || !filepath.IsAbs(path):
		return "", fmt.Errorf("%s: a file: URI needs an absolute path and no host, as in file:///data", name)
	default:
		return path, nil
	}
}

// locate returns the absolute path of a name that is taken literally.
func locate(name string) (string, error) {
	path, err := localPath(name)
	if err != nil {
		return "", err
	}
	return storage.Locate(path)
}

var stars = regexp.MustCompile(`\*\*+`)

// glob returns the absolute paths that a name matches, in order.
func glob(name string) ([]string, error) {
	pattern, err := localPath(name)
	if err == nil && pattern == "" {
		_, err = storage.Locate(pattern) // for its error about an empty path
	}
	if err != nil {
		return nil, err
	}
	// To Hadoop, two stars are no more than one.
	matches, err := doublestar.FilepathGlob(stars.ReplaceAllString(pattern, "*"), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i, match := range matches {
		if matches[i], err = storage.Locate(match); err != nil {
			return nil, err
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches), nil
}

// splitList cuts at the commas outside braces.
func splitList(list string) (names []string) {
	start, depth := 0, 0
	for i := range len(list) {
		switch {
		case list[i] == '{':
			depth++
		case list[i] == '}' && depth > 0:
			depth--
		case list[i] == ',' && depth == 0:
			names = append(names, list[start:i])
			start = i + 1
		}
	}
	return append(names, list[start:])
}

func hidden(path string) bool { return strings.IndexAny(filepath.Base(path), "_.") == 0 }
