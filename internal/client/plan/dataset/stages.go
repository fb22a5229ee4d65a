package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A stage is a tree of nodes that one Python process runs, with no file between them. Its root may be a reduce().
type stage struct {
	nodes []*node
	// needs is what its functions need together, or nil.
	needs *model.Resources
}

// needsSpecialMachine reports whether a function gets a stage of its own, so that no other takes up such a machine.
// Memory and cores never shape the stages: they are often stated only after a failure, and finished tasks must stay.
func needsSpecialMachine(needs *model.Resources) bool {
	return needs.GetGpus() > 0 || len(needs.GetLabels()) > 0
}

// joinStage puts a node that runs in Python in the stage of the one that it reads or, failing that, in a new one.
func (n *node) joinStage() error {
	if !n.maps() && !n.is(opReduce) {
		return nil
	}
	needs, err := model.ParseResources(n.Needs)
	if err != nil {
		return fmt.Errorf("needs=%q: %w", n.Needs, err)
	}
	parent := n.parents[0]
	switch s := parent.stage; {
	case s == nil || n.is(opReduce):
		n.stage = &stage{}
	case n.is(opBranch) || !needsSpecialMachine(s.needs) && !needsSpecialMachine(needs):
		n.stage = s
	case parent.items != fileItems:
		n.stage = &stage{}
	default:
		n.stage = s
	}
	n.stage.nodes = append(n.stage.nodes, n)
	if needs != nil {
		// The functions take turns on the cores and the GPUs, but all hold their memory at once.
		memory := needs.Memory + n.stage.needs.GetMemory()
		n.stage.needs = needs.Max(n.stage.needs)
		n.stage.needs.Memory = memory
	}
	return nil
}

// results lists the nodes whose items leave the stage.
func (s *stage) results() []*node {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool {
		return n.written == 0 && !slices.ContainsFunc(n.readers, func(reader *node) bool { return reader.stage != s })
	})
}

func (s *stage) describe() *model.PythonStage {
	described := &model.PythonStage{}
	for _, n := range s.nodes {
		described.Nodes = append(described.Nodes, n.index)
	}
	for _, n := range s.results() {
		described.Results = append(described.Results, n.index)
	}
	return described
}

// resultCount is for model.Step.Results.
func (s *stage) resultCount() int32 {
	if count := len(s.results()); count > 1 {
		return int32(count)
	}
	return 0
}

var notInName = regexp.MustCompile(`[^\pL\pN_]+`)

// name joins those of its functions. It has no character that a shell, or the name of a task, gives a meaning.
func (s *stage) name() string {
	const longest = 40
	var names []string
	for _, n := range s.nodes {
		name := strings.Trim(notInName.ReplaceAllString(n.Function, "-"), "-")
		if name == "lambda" || name == "" && !n.is(opBranch) {
			name = n.method()
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, fmt.Sprintf("%.*s", longest, name))
		}
	}
	if all := strings.Join(names, "+"); len(all) <= longest || len(names) < 3 {
		return all
	}
	return names[0] + "+...+" + names[len(names)-1]
}
