package client

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Running returns the job's status now, and the attempts that run.
func (j *Handle) Running(ctx context.Context) (*model.Status, []*model.Running, error) {
	response, err := Call(ctx, j.conn, Service.Watch, &model.WatchRequest{Job: j.ID, WithRunning: true})
	if err == nil && running(response.Status) && j.conn.Unattended() {
		return Interrupted(response.Status), nil, nil
	}
	return response.GetStatus(), response.GetRunning(), err
}
