// Package pipeline reads the file that `sheaf run -f` names. Its keys are the flags of `sheaf run`.
package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/yamlfile"
)

// version is that of the newest format that this program reads.
const version = 1

// A File is a pipeline, with its paths made relative to the current directory.
type File struct {
	Name string
	// Steps are not those of a request until Override has added the command line's input.
	Steps []plan.Step
	// Flags are what it says about the whole job, in its order.
	Flags []Flag
}

// A Flag is one value for a flag of `sheaf run`, which judges it.
type Flag struct{ Name, Value, Position string }

// Load reads a pipeline file. An error names the line at fault.
func Load(path string) (*File, error) {
	file, root, err := yamlfile.Open(path, pipelineFile)
	if err != nil {
		return nil, err
	}
	r := &reader{Reader: file, dir: filepath.Dir(path)}
	if r.dir == "/dev" || r.dir == "/dev/fd" {
		r.dir = "." // A pipe lies nowhere.
	}
	f := r.file(root)
	return f, r.Err
}

func (r *reader) file(root value) *File {
	// The version comes first, since a newer one explains any other complaint.
	r.Pairs(root, func(key string, v value) {
		if key == "version" && r.Number(v) != version {
			r.Fail(v, "this Sheaf reads version %d of the pipeline format, and no other", version)
		}
	})
	f := &File{Name: strings.TrimSuffix(filepath.Base(r.Path), filepath.Ext(r.Path))}
	var files []string
	var env map[string]string
	known := keys{
		"version": func(value) {},
		"name":    func(v value) { f.Name = r.Word(v) },
		"file":    func(v value) { files = r.words(v) },
		"env":     func(v value) { env = r.assignments(v) },
		"steps":   func(v value) { r.List(v, func(v value) { f.Steps = append(f.Steps, r.step(v, len(f.Steps)+1)) }) },
	}
	flags := func(repeats bool, read func(value) string, names ...string) {
		for _, name := range names {
			add := func(v value) { f.Flags = append(f.Flags, Flag{name, read(v), r.Position(v)}) }
			known[name] = add
			if repeats {
				known[name] = func(v value) { r.oneOrMany(v, add) }
			}
		}
	}
	flags(true, r.input, "input", "input-list")
	flags(false, r.commaList, "partition-by")
	flags(false, r.pairList, "needs")
	flags(false, r.Word, "priority", "max-running")
	flags(true, r.header, "header-lines")
	flags(false, func(v value) string { return plan.Resolve(r.dir, r.Word(v)) }, "output")
	flags(false, r.Word, "split-size", "memory", "max-record", "max-attempts", "max-bad-records", "stall-timeout", "compress", "shuffle",
		"format", "input-format", "delimiter", "encoding")
	flags(false, func(v value) string { return strconv.FormatBool(r.boolean(v)) },
		"no-split", "whole-files", "raw", "skip-bad-files", "no-sign-request", "upload", "no-backups", "decimal-comma", "incremental")
	r.Mapping(root, known)
	if len(f.Steps) == 0 {
		r.Fail(root, `the key "steps" is missing`)
	}
	for i := range f.Steps {
		step := &f.Steps[i]
		step.Files = append(step.Files, files...)
		step.Settings.Env = merged(env, step.Settings.Env)
		fits := r.Expand(len(files) + len(env))
		if !fits {
			r.Fail(root, "the file names too many files and variables for so many steps")
			break
		}
	}
	return f
}

