// Package debug has the commands that explain why a task failed: logs and replay. They never change a job.
package debug

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

type Commands struct{ *app.App }

func (a Commands) Logs() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "logs JOB [TASK]",
		Short: "Show why attempts failed, and what they wrote to stderr",
		Long: `Show the attempts that failed or wrote to stderr, with the end of what they
wrote. With a TASK, such as map/0, show every attempt of it that has ended.`,
		Example: "  sheaf logs out\n  sheaf logs out map/12",
		RunE: a.WithJob(func(cmd *cobra.Command, job *client.Handle, args []string) error {
			return a.logs(cmd.Context(), job, args[1:], asJSON)
		}),
	}
	a.TakesJob(cmd, 1, 2)
	app.JSONFlag(cmd, &asJSON)
	return cmd
}

// A taskRange is the tasks of a stage with numbers in [from, to).
type taskRange struct{ stage, from, to int32 }

// logs shows every attempt of the task, if one is named, and otherwise those that failed or wrote to stderr.
func (a Commands) logs(ctx context.Context, job *client.Handle, task []string, asJSON bool) error {
	status, err := job.Status(ctx)
	if err != nil {
		return err
	}
	var ranges []taskRange
	for i, stage := range status.Stages {
		ranges = append(ranges, taskRange{int32(i), 0, int32(stage.Tasks)})
	}
	if len(task) > 0 {
		one, err := findTask(status, task[0])
		if err != nil {
			return err
		}
		ranges = []taskRange{one}
	}
	attempts := []schema.Attempt{}
	found := false
	for _, s := range ranges {
		for outcome, err := range job.Outcomes(ctx, s.stage, s.from, s.to) {
			if err != nil {
				return err
			}
			if len(task) == 0 && outcome.Problem == nil && outcome.Stderr == "" {
				continue
			}
			found = true
			if asJSON {
				attempts = append(attempts, schema.NewAttempt(status, outcome))
			} else {
				a.Stdout.Attempt(status, outcome)
			}
		}
	}
	switch {
	case asJSON:
		return app.PrintJSON(attempts)
	case !found && len(task) > 0:
		a.Stderr.Linef("No attempt at %s has ended.", task[0])
	case !found:
		a.Stderr.Linef("No attempt has failed or written to stderr.")
	}
	return nil
}

// findTask parses a task's name, such as map/0.
func findTask(status *model.Status, name string) (taskRange, error) {
	stageName, number, _ := strings.Cut(name, "/")
	task, err := strconv.ParseUint(number, 10, 31)
	var known []string
	for i, stage := range status.Stages {
		if err == nil && stage.Name == stageName && int64(task) < stage.Tasks {
			return taskRange{int32(i), int32(task), int32(task) + 1}, nil
		}
		tasks := stage.Name + "/0"
		if stage.Tasks > 1 {
			tasks += fmt.Sprintf(" to %s/%d", stage.Name, stage.Tasks-1)
		}
		known = append(known, tasks)
	}
	return taskRange{}, fmt.Errorf("job %s has no task %q; it has %s", status.Id, name, strings.Join(known, ", "))
}
