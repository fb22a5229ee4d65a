package run

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/cli/follow"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
)

// rerunFlags adds the flags that say what to do about an earlier run on the same output.
func rerunFlags(cmd *cobra.Command, rerun *plan.Rerun) {
	flags := cmd.Flags()
	flags.BoolVar(&rerun.Overwrite, "overwrite", false, "replace a finished output")
	flags.BoolVar(&rerun.Fresh, "fresh", false, "keep nothing of an unfinished job")
	flags.BoolVar(&rerun.SkipIfDone, "skip-if-done", false, "do nothing if the same job, on the same input,\nhas finished the output")
	flags.BoolVar(&rerun.Keep.Finished, "keep-finished", false, "after a fix, keep the changed stage's\nfinished tasks")
	flags.Var((*flagtype.NonEmpty)(&rerun.Keep.Through), "keep-through", "after a fix, keep the stages up to `STAGE`")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "keep-through")
}

// dryRun prints the plan, and what would become of a stopped job that has the output.
func (a Commands) dryRun(ctx context.Context, jobs *app.Client, planned *plan.Planned, flags *runFlags) (err error) {
	var diff *plan.Diff
	if planned.Spec.Output != "" && !flags.rerun.Fresh {
		if diff, err = jobs.PreviewRevision(ctx, planned, flags.rerun.Keep); err != nil {
			return err
		}
	}
	if flags.JSON {
		j := schema.NewPlan(planned)
		j.Revision = schema.NewRevision(diff)
		return app.PrintJSON(j)
	}
	a.Stdout.DryRun(planned.Spec, planned.SplitSize, planned.Shipped)
	follow.Announce(a.Stdout, diff, false)
	return nil
}
