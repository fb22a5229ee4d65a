package lab

import (
	"context"
	"fmt"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	partitions = 10
	taskMemory = 256 << 20
	// The coordinator may touch no file, so the names of the inputs travel in the spec rather than in a staged plan.
	inputsParam = "inputs"
	separator   = "\x00"
	maxNames    = model.MaxSpecBytes - 1<<10
)

// Spec is the lab's job: one map task for each input. Its policy is empty, so attempts have no cap and no backup.
func Spec(inputs []string) (*model.Spec, error) {
	names := strings.Join(inputs, separator)
	if len(names) > maxNames {
		return nil, fmt.Errorf("the inputs' names take %d bytes, and the limit is %d", len(names), maxNames)
	}
	return &model.Spec{
		Format: model.SpecFormat, Name: "lab", Output: ".", Memory: taskMemory, Policy: &model.Policy{},
		Steps: []*model.Step{{Reducers: partitions, Params: map[string]string{inputsParam: names}}},
		Stages: []*model.Stage{
			{Name: "map", Kind: model.Stage_KIND_MAP, Tasks: int32(len(inputs))},
			{Name: "reduce", Kind: model.Stage_KIND_REDUCE, Tasks: partitions, Reads: []int32{0}, WritesParts: true},
			{Name: "commit", Kind: model.Stage_KIND_COMMIT, Tasks: 1, Reads: []int32{1}},
			{Name: "cleanup", Kind: model.Stage_KIND_CLEANUP, Tasks: 1},
		},
	}, nil
}

// Plan is the plan of such a spec. Its pieces hold no lines, since a plugin gets a file's bytes as they are.
func Plan(spec *model.Spec) *model.Plan {
	plan := &model.Plan{}
	for i, name := range strings.Split(spec.Steps[0].Params[inputsParam], separator) {
		plan.Files = append(plan.Files, &model.File{Path: name})
		plan.Splits = append(plan.Splits, &model.Split{Pieces: []*model.Piece{{File: int32(i)}}})
	}
	return plan
}

// OutputName is the file of a partition.
func OutputName(partition int32) string { return fmt.Sprintf("mr-out-%d", partition) }

// A Watcher is a coordinator, in this process or another.
type Watcher interface {
	Watch(context.Context, *model.WatchRequest) (*model.WatchResponse, error)
}

// Await returns nil once the job has succeeded. It calls an unavailable coordinator again for as long as alive returns
// true.
func Await(ctx context.Context, coordinator Watcher, job string, alive func() bool) error {
	for {
		reply, err := coordinator.Watch(ctx, &model.WatchRequest{Job: job, WaitMs: 30_000})
		status := reply.GetStatus()
		switch {
		case status.GetState() == model.State_STATE_SUCCEEDED:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case connect.CodeOf(err) == connect.CodeUnavailable && alive():
			time.Sleep(PollInterval)
		case err != nil:
			return fmt.Errorf("the coordinator stopped before the job ended: %w", err)
		case status.State != model.State_STATE_RUNNING:
			return fmt.Errorf("the job failed: %s", status.Cause.GetProblem().GetMessage())
		}
	}
}

// PollInterval is the time between two calls that poll a coordinator.
const PollInterval = 20 * time.Millisecond
