package streaming

import (
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/command"
)

// Commands returns a stage's commands as a shell would have to be given them. Some may be empty.
func Commands(p Properties, kind model.Stage_Kind) []string {
	names := []string{Mapper, Combiner}
	if kind == model.Stage_KIND_REDUCE {
		names = []string{Reducer}
	}
	var texts []string
	for _, name := range names {
		texts = append(texts, command.Quote(Words(p.Command(name))...))
	}
	return texts
}
