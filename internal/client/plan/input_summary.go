package plan

import (
	"fmt"
	"path"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func (in *input) summary(firstSplit int) *model.InputSummary {
	return &model.InputSummary{
		Name: nameOfPaths(in.given), Files: int64(len(in.splitter.Files)), Bytes: in.Bytes, FirstSplit: int32(firstSplit),
	}
}

// nameOfPaths names the first path by its last element. A pattern keeps its directory too, since "*.gz" says little.
func nameOfPaths(paths []string) string {
	if len(paths) == 0 {
		return "input"
	}
	name := path.Base(paths[0])
	switch {
	case paths[0] == "-":
		name = "stdin"
	case strings.ContainsAny(name, "*?[{"):
		name = path.Join(path.Base(path.Dir(paths[0])), name)
	}
	name = model.Shorten(name, model.MaxJobName)
	if len(paths) > 1 {
		name += fmt.Sprintf(" and %d more", len(paths)-1)
	}
	return name
}
