package run

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/cli/follow"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// againFlags say what to do about an earlier run on the same output.
type againFlags struct {
	keepThrough                     flagtype.NonEmpty
	keepFinished, skipIfDone, fresh bool
}

func (f *againFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.fresh, "fresh", false, "keep nothing of an unfinished job")
	flags.BoolVar(&f.skipIfDone, "skip-if-done", false, "do nothing if the same job, on the same input,\nhas finished the output")
	flags.BoolVar(&f.keepFinished, "keep-finished", false, "after a fix, keep the changed stage's\nfinished tasks")
	flags.Var(&f.keepThrough, "keep-through", "after a fix, keep the stages up to `STAGE`")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "keep-through")
}

func (f *runFlags) rerun() plan.Rerun {
	return plan.Rerun{
		Overwrite: f.overwrite, SkipIfDone: f.again.skipIfDone, Fresh: f.again.fresh,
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
func (a Commands) dryRun(ctx context.Context, site *app.Site, planned *plan.Planned, flags *runFlags) (err error) {
	var revision *plan.Diff
	if planned.Spec.Output != "" && !flags.again.fresh {
		if revision, err = site.PreviewRevision(ctx, planned, flags.rerun().Keep); err != nil {
			return err
		}
	}
	if flags.JSON {
		j := schema.NewPlan(planned)
		j.Revision = schema.NewRevision(revision)
		return app.PrintJSON(j)
	}
	a.Stdout.DryRun(planned.Spec, planned.SplitSize, planned.Shipped)
	follow.Announce(a.Stdout, revision, false)
	return nil
}
