package task

import (
	"bytes"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// mayReadHeader reports whether the task starts at the first line of a file, and would fail if that is bad.
func (a *Attempt) mayReadHeader() bool {
	if a.Stage().Kind == model.Stage_KIND_REDUCE || len(a.task.Pieces) == 0 || a.aside != nil || a.source().Rows != nil {
		return false
	}
	first := a.task.Pieces[0]
	return first.Offset == 0 && a.task.Files[first.File].HeaderLines == 0
}

// looksLikeHeader reports whether a line has words, and none of them is a number.
func looksLikeHeader(line []byte) bool {
	words := bytes.FieldsFunc(line, func(r rune) bool { return r == '\t' || r == ' ' || r == ',' })
	return len(words) > 0 && !slices.ContainsFunc(words, func(word []byte) bool {
		_, err := fields.ParseNumber(word)
		return err == nil
	})
}
