// Package follow shows a job's progress until it ends, and turns that end into an exit status.
// It does not know how the job was planned or submitted.
package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// Flags belong to the commands that start or resume a job.
type Flags struct {
	Slots               flagtype.Positive
	Offers              flagtype.Resources
	Detach, JSON, Quiet bool

	slotsFlag *pflag.Flag
}

func (f *Flags) Register(cmd *cobra.Command) {
	f.Slots = flagtype.Positive(machine.DefaultSlots())
	cmd.Flags().Var(&f.Slots, "slots", "run `N` tasks at once, with no cluster")
	f.slotsFlag = cmd.Flags().Lookup("slots")
	cmd.Flags().Var(&f.Offers, "offers", "with no cluster, the `LIST` of what this machine\nhas for needs (default: what it shows)")
	cmd.Flags().BoolVar(&f.Detach, "detach", false, "print the job's id, and leave it running")
	app.JSONFlag(cmd, &f.JSON)
	QuietFlag(cmd, &f.Quiet)
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "slots", "offers")
}

// LocalSlots is --slots, whose default follows --offers.
func (f *Flags) LocalSlots() int {
	if f.slotsFlag.Changed {
		return int(f.Slots)
	}
	return machine.SlotsFor(f.Offers.Value)
}

// CheckSlots refuses --slots and --offers where they would have no effect.
func CheckSlots(a *app.App, cmd *cobra.Command) error {
	for _, name := range []string{"slots", "offers"} {
		if cmd.Flags().Changed(name) && !cmd.Flags().Changed("sample") && a.ClusterFile() != "" {
			return app.UsageError(cmd, fmt.Errorf("--%s is for jobs on this machine; on a cluster, give it to `sheaf worker`", name))
		}
	}
	return nil
}

func QuietFlag(cmd *cobra.Command, quiet *bool) {
	cmd.Flags().BoolVarP(quiet, "quiet", "q", false, "show only warnings and errors")
}

// A Follower shows a job until it ends, and turns that end into an exit status.
type Follower struct {
	*app.App
	Flags
	Job *client.Handle
	// Name is what other commands know the job by: its output or its id.
	Name string
	// Began is when this command started or resumed the job, if it did.
	Began time.Time
	// Fresh says that the user expects nothing to be reused, and so need not be told.
	Fresh bool
	// Deliver, if set, prints the result.
	Deliver func() error
}

// Follow returns nil if the job succeeds, or is left running with --detach.
func (f *Follower) Follow(ctx context.Context) error {
	f.Started.Store(true)
	if f.Job.Action == client.Skipped {
		return f.skip()
	}
	if f.Job.Action != client.Resumed && !f.Fresh {
		Announce(f.Stderr, f.Job.Reuse, f.Quiet)
	}
	if f.Job.AwaitsUpload() {
		if err := f.upload(ctx); err != nil {
			return err
		}
	}
	if f.Detach && f.Job.Latest.GetState() != model.State_STATE_CANCELLED { // It may have been, during the upload.
		return f.detach(ctx)
	}
	status, err := f.watch(ctx)
	switch {
	case err == nil:
	case ctx.Err() != nil && f.onCluster():
		return app.Exitf(app.ExitInterrupted, "interrupted; job %s is still running on the cluster.\n"+
			"Follow it with `sheaf wait %s`, or stop it with `sheaf cancel %[2]s`.", f.Job.ID, f.Stderr.Argument(f.Name))
	case ctx.Err() != nil && f.onlyWatches():
		return app.Exitf(app.ExitInterrupted, "interrupted; job %s goes on without this command", f.Job.ID)
	case ctx.Err() != nil:
		return app.Exitf(app.ExitInterrupted, "interrupted; run the same command to resume job %s", f.Job.ID)
	case errors.Is(err, client.ErrInterrupted):
		return app.Exitf(app.ExitFailed, "job %s was interrupted; resume it with `sheaf retry %s`", f.Job.ID, f.Stderr.Argument(f.Name))
	default:
		return &app.Exit{Status: app.ExitFailed, Err: err}
	}
	if f.JSON {
		if err := app.PrintJSON(schema.NewStatus(status)); err != nil && status.State == model.State_STATE_SUCCEEDED {
			return err
		}
	}
	switch status.State {
	case model.State_STATE_SUCCEEDED:
		return f.succeed(status)
	case model.State_STATE_CANCELLED:
		if f.Deliver != nil { // retry would not print the result
			return app.Exitf(app.ExitFailed, "job %s was cancelled; run the same command to resume it", f.Job.ID)
		}
		return app.Exitf(app.ExitFailed, "job %s was cancelled; resume it with `sheaf retry %s`", f.Job.ID, f.Stderr.Argument(f.Name))
	}
	f.Stderr.Failure(status, f.Name)
	f.Stderr.SuggestKeepThrough(status, f.Job.Planned)
	return &app.Exit{Status: app.ExitFailed}
}

