package client

import (
	"context"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// Preview returns what Start would reuse, or nil if it would look for nothing. It changes nothing.
// done says that Start would end at once.
func (c *Client) Preview(ctx context.Context, planned *plan.Planned, rerun plan.Rerun) (_ *reuse.Report, done bool, err error) {
	if planned.Spec.Output == "" || rerun.Fresh {
		return nil, false, nil
	}
	output, err := outputs.At(planned.Spec.Output)
	if err != nil {
		return nil, false, err
	}
	state, _ := output.Inspect(ctx) // Start reports what is wrong with the output.
	job, err := c.stoppedOwner(ctx, planned.Spec.Output, state)
	if err != nil || job == nil && !planned.Spec.Incremental {
		return nil, false, err
	}
	report, err := walk(ctx, planned, output, job, rerun)
	if err != nil {
		return nil, false, err
	}
	return report, report.Done(state) != nil, nil
}

// stoppedOwner returns the output's owner if Start would go on with that job, or else nil.
func (c *Client) stoppedOwner(ctx context.Context, output string, state storage.OutputState) (*reuse.Job, error) {
	if state.Owner == nil || c.checkOwner(output, state.Owner) != nil {
		return nil, nil
	}
	owner, err := c.byID(ctx, state.Owner.Job)
	if err != nil {
		return nil, storage.Ignore(err, ErrNoJob)
	}
	defer owner.Close()
	status := owner.Latest
	if running(status) && !status.Interrupted || committing(status) || !sameDirectory(status.Output, output) {
		return nil, nil
	}
	stored, err := owner.storedSpec(ctx)
	if err != nil {
		return nil, err
	}
	job, err := owner.records(ctx, stored, status)
	if errors.Is(err, errForgotten) {
		return nil, nil
	}
	return job, err
}
