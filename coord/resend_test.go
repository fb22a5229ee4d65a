package coord_test

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// These methods send a call again when a term ends. On a loaded machine, any write may time out and end one.

func (c running) Submit(_ context.Context, request *model.SubmitRequest) (*model.SubmitResponse, error) {
	return testkit.Resend(c.t, c.once.Submit, request)
}

func (c running) Cancel(_ context.Context, request *model.CancelRequest) (*model.CancelResponse, error) {
	return testkit.Resend(c.t, c.once.Cancel, request)
}

func (c running) Retry(_ context.Context, request *model.RetryRequest) (*model.RetryResponse, error) {
	return testkit.Resend(c.t, c.once.Retry, request)
}

func (c running) Watch(_ context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	return testkit.Resend(c.t, c.once.Watch, request)
}

func (c running) ReadJob(_ context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	return testkit.Resend(c.t, c.once.ReadJob, request)
}

func (c running) ListJobs(_ context.Context, request *model.ListJobsRequest) (*model.ListJobsResponse, error) {
	return testkit.Resend(c.t, c.once.ListJobs, request)
}

func (c running) ListOutcomes(_ context.Context, request *model.ListOutcomesRequest) (*model.ListOutcomesResponse, error) {
	return testkit.Resend(c.t, c.once.ListOutcomes, request)
}

func (c running) ClusterStatus(_ context.Context, request *model.ClusterStatusRequest) (*model.ClusterStatusResponse, error) {
	return testkit.Resend(c.t, c.once.ClusterStatus, request)
}
