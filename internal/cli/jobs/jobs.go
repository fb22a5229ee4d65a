// Package jobs has the commands for jobs that already exist: jobs, status, wait, cancel, retry, cat and ui.
// It never plans a job.
package jobs

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/follow"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

type Commands struct{ *app.App }

func (a Commands) Jobs() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "jobs",
		Short:             "List the jobs of the last week, oldest first",
		Example:           `  sheaf jobs --json | jq -r '.[] | select(.state == "failed") | .id'`,
		Args:              app.Takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			jobs, err := a.ListJobs(cmd.Context())
			if err != nil {
				return err
			}
			if !asJSON {
				a.Stdout.Jobs(jobs, time.Now())
				return nil
			}
			list := []schema.Status{}
			for _, job := range jobs {
				list = append(list, schema.NewStatus(job))
			}
			return app.PrintJSON(list)
		},
	}
	a.ClusterFlag(cmd, "client")
	app.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a Commands) Status() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status JOB",
		Short:   "Show a job's state, stages and counters",
		Long:    "Show a job's state, stages and counters, the tasks that have been running\nlongest, and why it failed if it did.",
		Example: "  sheaf status counts\n  sheaf status counts --json | jq .counters",
		RunE: func(cmd *cobra.Command, args []string) error {
			reply, err := a.readStatus(cmd, args)
			if err != nil {
				return err
			}
			reply.Status.LostOutput = client.LostOutput(cmd.Context(), reply.Status)
			now := time.Now()
			if asJSON {
				return app.PrintJSON(schema.NewLiveStatus(reply, now))
			}
			a.Stdout.Status(reply.Status, now)
			a.Stdout.LongestRunning(reply, now)
			return nil
		},
	}
	a.TakesJob(cmd, 1, 1)
	app.JSONFlag(cmd, &asJSON)
	return cmd
}

// readStatus returns the last known status of a job that does not answer, as `sheaf jobs` lists it.
func (a Commands) readStatus(cmd *cobra.Command, args []string) (reply *model.WatchResponse, err error) {
	watch := a.WithJob(func(cmd *cobra.Command, job *client.Handle, _ []string) (err error) {
		reply, err = job.Watch(cmd.Context(), &model.WatchRequest{MostRunning: display.LongestShown})
		return err
	})
	err = watch(cmd, args)
	if silent, ok := errors.AsType[*client.NotAnsweringError](err); ok {
		return &model.WatchResponse{Status: silent.Last}, nil
	}
	return reply, err
}

func (a Commands) Wait() *cobra.Command {
	var flags follow.Flags
	cmd := &cobra.Command{
		Use:     "wait JOB",
		Short:   "Wait for a job to end",
		Long:    "Wait for a job to end. The exit status is 0 only if it succeeded.",
		Example: "  sheaf run sort -i in -o sorted --detach\n  sheaf wait sorted",
		RunE: a.WithJob(func(cmd *cobra.Command, job *client.Handle, args []string) error {
			f := follow.Follower{App: a.App, Flags: flags, Job: job, Name: args[0]}
			return f.Follow(cmd.Context())
		}),
	}
	a.TakesJob(cmd, 1, 1)
	app.JSONFlag(cmd, &flags.JSON)
	follow.QuietFlag(cmd, &flags.Quiet)
	return cmd
}

func (a Commands) Cancel() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "cancel JOB",
		Short:   "Stop a job, and keep its finished tasks",
		Long:    "Stop a job. It keeps its finished tasks, for `sheaf retry`.",
		Example: "  sheaf cancel counts",
		RunE: a.WithJob(func(cmd *cobra.Command, job *client.Handle, args []string) error {
			status, err := job.Cancel(cmd.Context())
			switch {
			case err != nil:
				return err
			case status.State == model.State_STATE_RUNNING:
				return app.Exitf(app.ExitRefused, "job %s is publishing its output, and can no longer be cancelled", job.ID)
			case status.State != model.State_STATE_CANCELLED:
				return app.Exitf(app.ExitRefused, "job %s has already %s", job.ID, status.State.Label())
			case asJSON:
				return app.PrintJSON(schema.NewStatus(status))
			}
			a.Stderr.Hintf("Cancelled job %s. Resume it with `sheaf retry %s`.", job.ID, a.Stderr.Argument(args[0]))
			return nil
		}),
	}
	a.TakesJob(cmd, 1, 1)
	app.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a Commands) Retry() *cobra.Command {
	var flags follow.Flags
	var placement follow.Placement
	var upload bool
	cmd := &cobra.Command{
		Use:   "retry JOB",
		Short: "Go on with a failed, cancelled or interrupted job",
		Long: `Go on with a failed, cancelled or interrupted job, and wait for its end.
It keeps its finished tasks, and the code and settings that it started with.
--needs raises its needs, and --priority and --max-running replace its own.`,
		Example: "  sheaf retry counts\n  sheaf retry counts --slots 1 --detach\n  sheaf retry scores --needs memory=16GiB",
		PreRunE: func(cmd *cobra.Command, _ []string) error { return follow.CheckSlots(a.App, cmd) },
		RunE: func(cmd *cobra.Command, args []string) error {
			began := time.Now()
			jobs, err := a.OpenClientWith(flags.LocalSlots(), flags.Offers.Value)
			if err != nil {
				return err
			}
			edit := func(spec *model.Spec) error { return placement.Edit(cmd, spec) }
			editAndCheck := func(spec *model.Spec) error {
				if err := edit(spec); err != nil {
					return err
				}
				if upload && !a.RunsHere() {
					spec.Policy.Upload = true
				}
				return a.CheckNeeds(spec, flags.Offers.Value)
			}
			job, err := jobs.Retry(cmd.Context(), args[0], client.Options{Detach: flags.Detach, EditPolicy: editAndCheck})
			if err != nil {
				return err
			}
			defer job.Close()
			f := follow.Follower{App: a.App, Flags: flags, Job: job, Name: args[0], Began: began}
			f.WarnOfOtherPlacement(cmd.Context(), edit)
			return f.Follow(cmd.Context())
		},
	}
	a.TakesJob(cmd, 1, 1)
	placement.Register(cmd)
	cmd.Flags().BoolVar(&upload, "upload", false, "copy local input to where a cluster's workers\ncan read it, in the output")
	flags.Register(cmd)
	a.SlurmFlag(cmd)
	return cmd
}
