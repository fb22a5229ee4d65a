// Package env starts the Python in which a job runs. It finds the interpreter, builds the job's dependencies with uv, and
// unpacks the sheaf package that is inside the binary. The planner starts at ForPlanning, and a task at ForTask.
package env

import (
	"context"
	"os"
	"os/exec"
)

// A Python is an interpreter that has the job's dependencies.
type Python struct {
	path string
	// sheaf is the directory of the unpacked package.
	sheaf string
	// dir is where commands start, or "" for the current directory.
	dir string
	// variables are added to this process's.
	variables []string
}

// Command returns what amounts to `python -m sheaf ARGS`. Its Dir and Env are set, and the caller may append to Env.
func (p *Python) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.path, append([]string{p.sheaf}, args...)...)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), p.variables...)
	// Sets must have one order in the planner and in every attempt.
	cmd.Env = append(cmd.Env, "PYTHONHASHSEED=0")
	return cmd
}
