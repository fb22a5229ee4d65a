package plan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/builtin"
)

// MaxSteps keeps a job's stages within what the coordinators store.
const MaxSteps = 300

// A Request is a job as a user describes it, whether with flags, a pipeline file or Hadoop's arguments.
// It is plain data. Paths are relative to the current directory, and zero means the default.
type Request struct {
	// Name is "" to name the job after its first program.
	Name string
	// Steps has at least one entry. The first reads the input, and each other reads the step before it or its From.
	Steps []Step

	// Unsigned reads input on S3 without credentials.
	Unsigned bool
	// Upload has tasks read copies of the local input, which the client makes in the output.
	Upload bool
	// Reading and Writing may be nil. The planner chooses Writing.Suffix.
	Reading *model.Reading
	Writing *model.Writing
	// Headers says how many lines to drop from each file. The last glob that matches counts.
	Headers []Header
	// NoSplit keeps every file in one piece.
	NoSplit bool
	// Splits, unless it is empty, holds one split for each map task, and the planner cuts nothing. A piece may be
	// empty, and the mapper still runs on it. A compressed file must be one piece.
	Splits []*model.Split
	// Excerpt, unless it is 0, is about how many bytes of the input are read.
	Excerpt int64

	// Output is "" if the result goes to stdout.
	Output string
	// ToStdout says that the result will be printed, even if Output is set.
	ToStdout bool
	Rerun    Rerun
	// Incremental replaces the output's result, reuses what is still right of it, and leaves what the next run can reuse.
	Incremental bool
	// DryRun says that nothing will be written to Output, so what is there now does not matter.
	DryRun bool

	// Python is the interpreter of a Python job, or "" for the default.
	Python string
	// Note, unless it is nil, is told why planning takes long.
	Note func(message string)
	// Files are shipped to every task.
	Files []string
	// ShipAs maps names in every task's directory to the files or directories that are shipped under them.
	// A name inside such a directory replaces the file there.
	ShipAs map[string]string

	SplitSize, Memory, MaxRecord int64
	Policy                       *model.Policy
	// Needs are for every step. IgnoreNeeds drops them, and those of the steps and of a Python job's functions.
	Needs       *model.Resources
	IgnoreNeeds bool
	// SharedShuffle keeps map output beside the job's output even on a cluster, where the default is the workers' disks.
	SharedShuffle bool
}

// A Step is one program of a job. A Go job of several steps is one Step, whose Reducers and settings that concern
// order go to the last of them.
type Step struct {
	// Program is a built-in job, a Python job's file, a Go job's binary or package directory, or "" for what Settings
	// says: commands, unless Settings.Builtin is set.
	Program string
	// Settings are the user's. The planner chooses their Binary, Reducers and InputMappers.
	Settings *model.Step
	Table    TableFlags
	Needs    *model.Resources
	// Reducers is nil to leave the number to the program, or else to the size of the input.
	Reducers *int
	// Name is what status calls the step, and Position is the file and line that errors name. Both may be "".
	Name, Position string
	// From names the earlier step that this one reads, or is "" for the one before it.
	From   string
	Output OutputFlags
	// Dir is what Program, Files and the words of commands are relative to, or "" for the current directory.
	Dir string
	// Files are shipped to this step's tasks.
	Files []string
	// Inputs is set only in the first step. Its index is a file's model.File.Mapper: the first entry, which may be
	// empty, always goes to the step's own mapper.
	Inputs []Input
}

// TableFlags are a step's flags for rows.
type TableFlags = chain.TableFlags

// OutputFlags say how a step's result is published.
type OutputFlags = chain.OutputFlags

// An Input is files that go to one mapper.
type Input struct {
	// Paths are files, directories, globs, pipes or URLs, and Lists are files that name more of them.
	Paths, Lists []string
	// Files are taken as they are, even the same one twice. They have absolute paths, and the sizes and times
	// that inputfile.Stat gives.
	Files []*model.File
	// Mapper is "" for the step's.
	Mapper string
	// HeaderLines, if set, replaces what the Request's Headers say.
	HeaderLines *int64
	Position    string
}

// A Target is what the planner must know of where the tasks will run. The zero Target is this machine.
type Target struct {
	// OnCluster says that tasks will have their workers' variables and programs, and not this process's.
	OnCluster bool
	// Platform is the "GOOS/GOARCH" for which Go packages are built, or "" for this machine's.
	Platform string
}

// IsEmpty reports whether the input names nothing.
func (in Input) IsEmpty() bool { return len(in.Paths)+len(in.Lists)+len(in.Files) == 0 }

// HasInput reports whether the request names any input.
func (r Request) HasInput() bool {
	return len(r.Splits) > 0 || slices.ContainsFunc(r.Steps[0].Inputs, func(in Input) bool { return !in.IsEmpty() })
}

// BuildsPackage reports whether a step's program is a Go package. Only then does Target.Platform matter.
func (r Request) BuildsPackage() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool {
		if !s.isGoJob() {
			return false
		}
		info, err := os.Stat(Resolve(s.Dir, s.Program))
		return err == nil && info.IsDir()
	})
}

func (s Step) isGoJob() bool {
	_, isBuiltin := builtin.Jobs[s.Program]
	return s.Program != "" && !isBuiltin && !s.isPython()
}

// Resolve returns where a path leads that is relative to dir.
func Resolve(dir, path string) string {
	if dir == "" || dir == "." || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return dir + "/" + path // Not cleaned, since dir may be a link.
}

// errorAt puts the position of a step or an input, if it has one, before an error.
func errorAt(position string, err error) error {
	if err == nil || position == "" {
		return err
	}
	return fmt.Errorf("%s: %w", position, err)
}

// check refuses what no program could honour. The program itself judges the rest.
func (r Request) check() error {
	switch {
	case !r.HasInput():
		return errors.New("no input: name one with -i")
	case min(r.SplitSize, r.Memory, r.MaxRecord, int64(r.Policy.GetMaxAttempts())) < 0:
		return errors.New("--split-size, --memory, --max-record and --max-attempts cannot be negative")
	case len(r.Steps) > MaxSteps:
		return tooManySteps(len(r.Steps))
	}
	for _, step := range r.Steps {
		if step.isPython() && (len(r.Steps) > 1 || step.Position != "") {
			return errorAt(step.Position, fmt.Errorf("a Python job cannot be a step of a pipeline: run it with `sheaf run %s`, and add steps in its function", step.Program))
		}
		if err := graph.CheckReducers(step.Reducers, step.Settings); err != nil {
			return errorAt(step.Position, err)
		}
	}
	return r.checkFormats()
}
