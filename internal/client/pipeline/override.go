package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
)

// Override returns the steps of a request: the file's, with the step that the command line describes applied to them.
// -i goes to the first step, --env to every step, --param to those that take it, and --reducers to the last.
func (f *File) Override(flags plan.Step) ([]plan.Step, error) {
	first := &f.Steps[0]
	if len(first.Inputs) > 0 && first.Settings.Mapper == "" && !flags.Inputs[0].IsEmpty() {
		return nil, fmt.Errorf("%s names its own inputs, and has no mapper for any other: leave out -i", first.Position)
	}
	first.Inputs = slices.Concat(flags.Inputs, first.Inputs)
	for _, step := range f.Steps {
		step.Settings.Env = merged(step.Settings.Env, flags.Settings.Env)
	}
	for name, text := range flags.Settings.Params {
		steps := f.stepsTaking(name)
		if len(steps) == 0 {
			return nil, errors.New("--param is for Go and built-in jobs, and no step is one: give a command its settings with --env")
		}
		for _, step := range steps {
			step.Settings.Params = merged(step.Settings.Params, map[string]string{name: text})
		}
	}
	if flags.Reducers != nil {
		f.Steps[len(f.Steps)-1].Reducers = flags.Reducers
	}
	return f.Steps, nil
}

// stepsTaking returns the steps that set a parameter or, if none does, all that could.
func (f *File) stepsTaking(param string) []plan.Step {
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
