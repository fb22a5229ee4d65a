package worker

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// fetchedSegments is a local file with an attempt's copy of the segments that other workers hold. They cannot be
// streamed to the child, since a merge reads all segments at once and a worker sends one after another. The file stays
// mostly in the page cache, and does not count towards the task's memory.
type fetchedSegments struct {
	path    string
	extents map[*model.Outcome]exchange.Extent
}

// isRemote reports whether a winner's file is on another worker.
func (a *attempt) isRemote(winner *model.Outcome) bool {
	return winner.Location != nil && winner.Location.ShuffleDir != a.job.shuffleDir.ID
}

// partition returns which partition of a winner's file the attempt reads.
func (a *attempt) partition(winner *model.Outcome) int32 {
	return a.inputs[slices.IndexFunc(a.inputs, func(input model.StageInput) bool { return input.Stage == winner.Claim.Stage })].Partition
}

// fetch copies the remote segments. It comes before the user's code, so that this never runs on input that turns out to
// be incomplete.
func (a *attempt) fetch(ctx context.Context) (*fetchedSegments, error) {
	f := &fetchedSegments{extents: map[*model.Outcome]exchange.Extent{}}
	if !slices.ContainsFunc(a.sources, a.isRemote) {
		return f, nil
	}
	if err := os.MkdirAll(a.job.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(a.job.dir, "fetched-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f.path = file.Name()
	var end int64
	for _, input := range a.inputs {
		base := end
		request := exchange.Request{
			Spec: a.spec, Partition: input.Partition, Into: io.NewOffsetWriter(file, base),
			LookUpAddress: a.job.addressOf, OnProgress: a.stall.noteProgress,
		}
		for _, winner := range a.sources {
			if winner.Claim.Stage == input.Stage && a.isRemote(winner) {
				request.Winners = append(request.Winners, winner)
			}
		}
		extents, err := a.config.Exchange.Fetch(ctx, request)
		if err != nil {
			f.remove()
			return nil, err
		}
		for i, extent := range extents {
			extent.Offset += base
			f.extents[request.Winners[i]] = extent
			end = max(end, extent.Offset+extent.Length)
		}
	}
	return f, nil
}

func (f *fetchedSegments) remove() {
	if f.path != "" {
		_ = os.Remove(f.path) // If this fails, the file is removed with the job's directory.
	}
}

func (j *jobCache) addressOf(ctx context.Context, shuffleDir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := j.config.Coordinator.ReadJob(ctx, &model.ReadJobRequest{Job: j.id, ShuffleDir: shuffleDir})
	return reply.GetShuffleDirAddress(), err
}
