// Package debug has the commands that explain why a task failed: logs and replay. They never change a job.
package debug

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/logs"
	"github.com/sheaf-mr/sheaf/internal/model"
)

type Commands struct{ *app.App }

func (a Commands) Logs() *cobra.Command {
	var asJSON, follow bool
	cmd := &cobra.Command{
		Use:   "logs JOB [TASK]",
		Short: "Show why attempts failed, and what they wrote to stderr",
		Long: `Show the attempts that have failed or written to stderr, running ones too, with
the end of what they wrote. With a TASK, such as map/0, show every attempt of it.
With -f, print each line as it comes; --json then prints an object for each.`,
		Example: "  sheaf logs out\n  sheaf logs out map/12\n  sheaf logs -f out",
		RunE: a.WithJob(func(cmd *cobra.Command, job *client.Handle, args []string) error {
			var only *model.Claim
			if len(args) > 1 {
				task, err := findTask(job.Latest, args[1])
				if err != nil {
					return err
				}
				only = &model.Claim{Stage: task.Stage, Task: task.Task}
			}
			if follow {
				return a.followLogs(cmd.Context(), job, args[0], only, asJSON)
			}
			return a.logs(cmd.Context(), job, args[0], only, asJSON)
		}),
	}
	a.TakesJob(cmd, 1, 2)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print stderr as it comes, until the job ends")
	app.JSONFlag(cmd, &asJSON)
	return cmd
}

// logs shows every attempt of the task, if one is named, and otherwise those that failed or wrote to stderr.
func (a Commands) logs(ctx context.Context, job *client.Handle, name string, only *model.Claim, asJSON bool) error {
	entries := []any{}
	found := false
	reply, err := logs.Read(ctx, job, only, func(status *model.Status, outcome *model.Outcome) {
		if only == nil && display.StateOf(outcome) == display.Succeeded && outcome.Stderr == "" {
			return
		}
		found = true
		if asJSON {
			entries = append(entries, schema.NewAttempt(status, outcome))
		} else {
			a.Stdout.Attempt(status, outcome)
		}
	})
	if err != nil {
		return err
	}
	now := time.Now()
	for _, running := range reply.Running {
		if stderr := running.Progress.GetStderr(); only == nil && stderr != nil && stderr.Text == "" {
			continue
		}
		found = true
		if asJSON {
			entries = append(entries, schema.NewRunningAttempt(reply.Status, running, now))
		} else {
			a.Stdout.RunningAttempt(reply.Status, running, now)
		}
	}
	if more := reply.RunningCount - int64(len(reply.Running)); more > 0 {
		a.Stderr.Linef("Left out the newest %s. Name a task to see one of them.", display.Count(more, "running attempt"))
	}
	switch {
	case asJSON:
		return app.PrintJSON(entries)
	case found:
	case only != nil:
		a.Stderr.Linef("No attempt at %s has started.", display.TaskName(reply.Status, only))
	case len(reply.Running) > 0:
		a.Stderr.Hintf("No attempt has failed or written to stderr yet. See what runs with `sheaf status %s`.", a.Stderr.Argument(name))
	default:
		a.Stderr.Linef("No attempt has failed or written to stderr.")
	}
	return nil
}

// followLogs succeeds however the job ends, as logs does. `sheaf wait` gives the job's own exit status.
func (a Commands) followLogs(ctx context.Context, job *client.Handle, name string, only *model.Claim, asJSON bool) error {
	follower := logs.Follower{
		Job: job, Only: only,
		Event: func(status *model.Status, event logs.Event) error {
			if asJSON {
				return app.PrintJSON(schema.NewLogEvent(status, event))
			}
			_, err := fmt.Fprintln(os.Stdout, a.Stdout.LogLine(status, event))
			return app.StdoutError(err)
		},
		Outage: func(err error) { a.Stderr.Warning(err.Error() + "\nStill trying.") },
	}
	status, err := follower.Follow(ctx)
	switch {
	case errors.Is(err, client.ErrNoJob):
		a.Stderr.Linef("Job %s has ended, and is not kept. Its last lines may be missing.", job.ID)
	case err != nil:
		return err
	default:
		a.Stderr.LogEnd(status, name)
	}
	return nil
}

// findTask parses a task's name, such as map/0.
func findTask(status *model.Status, name string) (model.TaskID, error) {
	stageName, number, _ := strings.Cut(name, "/")
	task, err := strconv.ParseUint(number, 10, 31)
	var known []string
	for i, stage := range status.Stages {
		if err == nil && stage.Name == stageName && int64(task) < stage.Tasks {
			return model.TaskID{Stage: int32(i), Task: int32(task)}, nil
		}
		tasks := stage.Name + "/0"
		if stage.Tasks > 1 {
			tasks += fmt.Sprintf(" to %s/%d", stage.Name, stage.Tasks-1)
		}
		known = append(known, tasks)
	}
	return model.TaskID{}, fmt.Errorf("job %s has no task %q; it has %s", status.Id, name, strings.Join(known, ", "))
}
