package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// followFlags belong to the commands that set a job going.
type followFlags struct {
	slots               positive
	detach, json, quiet bool
}

func (f *followFlags) register(cmd *cobra.Command) {
	f.slots = positive(defaultSlots())
	cmd.Flags().Var(&f.slots, "slots", "run `N` tasks at once, with no cluster")
	cmd.Flags().BoolVar(&f.detach, "detach", false, "print the job's id, and leave it running")
	jsonFlag(cmd, &f.json)
	quietFlag(cmd, &f.quiet)
	completeFlag(cmd, cobra.NoFileCompletions, "slots")
}

// checkSlots refuses --slots where it would have no effect.
func (a *app) checkSlots(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("slots") && !cmd.Flags().Changed("sample") && a.clusterFile() != "" {
		return usageError(cmd, errors.New("--slots is for jobs on this machine; on a cluster, give it to `sheaf worker`"))
	}
	return nil
}

func quietFlag(cmd *cobra.Command, quiet *bool) {
	cmd.Flags().BoolVarP(quiet, "quiet", "q", false, "show only warnings and errors")
}

// A follower shows a job until it ends, and turns that end into an exit status.
type follower struct {
	*app
	followFlags
	job *client.Job
	// name is what other commands know the job by: its output or its id.
	name string
	// began is when this command set the job going, if it did.
	began time.Time
	// deliver, if set, prints the result.
	deliver func() error
}

func (f *follower) follow(ctx context.Context) error {
	f.started.Store(true)
	if f.job.How == client.Skipped {
		return f.skip()
	}
	announce(f.stderr, f.job.Revision, f.quiet)
	if f.detach {
		return f.leave(ctx)
	}
	status, err := f.watch(ctx)
	switch {
	case err == nil:
	case ctx.Err() != nil && f.job.OnCluster():
		return exitf(exitInterrupted, "interrupted; job %s is still running on the cluster.\n"+
			"Follow it with `sheaf wait %s`, or stop it with `sheaf cancel %[2]s`.", f.job.ID, f.stderr.Argument(f.name))
	case ctx.Err() != nil && f.onlyWatches():
		return exitf(exitInterrupted, "interrupted; job %s goes on without this command", f.job.ID)
	case ctx.Err() != nil:
		return exitf(exitInterrupted, "interrupted; run the same command to resume job %s", f.job.ID)
	case errors.Is(err, client.ErrInterrupted):
		return exitf(exitFailed, "job %s was interrupted; resume it with `sheaf retry %s`", f.job.ID, f.stderr.Argument(f.name))
	default:
		return &exit{exitFailed, err}
	}
	if f.json {
		if err := printJSON(newStatusJSON(status)); err != nil && status.State == model.State_STATE_SUCCEEDED {
			return err
		}
	}
	switch status.State {
	case model.State_STATE_SUCCEEDED:
		return f.succeed(status)
	case model.State_STATE_CANCELLED:
		if f.deliver != nil { // retry would not print the result
			return exitf(exitFailed, "job %s was cancelled; run the same command to resume it", f.job.ID)
		}
		return exitf(exitFailed, "job %s was cancelled; resume it with `sheaf retry %s`", f.job.ID, f.stderr.Argument(f.name))
	}
	f.stderr.Failure(status, f.name)
	f.stderr.KeepThrough(status, f.job.Planned)
	return &exit{status: exitFailed}
}

func (f *follower) onlyWatches() bool {
	return f.job.How == client.Attached || f.job.How == client.Found
}

func (f *follower) leave(ctx context.Context) error {
	if f.job.OnCluster() {
		f.stderr.Waiting(f.job.Latest)
	} else if f.json { // its own process has taken it over since
		if _, err := f.job.Status(ctx); err != nil {
			return &exit{exitFailed, err}
		}
	}
	if f.json {
		return printJSON(newStatusJSON(f.job.Latest))
	}
	f.stdout.Linef("%s", f.job.ID)
	return nil
}

// watch waits for the job's end, and shows its progress meanwhile.
func (f *follower) watch(ctx context.Context) (*model.Status, error) {
	if f.job.How == client.Replaced {
		f.stderr.Linef("The output held an unfinished job with other input or splits, or one that cannot go on. Starting afresh.")
	}
	if f.quiet && !f.job.OnCluster() {
		return f.job.Wait(ctx, func(*model.Status) {})
	}
	progress := f.progress()
	defer progress.Close()
	status, err := f.job.Wait(ctx, func(s *model.Status) { progress.Update(s, time.Now()) })
	if err == nil {
		progress.Update(status, time.Now())
	}
	return status, err
}

func (f *follower) progress() *display.Progress {
	switch {
	case f.quiet: // a cluster's job may wait for ever, which is worth a warning
		return f.stderr.Waits()
	case f.job.How == client.Fresh || f.job.How == client.Replaced:
		return f.stderr.Progress(nil, f.began)
	case f.job.Outdated:
		f.stderr.Linef("Resuming job %s. An older version of Sheaf began it, so its finished tasks may run again.", f.job.ID)
	case f.job.How == client.Resumed:
		f.stderr.Resumed(f.job.Latest)
	case f.job.How == client.Attached:
		f.stderr.Linef("Attached to job %s, which is already running.", f.job.ID)
	}
	return f.stderr.Progress(f.job.Latest, time.Now())
}

func (f *follower) succeed(status *model.Status) error {
	took, output := time.Since(f.began), status.Output
	if f.onlyWatches() {
		took = time.Duration(status.EndedAt - status.SubmittedAt)
	}
	// Warnings matter also to whoever reads only the head of the result.
	defer f.stderr.Warnings(status, f.name)
	if f.deliver != nil {
		if err := f.deliver(); err != nil {
			return err
		}
		output = ""
	}
	if !f.quiet {
		f.stderr.Summary(status, output, took)
	}
	return nil
}
