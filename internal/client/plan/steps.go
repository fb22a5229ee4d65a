package plan

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// MaxSteps keeps a job's stages within what the coordinators store.
const MaxSteps = 300

// A Step is one entry of a pipeline. A Go job of several steps is one entry, and its last step takes Reducers and the
// settings that concern order.
type Step struct {
	// Program, Settings and Reducers are as the Request's Program, Step and Reducers.
	Program  string
	Settings *model.Step
	Reducers *int
	// Name is what status calls the step, and Place is where errors say that it was written. Both may be "".
	Name, Position string
	// Dir is what Program, Files and the words of commands are relative to, or "" for the current directory.
	Dir string
	// Files are shipped to this step's tasks.
	Files []string
	// Inputs, which only the first step may have, are read after the Request's.
	Inputs []Input
}

// An Input is files with a mapper of their own.
type Input struct {
	// Paths are as the Request's Inputs.
	Paths []string
	// Mapper is "" for the step's.
	Mapper string
	// HeaderLines, if set, replaces what the Request's Headers say.
	HeaderLines *int64
	Position    string
}

// Resolve returns where a path lies that is relative to dir.
func Resolve(dir, path string) string {
	if dir == "" || dir == "." || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return dir + "/" + path // Not cleaned, since dir may be a link.
}

func (r Request) steps() []Step {
	if len(r.Steps) > 0 {
		return r.Steps
	}
	return []Step{{Program: r.Program, Settings: cmp.Or(r.Step, &model.Step{}), Reducers: r.Reducers}}
}

// HasInput reports whether the request names any.
func (r Request) HasInput() bool {
	return len(r.Inputs)+len(r.InputLists)+len(r.steps()[0].Inputs) > 0 || r.Listed != nil
}

func (s Step) blame(err error) error {
	if err == nil || s.Position == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Position, err)
}

func tooManySteps(n int) error {
	return fmt.Errorf("the job has %d steps, and the limit is %d", n, MaxSteps)
}

// addSteps gives the spec each step of each program.
func (p *Planned) addSteps(r Request, programs []stepProgram) error {
	spec := p.Spec
	spec.Name = shortName(cmp.Or(r.Name, programs[0].Name))
	var names []string
	for i, origin := range r.steps() {
		found := programs[i]
		steps := found.Expand(found.runs(origin))
		if len(steps) == 0 {
			return origin.blame(fmt.Errorf("%s has no steps", found.Name))
		}
		for k, step := range steps {
			var asked *int
			if k == len(steps)-1 {
				asked = origin.Reducers
			}
			// What a later step will read is not known yet, so it too goes by the size of the input.
			if err := settleReducers(step, asked, found.Name, found.Steps[k], spec.InputBytes); err != nil {
				return origin.blame(err)
			}
			spec.Steps, p.origins = append(spec.Steps, step), append(p.origins, origin)
			names = append(names, shortName(cmp.Or(origin.Name, found.Name)))
		}
	}
	if len(spec.Steps) > MaxSteps {
		return tooManySteps(len(spec.Steps))
	}
	if len(names) > 1 {
		spec.StepNames = names
	}
	return nil
}

// addInputs appends the step's own inputs to the files, and marks the headers of all. A file that is named for two
// mappers is read by both.
func (s Step) addInputs(ctx context.Context, files []*model.File, headers []Header, output string) ([]*model.File, error) {
	for i, input := range s.Inputs {
		own, err := inputfile.List(ctx, input.Paths, output)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.Position, err)
		}
		for _, file := range own {
			if file.Size == inputfile.StreamSize && slices.ContainsFunc(files, func(f *model.File) bool { return f.Path == file.Path }) {
				return nil, fmt.Errorf("%s: %s can be read only once, and is named twice", input.Position, file.Path)
			}
			file.Mapper = int32(i + 1)
		}
		files = append(files, own...)
	}
	if err := markHeaders(files, headers); err != nil {
		return nil, err
	}
	for _, file := range files {
		if file.Mapper > 0 && s.Inputs[file.Mapper-1].HeaderLines != nil {
			file.HeaderLines = *s.Inputs[file.Mapper-1].HeaderLines
		}
	}
	return files, nil
}
