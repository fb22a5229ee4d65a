package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// workerless is the coordinator of a job that no process runs.
type workerless struct {
	client.Service
	dir string
}

func (w workerless) Watch(ctx context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	response, err := w.Service.Watch(ctx, request)
	if response.GetStatus().GetState() == model.State_STATE_RUNNING {
		response = &model.WatchResponse{Status: interrupted(response.Status, w.dir)}
	}
	return response, err
}

func (w workerless) Cancel(ctx context.Context, request *model.CancelRequest) (*model.CancelResponse, error) {
	return w.Service.Cancel(ctx, &model.CancelRequest{Job: request.Job, InterruptedAt: lastRanAt(w.dir)})
}

// interrupted returns a running job's status as it reads when nothing runs the job.
func interrupted(status *model.Status, dir string) *model.Status {
	status = proto.CloneOf(status)
	status.Interrupted = true
	status.Waiting = fmt.Sprintf("interrupted; run the same command or `sheaf retry %s` to resume it", status.Id)
	for _, stage := range status.Stages {
		stage.Running = 0
	}
	status.InterruptedAt = lastRanAt(dir)
	return status
}

// lastRanAt is when a process last ran the job, or 0 if that is not known.
func lastRanAt(dir string) int64 {
	info, err := os.Stat(filepath.Join(dir, lastRunFile))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// markRunning keeps the time of the job's last-run file fresh, since a process that is killed cannot say when that was.
// The heartbeat would not do: a process that only reads the job writes that too.
func (e *engine) markRunning(ctx context.Context) {
	path := filepath.Join(e.dir, lastRunFile)
	// If these fail, all that is lost is the length of a pause.
	_ = os.WriteFile(path, nil, 0o600)
	touch := func() { _ = os.Chtimes(path, time.Time{}, time.Now()) }
	touch() // The file system's own clock is too coarse to be compared with the job's times.
	defer touch()
	for pause(ctx, heartbeatEvery) == nil {
		touch()
	}
}
