// Package program holds the programs that `sheaf` itself runs in a worker's child: shell commands, the built-in jobs,
// Python and Hadoop Streaming. Each computes one attempt, and knows nothing of scheduling or of where its files are stored.
package program

import (
	"context"
	"fmt"
	"os"
	"slices"

	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // Every program of Sheaf's own can read and write them.

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/builtin"
	"github.com/sheaf-mr/sheaf/internal/program/python"
	"github.com/sheaf-mr/sheaf/internal/program/streaming"
)

// Serve runs the named built-in job for the worker that started this process, or commands if the name is empty.
// It never returns.
func Serve(builtinName string) {
	program, err := Named(builtinName)
	switch {
	case !child.Launched():
		fmt.Fprintln(os.Stderr, "sheaf: only a worker starts a child; use `sheaf run`")
	case err != nil:
		fmt.Fprintln(os.Stderr, "sheaf:", err)
	default:
		child.Serve(startedAs{program, builtinName})
	}
	os.Exit(2)
}

// startedAs is the program that a child was started for. It also runs the tasks of any other built-in job, since those
// keep no state, and so the steps of a pipeline can share a child and its warm memory.
type startedAs struct {
	child.Program
	name string
}

func (p startedAs) Run(ctx context.Context, t *model.Task, host child.Host) (*model.Result, error) {
	name := t.Spec.Steps[t.Spec.Stages[t.Claim.Stage].Step].Builtin
	if name == p.name {
		return p.Program.Run(ctx, t, host)
	}
	other, err := Named(name)
	if err != nil {
		return nil, err
	}
	return other.Run(ctx, t, host)
}

// Named returns a built-in job, or commands if the name is empty.
func Named(builtinName string) (child.Program, error) {
	job, known := builtin.Jobs[builtinName]
	switch {
	case builtinName == "":
		return commands{}, nil
	case builtinName == streaming.Name:
		return streaming.Program{}, nil
	case builtinName == python.Name:
		return &python.Program{}, nil
	case known:
		return task.GoProgram(job), nil
	}
	return nil, fmt.Errorf("this version has no built-in job %q", builtinName)
}

// Commands returns the shell commands that a stage of a step may run.
func Commands(step *model.Step, kind model.Stage_Kind) []string {
	texts := step.Commands(kind)
	if step.Builtin == streaming.Name {
		texts = streaming.Commands(step.Params, kind)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
