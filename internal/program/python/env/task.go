package env

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Running is the Python in which a step's tasks run. Its commands start in Dir, and have the step's --env.
type Running struct {
	Python
	// Dir has the shipped files. Unlike a task's directory it lasts as long as the child, as a process that imports late needs.
	Dir string
	// File is the absolute path of the job's file.
	File string
	// Params are the step's, with the local path for each of type pathlib.Path.
	Params map[string]string

	want *model.PythonEnv
}

// ForTask prepares a process that will run this task, and later ones of its step. While it builds the job's dependencies
// or waits for them, it calls progress from another goroutine. Its errors are Problems: most say that this worker is unfit.
func ForTask(ctx context.Context, t *model.Task, step *model.Step, progress func()) (*Running, error) {
	r := &Running{Params: map[string]string{}, want: step.Python.GetEnv()}
	stop := repeat(progress)
	defer stop()
	if err := r.prepare(ctx, t, step); err != nil {
		return nil, model.AsProblem(err, model.Problem_CLASS_UNFIT)
	}
	return r, nil
}

func (r *Running) prepare(ctx context.Context, t *model.Task, step *model.Step) (err error) {
	want := r.want
	if r.Dir, err = linkShipped(t); err != nil {
		return fmt.Errorf("cannot make Python's directory: %w", err)
	}
	r.File = filepath.Join(r.Dir, step.Python.GetFile())
	maps.Copy(r.Params, step.Params)
	for name, shipped := range want.GetPathParams() {
		r.Params[name] = filepath.Join(r.Dir, shipped)
	}
	r.dir, r.variables = r.Dir, append(pairs(step.Env), "SHEAF_SHIPPED="+r.Dir)
	if r.sheaf, err = unpack(); err != nil {
		return err
	}
	if !want.GetOnCluster() && !want.GetLocked() {
		r.path = cmp.Or(want.GetInterpreter(), defaultInterpreter) // The planner has just run it, on this machine.
		return nil
	}
	found, err := findLike(ctx, want)
	if err != nil {
		return err
	}
	r.path = found.path
	if want.Locked {
		if r.path, err = r.buildLocked(ctx, found.base()); err != nil {
			return err
		}
	}
	return r.checkPackages(ctx)
}

func (r *Running) buildLocked(ctx context.Context, base interpreter) (string, error) {
	lock, err := os.ReadFile(filepath.Join(r.Dir, LockName))
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(r.File)
	if err != nil {
		return "", err
	}
	return buildEnvironment(ctx, base, string(lock), headerOf(source), func() {})
}

// progressInterval is shorter than any stall time-out that the worker can judge.
const progressInterval = 100 * time.Millisecond

// repeat calls f until stop has returned.
func repeat(f func()) (stop func()) {
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-time.After(progressInterval):
				f()
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		running.Wait()
	}
}

// linkShipped returns a new directory that has the shipped files.
func linkShipped(t *model.Task) (string, error) {
	shipped, err := child.FindShipped(t.Directory)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(t.Scratch, "python-")
	if err != nil {
		return "", err
	}
	return dir, shipped.LinkInto(dir)
}
