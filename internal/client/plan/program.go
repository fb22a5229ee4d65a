package plan

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program"
	"github.com/sheaf-mr/sheaf/internal/program/builtin"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/system/parallel"
)

// ThisPlatform is this machine's "GOOS/GOARCH".
const ThisPlatform = runtime.GOOS + "/" + runtime.GOARCH

const describedAtOnce = 8

// A stepProgram is what runs a step: commands, a built-in job, or a Go job.
type stepProgram struct {
	builtin string
	// digest names the binary that is shipped, and native is the path of one that runs here.
	digest, native string
}

// describe finds the program of each of the request's steps, asks it what stages it needs, and reads the steps' flags.
func (p *Planned) describe(ctx context.Context, r Request, target Target) (*chain.Chain, error) {
	programs := make([]stepProgram, len(r.Steps))
	built := map[string]stepProgram{}
	for i, step := range r.Steps {
		if !step.isGoJob() {
			programs[i].builtin = cmp.Or(step.Program, step.Settings.Builtin)
			continue
		}
		path := Resolve(step.Dir, step.Program)
		if _, done := built[path]; !done {
			found, remove, err := p.findGoJob(ctx, path, target)
			// The open file outlives its directory, so a run that is killed later leaves nothing behind.
			defer remove()
			if err != nil {
				return nil, errorAt(step.Position, err)
			}
			built[path] = found
		}
		programs[i] = built[path]
	}
	steps := make([]*chain.Step, len(r.Steps))
	for i, step := range r.Steps {
		steps[i] = &chain.Step{
			Settings: programs[i].settings(step), Table: step.Table, Reducers: step.Reducers, Name: step.Name, Position: step.Position,
			From: step.From, Output: step.Output,
		}
	}
	// Keys and aggregates of rows are no concern of a program's, and only its shape can tell whether they are of rows.
	// So it is first asked without them.
	err := forEachStep(steps, func(i int, step *chain.Step) (err error) {
		step.Program, err = programs[i].describe(ctx, chain.WithoutGrouping(step.Settings))
		return err
	})
	if err != nil {
		return nil, err
	}
	c, err := chain.Parse(steps, r.Reading.GetInputFormat(), r.Writing.GetFormat())
	if err != nil {
		return nil, err
	}
	return c, forEachStep(steps, func(i int, step *chain.Step) (err error) {
		if step.GroupsLines() {
			step.Program, err = programs[i].describe(ctx, step.Settings)
		}
		return err
	})
}

// forEachStep works on several steps at once, and returns the error of the first that has one.
func forEachStep(steps []*chain.Step, work func(int, *chain.Step) error) error {
	return parallel.For(len(steps), describedAtOnce, func(i int) error { return errorAt(steps[i].Position, work(i, steps[i])) })
}

// describe starts a process only for code that is not Sheaf's own.
func (p stepProgram) describe(ctx context.Context, settings *model.Step) (*model.Description, error) {
	if p.native != "" {
		return child.Describe(ctx, []string{p.native}, settings)
	}
	own, err := program.Named(p.builtin)
	if err != nil {
		return nil, err
	}
	description, err := own.Describe(settings)
	if err != nil {
		return nil, model.AsProblem(err, model.Problem_CLASS_FAILED)
	}
	return description, nil
}

// settings returns the step's settings, with the program and the inputs' mappers filled in.
func (p stepProgram) settings(origin Step) *model.Step {
	step := proto.CloneOf(origin.Settings)
	step.Builtin = p.builtin
	step.Binary = p.digest
	for i := 1; i < len(origin.Inputs); i++ {
		step.InputMappers = append(step.InputMappers, origin.Inputs[i].Mapper)
	}
	return step
}

// findGoJob also returns a function that removes what it has built, even after an error.
func (p *Planned) findGoJob(ctx context.Context, name string, target Target) (_ stepProgram, remove func(), _ error) {
	remove = func() {}
	path, err := storage.Locate(name)
	if err != nil {
		return stepProgram{}, remove, err
	}
	info, err := os.Stat(path)
	found := stepProgram{native: path}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("there is no program %q: name a built-in job (%s), or a Go job's binary or package directory",
			name, strings.Join(slices.Sorted(maps.Keys(builtin.Jobs)), ", "))
	case err != nil:
	case info.IsDir():
		var scratch string
		if scratch, err = os.MkdirTemp("", "sheaf-build-"); err == nil {
			remove = func() { _ = os.RemoveAll(scratch) }
			found.native = filepath.Join(scratch, filepath.Base(path))
			found.digest, err = p.addPackage(ctx, name, found.native, cmp.Or(target.Platform, ThisPlatform))
		}
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		err = fmt.Errorf("%s is not executable: name a Go job's binary or package directory, "+
			"or give an input to -i, a script to --mapper and a pipeline to -f", name)
	case platformOf(path) != ThisPlatform:
		err = fmt.Errorf("%s was built for %s, and cannot run on this machine (%s) to be planned: "+
			"name its package directory instead, or run this command on %[2]s", name, platformOf(path), ThisPlatform)
	default:
		found.digest, err = p.addBinary(path, ThisPlatform)
	}
	return found, remove, err
}

// addPackage builds a package for the workers and, if they differ, also for this machine, which must run it.
func (p *Planned) addPackage(ctx context.Context, dir, native, target string) (digest string, err error) {
	if err := build(ctx, dir, native, ThisPlatform); err != nil {
		return "", fmt.Errorf("cannot build %s: %w", dir, err)
	}
	shipped := native
	if target != ThisPlatform {
		shipped += ".workers"
		if err := build(ctx, dir, shipped, target); err != nil {
			return "", fmt.Errorf("cannot build %s for the workers, which run on %s: %w", dir, target, err)
		}
	}
	return p.addBinary(shipped, target)
}

// platformOf returns a Go binary's platform. Any other file, such as a script that starts one, counts as this machine's.
func platformOf(binary string) string {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return ThisPlatform
	}
	settings := map[string]string{"GOOS": runtime.GOOS, "GOARCH": runtime.GOARCH}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	return settings["GOOS"] + "/" + settings["GOARCH"]
}

// build gives the same bytes for the same source, wherever it lies and whatever git says of it. A job resumes only
// if its digest is the same.
func build(ctx context.Context, dir, binary, platform string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-o", binary, ".")
	cmd.Dir = dir
	goos, goarch, _ := strings.Cut(platform, "/")
	// The last value of a variable wins. So the user's CGO_ENABLED applies, except when cross-compiling.
	cmd.Env = slices.Concat([]string{"CGO_ENABLED=0"}, cmd.Environ(), []string{"GOOS=" + goos, "GOARCH=" + goarch})
	if platform != ThisPlatform {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(err, errors.New(string(bytes.TrimSpace(output))))
	}
	info, err := os.Stat(binary)
	if err == nil && info.Mode()&0o111 == 0 {
		return errors.New("it is not a main package")
	}
	return err
}

func (p *Planned) addBinary(path, platform string) (digest string, err error) {
	if other := p.Spec.Platform; other != "" && other != platform {
		return "", fmt.Errorf("its binary is for %s, and an earlier step's for %s: name package directories, not binaries", platform, other)
	}
	binary, err := os.Open(path)
	if err != nil {
		return "", err
	}
	blob, _, err := blobOf(binary)
	p.binaries = append(p.binaries, binary)
	p.Blobs = append(p.Blobs, blob)
	p.Spec.Platform = platform
	return blob.Digest, err
}
