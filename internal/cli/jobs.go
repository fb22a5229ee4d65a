package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const aboutJob = "\nJOB is a job's id or its output directory."

func (a *app) jobsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "jobs",
		Short:             "List the jobs of the last week, oldest first",
		Example:           `  sheaf jobs --json | jq -r '.[] | select(.state == "failed") | .id'`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			jobs, err := a.listJobs(cmd.Context())
			if err != nil {
				return err
			}
			if !asJSON {
				a.stdout.Jobs(jobs, time.Now())
				return nil
			}
			list := []statusJSON{}
			for _, job := range jobs {
				list = append(list, newStatusJSON(job))
			}
			return printJSON(list)
		},
	}
	a.clusterFlag(cmd, "client")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) listJobs(ctx context.Context) ([]*model.Status, error) {
	site, err := a.openSite(defaultSlots())
	if err != nil {
		return nil, err
	}
	return site.List(ctx)
}

// jobCommand completes a command whose one argument is a JOB.
func (a *app) jobCommand(cmd *cobra.Command, run func(ctx context.Context, name string) error) *cobra.Command {
	cmd.Long += aboutJob
	cmd.Args = takes(1, 1)
	cmd.ValidArgsFunction = a.completeJob
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args[0]) }
	a.clusterFlag(cmd, "client")
	return cmd
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := a.jobCommand(&cobra.Command{
		Use:     "status JOB",
		Short:   "Show a job's state, stages and counters",
		Long:    "Show a job's state, stages and counters, and why it failed if it did.",
		Example: "  sheaf status counts\n  sheaf status counts --json | jq .counters",
	}, func(ctx context.Context, name string) error {
		return a.withJob(ctx, name, func(job *client.Job) error {
			status, err := job.Status(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(newStatusJSON(status))
			}
			a.stdout.Status(status, time.Now())
			return nil
		})
	})
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) waitCommand() *cobra.Command {
	var flags followFlags
	cmd := a.jobCommand(&cobra.Command{
		Use:     "wait JOB",
		Short:   "Wait for a job to end",
		Long:    "Wait for a job to end. The exit status is 0 only if it succeeded.",
		Example: "  sheaf run sort -i in -o sorted --detach\n  sheaf wait sorted",
	}, func(ctx context.Context, name string) error {
		return a.withJob(ctx, name, func(job *client.Job) error {
			f := follower{app: a, followFlags: flags, job: job, name: name}
			return f.follow(ctx)
		})
	})
	jsonFlag(cmd, &flags.json)
	quietFlag(cmd, &flags.quiet)
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	var asJSON bool
	cmd := a.jobCommand(&cobra.Command{
		Use:     "cancel JOB",
		Short:   "Stop a job, and keep its finished tasks",
		Long:    "Stop a job. It keeps its finished tasks, for `sheaf retry`.",
		Example: "  sheaf cancel counts",
	}, func(ctx context.Context, name string) error {
		return a.withJob(ctx, name, func(job *client.Job) error {
			status, err := job.Cancel(ctx)
			switch {
			case err != nil:
				return err
			case status.State == model.State_STATE_RUNNING:
				return exitf(exitRefused, "job %s is publishing its output, and can no longer be cancelled", job.ID)
			case status.State != model.State_STATE_CANCELLED:
				return exitf(exitRefused, "job %s has already %s", job.ID, status.State.Label())
			case asJSON:
				return printJSON(newStatusJSON(status))
			}
			a.stderr.Hintf("Cancelled job %s. Resume it with `sheaf retry %s`.", job.ID, a.stderr.Argument(name))
			return nil
		})
	})
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) retryCommand() *cobra.Command {
	var flags followFlags
	cmd := a.jobCommand(&cobra.Command{
		Use:   "retry JOB",
		Short: "Go on with a failed, cancelled or interrupted job",
		Long: `Go on with a failed, cancelled or interrupted job, and wait for its end.
It keeps its finished tasks, and the code and settings that it started with.`,
		Example: "  sheaf retry counts\n  sheaf retry counts --slots 1 --detach",
	}, func(ctx context.Context, name string) error {
		began := time.Now()
		site, err := a.openSite(int(flags.slots))
		if err != nil {
			return err
		}
		job, err := site.Retry(ctx, name, client.Options{Detach: flags.detach})
		if err != nil {
			return err
		}
		defer job.Close()
		f := follower{app: a, followFlags: flags, job: job, name: name, began: began}
		return f.follow(ctx)
	})
	flags.register(cmd)
	cmd.PreRunE = a.checkSlots
	return cmd
}
