package worker

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// fetchedSegments is an attempt's copy of the segments that other workers hold. A merge reads all of its segments by turns, and
// a worker sends one after another, so they meet in a file: mostly in the page cache, and outside the task's memory.
type fetchedSegments struct {
	path    string
	extents map[*model.Outcome]exchange.Extent
}

// isRemote reports whether a winner's file lies on another worker.
func (a *attempt) isRemote(winner *model.Outcome) bool {
	return winner.Location != nil && winner.Location.ShuffleDir != a.job.shuffleDir.ID
}

// partition is the one that the attempt reads of a source.
func (a *attempt) partition(winner *model.Outcome) int32 {
	return a.inputs[max(slices.Index(a.stage.Reads, winner.Claim.Stage), 0)].Partition
}

// fetch comes before the user's code, which so never runs on input that turns out to be missing.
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
	for _, feed := range a.inputs {
		base := end
		order := exchange.Request{
			Spec: a.spec, Partition: feed.Partition, Into: io.NewOffsetWriter(file, base), LookUpAddress: a.job.addressOf, OnProgress: a.stall.tick,
		}
		for _, winner := range a.sources {
			if winner.Claim.Stage == feed.Stage && a.isRemote(winner) {
				order.Winners = append(order.Winners, winner)
			}
		}
		extents, err := a.config.Exchange.Fetch(ctx, order)
		if err != nil {
			f.remove()
			return nil, err
		}
		for i, extent := range extents {
			extent.Offset += base
			f.extents[order.Winners[i]], end = extent, max(end, extent.Offset+extent.Length)
		}
	}
	return f, nil
}

// open gives each segment a descriptor of its own, since the child's copy shares its offset.
func (f *fetchedSegments) open() (storage.Source, error) { return storage.SourceOf(os.Open(f.path)) }

func (f *fetchedSegments) remove() {
	if f.path != "" {
		_ = os.Remove(f.path) // What stays goes with the job's directory.
	}
}

func (j *jobCache) addressOf(ctx context.Context, holder string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := j.config.Coordinator.ReadJob(ctx, &model.ReadJobRequest{Job: j.id, ShuffleDir: holder})
	return reply.GetShuffleDirAddress(), err
}