func (r *reader) step(v value, number int) plan.Step {
	v.What = "a step"
	if number > plan.MaxSteps {
		r.Fail(v, "a pipeline may have up to %d steps", plan.MaxSteps)
	}
	s := &model.Step{}
	step := plan.Step{Settings: s, Dir: r.dir, Position: fmt.Sprintf("%s: step %d", r.Position(v), number)}
	r.Mapping(v, keys{
		"name":           func(v value) { step.Name = r.Word(v) },
		"program":        func(v value) { step.Program = r.text(v) },
		"mapper":         func(v value) { s.Mapper = r.text(v) },
		"combiner":       func(v value) { s.Combiner = r.text(v) },
		"reducer":        func(v value) { s.Reducer = r.text(v) },
		"aggregate":      func(v value) { s.Aggregate = r.commaList(v) },
		"top":            func(v value) { s.Top = r.positive(v) },
		"reducers":       func(v value) { step.Reducers = new(r.Number(v)) },
		"key":            func(v value) { s.Key = r.commaList(v) },
		"then-by":        func(v value) { s.ThenBy = r.commaList(v) },
		"total-order":    func(v value) { s.TotalOrder = r.boolean(v) },
		"ok-exit":        func(v value) { s.OkExits = r.words(v) },
		"file":           func(v value) { step.Files = r.words(v) },
		"env":            func(v value) { s.Env = r.assignments(v) },
		"param":          func(v value) { s.Params = r.assignments(v) },
		"columns":        func(v value) { step.Table.Columns = r.commaList(v) },
		"types":          func(v value) { step.Table.Types = r.pairList(v) },
		"output-columns": func(v value) { step.Table.OutputColumns = r.commaList(v) },
		"join":           func(v value) { step.Table.Join = r.inputs(v) },
		"on":             func(v value) { step.Table.On = r.pairList(v) },
		"join-step":      func(v value) { step.Table.JoinStep = r.Word(v) },
		"from":           func(v value) { step.From = r.Word(v) },
		"publish":        func(v value) { step.Output.Name = r.text(v) },
		"format":         func(v value) { step.Output.Format = r.Word(v) },
		"partition-by":   func(v value) { step.Output.PartitionBy = r.commaList(v) },
		"compress":       func(v value) { step.Output.Compression = r.Word(v) },
		"how":            func(v value) { step.Table.How = r.Word(v) },
		"needs":          func(v value) { step.Needs = r.needs(v) },
		"inputs": func(v value) {
			if number > 1 {
				r.Fail(v, "only the first step has inputs: each other one reads the step before it")
			}
			r.List(v, func(v value) { step.Inputs = append(step.Inputs, r.ownInput(v)) })
		},
	})
	return step
}

func (r *reader) ownInput(v value) plan.Input {
	v.What = `an entry of "inputs"`
	in := plan.Input{Position: r.Position(v)}
	r.Mapping(v, keys{
		"input":        func(v value) { in.Paths = r.inputs(v) },
		"mapper":       func(v value) { in.Mapper = r.text(v) },
		"header-lines": func(v value) { in.HeaderLines = new(int64(r.Number(v))) },
	})
	if len(in.Paths) == 0 {
		r.Fail(v, `the key "input" is missing`)
	}
	return in
}

func (r *reader) needs(v value) *model.Resources {
	needs, err := model.ParseResources(r.pairList(v))
	if err != nil {
		r.Fail(v, "%s: %v", v.What, err)
	}
	return needs
}

func (r *reader) words(v value) (words []string) {
	r.oneOrMany(v, func(v value) { words = append(words, r.Word(v)) })
	return words
}

func (r *reader) inputs(v value) (paths []string) {
	r.oneOrMany(v, func(v value) { paths = append(paths, r.input(v)) })
	return paths
}

func (r *reader) input(v value) string {
	if r.Word(v) == "-" {
		return "-"
	}
	path := plan.Resolve(r.dir, v.Value)
	if _, err := os.Lstat(path); err != nil {
		return r.glob(v)
	}
	return path
}

var globEscaper = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// glob keeps the name of the file's directory from being taken for a part of the pattern.
func (r *reader) glob(v value) string { return plan.Resolve(globEscaper.Replace(r.dir), v.Value) }

// header moves the glob of GLOB=N, if that is one for paths.
func (r *reader) header(v value) string {
	if text := r.Word(v); !strings.Contains(text, "/") || strings.HasPrefix(text, "**/") {
		return text
	}
	return r.glob(v)
}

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
