package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
)

// AddTo gives a request the file's steps. What the command line has said of its one step overrides the file: --env in
// every step, --param where it belongs, and --reducers in the last.
func (f *File) AddTo(r *plan.Request) error {
	r.Name, r.Steps = f.Name, f.Steps
	if first := f.Steps[0]; len(first.Inputs) > 0 && first.Settings.Mapper == "" && len(r.Inputs)+len(r.InputLists) > 0 {
		return fmt.Errorf("%s names its own inputs, and has no mapper for any other: leave out -i", first.Position)
	}
	for _, step := range f.Steps {
		step.Settings.Env = merged(step.Settings.Env, r.Step.GetEnv())
	}
	for name, text := range r.Step.GetParams() {
		takers := f.takers(name)
		if len(takers) == 0 {
			return errors.New("--param is for Go and built-in jobs, and no step is one: give a command its settings with --env")
		}
		for _, step := range takers {
			step.Settings.Params = merged(step.Settings.Params, map[string]string{name: text})
		}
	}
	if r.Reducers != nil {
		f.Steps[len(f.Steps)-1].Reducers = r.Reducers
	}
	return nil
}

// takers returns the steps that set a parameter or, if none does, all that could.
func (f *File) takers(param string) []plan.Step {
	programs := slices.DeleteFunc(slices.Clone(f.Steps), func(s plan.Step) bool { return s.Program == "" })
	setters := slices.DeleteFunc(slices.Clone(programs), func(s plan.Step) bool {
		_, sets := s.Settings.Params[param]
		return !sets
	})
	if len(setters) > 0 {
		return setters
	}
	return programs
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