// onlyWatches reports whether another command started the job.
func (f *Follower) onlyWatches() bool {
	return f.Job.Action == client.Attached || f.Job.Action == client.Found
}

// detach reports a job that is left running.
func (f *Follower) detach(ctx context.Context) error {
	if f.onCluster() {
		f.Stderr.Waiting(f.Job.Latest)
	} else if f.JSON { // A background process has taken the job over, so the last status is out of date.
		if _, err := f.Job.Status(ctx); err != nil {
			return &app.Exit{Status: app.ExitFailed, Err: err}
		}
	}
	return f.printJob()
}

// printJob prints the job's status for --json, and otherwise its id.
func (f *Follower) printJob() error {
	if f.JSON {
		return app.PrintJSON(schema.NewStatus(f.Job.Latest))
	}
	f.Stdout.Linef("%s", f.Job.ID)
	return nil
}

// watch waits for the job's end, and shows its progress meanwhile.
func (f *Follower) watch(ctx context.Context) (*model.Status, error) {
	if f.Job.Action == client.Replaced {
		f.Stderr.Linef("The output held an unfinished job that cannot go on. Starting afresh.")
	}
	if f.Quiet && !f.onCluster() {
		return f.Job.Wait(ctx, func(*model.Status) {})
	}
	progress := f.progress()
	defer progress.Close()
	status, err := f.Job.Wait(ctx, func(s *model.Status) { progress.Update(s, time.Now()) })
	if err == nil {
		progress.Update(status, time.Now())
	}
	return status, err
}

func (f *Follower) progress() *display.Progress {
	switch {
	case f.Quiet: // a cluster's job may wait for ever, which is worth a warning
		return f.Stderr.WaitReasons()
	case f.Job.Action == client.Submitted || f.Job.Action == client.Replaced:
		return f.Stderr.Progress(nil, f.Began)
	case f.Job.OldFormat:
		f.Stderr.Linef("Resuming job %s. An older version of Sheaf began it, so its finished tasks may run again.", f.Job.ID)
	case f.Job.Action == client.Resumed:
		f.Stderr.Resumed(f.Job.Latest, f.Job.Reuse)
	case f.Job.Action == client.Attached:
		f.Stderr.Linef("Attached to job %s, which is already running.", f.Job.ID)
	}
	return f.Stderr.Progress(f.Job.Latest, time.Now())
}

func (f *Follower) succeed(status *model.Status) error {
	took := time.Since(f.Began)
	output := status.Output
	if f.onlyWatches() {
		took = status.Took(time.Now())
	}
	// The warnings are written even if the reader of the result closes the pipe early.
	defer f.Stderr.Warnings(status, f.Name)
	if f.Deliver != nil {
		f.Stderr.OutputIsTemporary = true
		if err := f.Deliver(); err != nil {
			return err
		}
		output = ""
	}
	if !f.Quiet {
		f.Stderr.Summary(status, output, took)
	}
	return nil
}

// Announce says what has changed since an earlier run, and what is reused. The report may be nil.
func Announce(p *display.Printer, report *reuse.Report, quiet bool) {
	if report == nil {
		return
	}
	if revision := report.Revision; revision != nil {
		p.NotKept(revision.NotKept, revision.Incompatible)
	}
	if !quiet {
		p.Reuse(report)
	}
}

// skip reports a job that had already succeeded, for --skip-if-done and --incremental.
func (f *Follower) skip() error {
	if f.JSON || f.Detach {
		return f.printJob()
	}
	switch {
	case f.Quiet:
	case f.Job.Reuse != nil:
		f.Stderr.NothingNew(f.Job.Reuse, f.Name)
	default:
		f.Stderr.Linef("Nothing to do: job %s made %s, with the same code and input.", f.Job.ID, f.Stderr.Argument(f.Name))
	}
	return nil
}

func (f *Follower) onCluster() bool { return f.ClusterFile() != "" }
