package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A stage is a tree of nodes that one Python process runs, with no file between them. Its root may be a reduce().
type stage struct {
	nodes []*node
	needs string
}

// joinStage puts a node that runs in Python in the stage of the one that it reads or, failing that, in a new one.
func (n *node) joinStage() error {
	if !n.maps() && !n.is(opReduce) {
		return nil
	}
	if err := checkNeeds(n.Needs); err != nil {
		return err
	}
	parent := n.parents[0]
	switch s := parent.stage; {
	case s == nil || n.is(opReduce):
		n.stage = &stage{}
	case n.is(opBranch) || s.needs == "" && n.Needs == "":
		n.stage = s
	case parent.items != fileItems:
		n.stage = &stage{}
	case s.needs != "" && n.Needs != "" && s.needs != n.Needs:
		return fmt.Errorf("a file cannot pass from one stage to another, so the functions that get it must have the same needs=, not %q and %q", s.needs, n.Needs)
	default:
		n.stage = s
	}
	n.stage.nodes = append(n.stage.nodes, n)
	n.stage.needs = cmp.Or(n.stage.needs, n.Needs)
	return nil
}

var (
	needLabel = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)
	needCount = regexp.MustCompile(`^[1-9][0-9]{0,5}$`)
)

// checkNeeds takes a list such as memory=8GiB,gpu=1,ssd.
func checkNeeds(list string) error {
	if list == "" {
		return nil
	}
	seen := map[string]bool{}
	for entry := range strings.SplitSeq(list, ",") {
		name, amount, hasAmount := strings.Cut(strings.TrimSpace(entry), "=")
		valid := needLabel.MatchString(name) && (!hasAmount || needCount.MatchString(amount))
		if name == "memory" {
			size, err := humanize.ParseBytes(amount)
			valid = err == nil && size > 0
		}
		if !valid || seen[name] {
			return fmt.Errorf(`needs=%q: list each once, with a size for memory and a count or nothing for any other, as in "memory=8GiB,gpu=1,ssd"`, list)
		}
		seen[name] = true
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
	described := &model.PythonStage{Needs: s.needs}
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
