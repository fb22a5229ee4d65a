package chain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
)

// OutputFlags say under which name, and how, a step's result is published.
type OutputFlags struct {
	// Name is "" for the last step's result, which is then the main one, and for any other that is not published.
	Name string
	// Format and Compression are "" to take the job's, and Compression may be "none". PartitionBy is a list as the user wrote it.
	Format, Compression, PartitionBy string
}

// link finds the steps that each one reads, and refuses one whose result would go nowhere.
func link(steps []*Step) error {
	read := map[*Step]bool{}
	for i, s := range steps {
		s.published = s.Output.Name != "" || i == len(steps)-1
		if err := s.link(steps[:i]); err != nil {
			return s.errorAt(err)
		}
		read[s.from], read[s.joinedStep] = true, true
	}
	for _, s := range steps {
		if !s.published && !read[s] {
			return s.errorAt(errors.New(`no step reads its result: name it in a later step's "from", or give it "publish"`))
		}
	}
	return nil
}

func (s *Step) link(earlier []*Step) (err error) {
	if len(earlier) > 0 {
		s.from = earlier[len(earlier)-1]
	}
	if s.From != "" {
		if s.from, err = stepNamed(earlier, "from", s.From); err != nil {
			return err
		}
	}
	if s.Table.JoinStep != "" {
		if s.joinedStep, err = stepNamed(earlier, "join-step", s.Table.JoinStep); err != nil {
			return err
		}
	}
	switch name := s.Output.Name; {
	case !s.published && s.Output != OutputFlags{}:
		return errors.New(`"format", "compress" and "partition-by" are for a result that is published: add "publish"`)
	case name == "":
		return nil
	case slices.ContainsFunc(earlier, func(other *Step) bool { return other.Output.Name == name }):
		return fmt.Errorf("an earlier step is published as %q too", name)
	}
	return graph.CheckOutputName(s.Output.Name)
}

// stepNamed finds a step by its name or, if it has none, by the one under which it is published.
func stepNamed(earlier []*Step, key, name string) (*Step, error) {
	named := slices.DeleteFunc(slices.Clone(earlier), func(s *Step) bool { return s.givenName() != name })
	switch len(named) {
	case 0:
		return nil, fmt.Errorf("%q names %q, and no earlier step has that name", key, name)
	case 1:
		return named[0], nil
	}
	return nil, fmt.Errorf("%q names %q, and %d earlier steps have that name", key, name, len(named))
}

func (s *Step) givenName() string { return cmp.Or(s.Name, s.Output.Name) }

// upstream reports whether the step, or any through which the input reaches it, passes a test. The step may be nil.
func (s *Step) upstream(test func(*Step) bool) bool {
	return s != nil && (test(s) || s.from.upstream(test))
}

// rowsFlag names a flag that makes sense only if the result is rows.
func (o OutputFlags) rowsFlag() string {
	switch {
	case o.PartitionBy != "":
		return "--partition-by"
	case o.Format != "":
		return "--format"
	}
	return ""
}
