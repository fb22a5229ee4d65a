package plan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/dataset"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

var parameterPrefix = lazy.Regexp(`^([\pL_][\pL\pN_]*)=`)

// assignInputs says which of the given paths each of the job's inputs gets. NAME=PATH names one, and any other path is
// for the one input that is left.
func assignInputs(given Input, job string, inputs []*dataset.Input) (map[*dataset.Input]Input, error) {
	assigned := map[*dataset.Input]Input{}
	var names []string
	for _, in := range inputs {
		names = append(names, in.Parameter)
	}
	rest := Input{Lists: given.Lists}
	for _, text := range given.Paths {
		name, path, isPair := strings.Cut(text, "=")
		i := slices.Index(names, name)
		switch {
		case isPair && i >= 0 && path == "":
			return nil, fmt.Errorf("-i %s has no path after the =", text)
		case isPair && i >= 0:
			assigned[inputs[i]] = Input{Paths: append(assigned[inputs[i]].Paths, path)}
		case namesNothing(text):
			return nil, fmt.Errorf("-i %s is no path, and %s() has no input %q: it has %s", text, job, name, strings.Join(names, ", "))
		default:
			rest.Paths = append(rest.Paths, text)
		}
	}
	left := slices.DeleteFunc(slices.Clone(inputs), func(in *dataset.Input) bool { return !in.Used || !assigned[in].IsEmpty() })
	var flags []string
	for _, in := range left {
		flags = append(flags, "-i "+in.Parameter+"=PATH")
	}
	switch {
	case rest.IsEmpty() && len(left) > 0:
		return nil, fmt.Errorf("%s() lacks input: add %s", job, strings.Join(flags, " "))
	case rest.IsEmpty():
		return assigned, nil
	case len(inputs) == 1:
		// All are its own, in the order in which they were given.
		rest.Paths = nil
		for _, text := range given.Paths {
			rest.Paths = append(rest.Paths, strings.TrimPrefix(text, names[0]+"="))
		}
		left = inputs
	case len(left) != 1:
		return nil, fmt.Errorf("%s() has the inputs %s, and %s could be for any: write -i NAME=PATH",
			job, strings.Join(names, ", "), slices.Concat(rest.Paths, rest.Lists)[0])
	}
	assigned[left[0]] = rest
	return assigned, nil
}

// namesNothing reports whether text has the form NAME=PATH, and cannot be a path itself.
func namesNothing(text string) bool {
	first, _, _ := strings.Cut(text, "/")
	if !parameterPrefix().MatchString(first) || strings.ContainsAny(first, "*?[{") {
		return false
	}
	_, err := os.Lstat(first)
	return errors.Is(err, os.ErrNotExist)
}

// findPythonInputs lists and inspects the inputs that the job's results depend on.
func (p *Planned) findPythonInputs(ctx context.Context, r Request, j *pythonJob) (inputs []*input, _ error) {
	assigned, err := assignInputs(r.Steps[0].Inputs[0], j.name(), j.Inputs)
	if err != nil {
		return nil, err
	}
	var all []*model.File
	for _, declared := range j.Inputs {
		if !declared.Used {
			if !assigned[declared].IsEmpty() {
				p.Warnings = append(p.Warnings, fmt.Sprintf("no result of %s() depends on %s, so it is not read", j.name(), declared.Name))
			}
			continue
		}
		in := &input{Input: declared.Input, joined: declared.LookedUp}
		if all, err = p.addFiles(ctx, r, in, assigned[declared], 0, all); err != nil {
			return nil, err
		}
		inputs = append(inputs, in)
	}
	if err := setHeaderLines(all, inputs[0].splitter.Files, r.Headers); err != nil {
		return nil, err
	}
	err = p.spoolStreams(ctx, r, all)
	p.Blobs = append(p.Blobs, p.streams...)
	if err != nil {
		return nil, err
	}
	if err := p.allowGrowth(ctx, r, inputs); err != nil {
		return nil, err
	}
	for _, in := range inputs {
		if err := p.inspectPythonInput(ctx, r, in); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// inspectPythonInput leaves a column that no header has to be refused by the call that names it, with its file and line.
func (p *Planned) inspectPythonInput(ctx context.Context, r Request, in *input) error {
	const because = "sheaf.Rows"
	err := p.inspectInput(ctx, r, in, because)
	named := in.Named
	if err == nil || len(named) == 0 {
		return err
	}
	in.Named = nil
	if p.inspectInput(ctx, r, in, because) == nil && slices.ContainsFunc(named, graph.Read(in.Input).Lacks) {
		return nil
	}
	return err
}
