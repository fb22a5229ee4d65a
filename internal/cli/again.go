package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// againFlags say what to do about an earlier run on the same output.
type againFlags struct {
	keepThrough                     text
	keepFinished, skipIfDone, fresh bool
}

func (f *againFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.fresh, "fresh", false, "keep nothing of an unfinished job")
	flags.BoolVar(&f.skipIfDone, "skip-if-done", false, "do nothing if the same job, on the same input,\nhas finished the output")
	flags.BoolVar(&f.keepFinished, "keep-finished", false, "after a fix, keep the changed stage's\nfinished tasks")
	flags.Var(&f.keepThrough, "keep-through", "after a fix, keep the stages up to `STAGE`")
	completeFlag(cmd, cobra.NoFileCompletions, "keep-through")
}

func (f *runFlags) options() client.Options {
	return client.Options{
		Overwrite: f.overwrite, Detach: f.detach, SkipIfDone: f.again.skipIfDone, Fresh: f.again.fresh,
		Keep: plan.Keep{Through: string(f.again.keepThrough), Finished: f.again.keepFinished},
	}
}

// spoolKey is the same for a job that prints its result and for that job after a fix, so that the two share a spool.
func spoolKey(spec *model.Spec) string {
	first := spec.Steps[0]
	if first.Binary != "" {
		return spec.Splits + " go " + spec.Name
	}
	return spec.Splits + " " + first.Builtin
}

// dryRun prints the plan, and what would become of a stopped job that has the output.
func (a *app) dryRun(ctx context.Context, site *site, planned *plan.Planned, flags *runFlags) (err error) {
	var revision *plan.Revision
	if planned.Spec.Output != "" && !flags.again.fresh {
		if revision, err = site.Foresee(ctx, planned, flags.options().Keep); err != nil {
			return err
		}
	}
	if flags.json {
		j := newPlanJSON(planned)
		j.Revision = newRevisionJSON(revision)
		return printJSON(j)
	}
	a.stdout.DryRun(planned.Spec, planned.SplitSize, planned.Shipped)
	announce(a.stdout, revision, false)
	return nil
}

func announce(p *display.Printer, r *plan.Revision, quiet bool) {
	if r == nil {
		return
	}
	p.NotKept(r.From, r.NextRevision, r.Obstacles)
	if !quiet {
		p.Revision(r.From, r.NextRevision, r.Changed)
	}
}

// skip answers for a job that had already succeeded.
func (f *follower) skip() error {
	switch {
	case f.json:
		return printJSON(newStatusJSON(f.job.Latest))
	case f.detach:
		f.stdout.Linef("%s", f.job.ID)
	case !f.quiet:
		f.stderr.Linef("Nothing to do: job %s made %s, with the same code and input.", f.job.ID, f.stderr.Argument(f.name))
	}
	return nil
}

type revisionJSON struct {
	Job     string   `json:"job"`
	Changed []string `json:"changed"`
	// Kept is the number of finished tasks that are kept, by stage.
	Kept map[string]int64 `json:"kept"`
}

func newRevisionJSON(r *plan.Revision) *revisionJSON {
	if r == nil {
		return nil
	}
	j := &revisionJSON{Job: r.From.Id, Changed: append([]string{}, r.Changed...), Kept: map[string]int64{}}
	for _, stage := range r.From.Stages[:r.Keep] {
		j.Kept[stage.Name] = stage.Done
	}
	return j
}
