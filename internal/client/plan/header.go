package plan

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A Header is the number of lines to drop from each file that matches Glob, or from every other file if that is "".
type Header struct {
	Glob  string
	Lines int64
}

// setHeaderLines sets each file's HeaderLines. The last glob that matches counts. A number with no glob is only for the
// files of the first input, since a joined table is seldom laid out alike.
func setHeaderLines(files, first []*model.File, headers []Header) error {
	for _, h := range headers {
		if h.Glob == "" {
			for _, file := range first {
				file.HeaderLines = h.Lines
			}
		}
	}
	for _, h := range headers {
		if h.Glob != "" {
			if err := h.apply(files); err != nil {
				return fmt.Errorf("--header-lines %s=%d: %w", h.Glob, h.Lines, err)
			}
		}
	}
	return nil
}

// apply matches a glob with no slash against each file's name, and any other against its path, as -i would.
func (h Header) apply(files []*model.File) (err error) {
	base, pattern := "", h.Glob
	if !strings.Contains(pattern, "/") || strings.HasPrefix(pattern, "**/") {
		pattern = "**/" + pattern
	} else {
		base, pattern = doublestar.SplitPattern(pattern)
		if base, err = storage.Locate(base); err != nil {
			return err
		}
		base = strings.TrimSuffix(base, "/") + "/"
	}
	matched := false
	for _, file := range files {
		rest, under := strings.CutPrefix(file.Path, base)
		// As with -i, a name that exists stands for itself, whatever characters it holds.
		if under && (doublestar.MatchUnvalidated(pattern, rest) || rest == pattern) || path.Base(file.Path) == h.Glob {
			file.HeaderLines = h.Lines
			matched = true
		}
	}
	if !matched {
		return fmt.Errorf("%s matches none of the input's files", h.Glob)
	}
	return nil
}
