package follow

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Placement has the flags that say where and when a job's tasks run. None of them changes a result.
type Placement struct {
	Needs       flagtype.Resources
	IgnoreNeeds bool
	Priority    flagtype.Priority
	MaxRunning  flagtype.Positive
}

func (p *Placement) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&p.Needs, "needs", "what each task needs: a `LIST` such as\nmemory=8GiB,cores=4,gpu=1,LABEL")
	flags.BoolVar(&p.IgnoreNeeds, "ignore-needs", false, "run the job as if it stated no needs")
	flags.Var(&p.Priority, "priority", "on a cluster, give free slots to jobs by `LEVEL`:\nhigh, normal or low")
	flags.Var(&p.MaxRunning, "max-running", "run at most `N` of the job's tasks at once")
	app.CompleteFlag(cmd, app.Words("high", "normal", "low"), "priority")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "needs", "max-running")
}

// AddTo is for a job that is about to be planned.
func (p *Placement) AddTo(r *plan.Request) {
	r.Needs, r.IgnoreNeeds = p.Needs.Value, p.IgnoreNeeds
	r.Policy.Priority, r.Policy.MaxRunning = int32(p.Priority), int32(p.MaxRunning)
}

// Edit changes a stored job by those of the flags that were given.
func (p *Placement) Edit(cmd *cobra.Command, spec *model.Spec) error {
	if cmd.Flags().Changed("priority") {
		spec.Policy.Priority = int32(p.Priority)
	}
	if p.MaxRunning > 0 {
		spec.Policy.MaxRunning = int32(p.MaxRunning)
	}
	if p.IgnoreNeeds {
		spec.Policy.StageNeeds = nil
		return nil
	}
	return plan.RaiseNeeds(spec, p.Needs.Value)
}

// WarnOfOtherPlacement warns if the command has attached to a running job that edit would have placed otherwise.
func (f *Follower) WarnOfOtherPlacement(ctx context.Context, edit func(*model.Spec) error) {
	if f.Job.Action != client.Attached {
		return
	}
	stored, err := f.Job.Read(ctx, &model.ReadJobRequest{})
	if err != nil {
		return // Following the job will meet the same trouble.
	}
	wanted := proto.CloneOf(stored.Spec)
	if edit(wanted) == nil && proto.Equal(placementOf(stored.Spec), placementOf(wanted)) {
		return
	}
	f.Stderr.Linef("Warning: job %s keeps its own needs, priority and --max-running while it runs. "+
		"To change them, stop it with `sheaf cancel %s`, and run this again: its finished tasks are kept.", f.Job.ID, f.Stderr.Argument(f.Name))
}

func placementOf(spec *model.Spec) *model.Policy {
	p := spec.Policy
	return &model.Policy{StageNeeds: p.GetStageNeeds(), Priority: p.GetPriority(), MaxRunning: p.GetMaxRunning()}
}
