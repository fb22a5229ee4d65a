package worker

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// Every map of a hash join reads all of its right side. So a worker fetches that once, and a child builds its table once.

func isLookup(input model.StageInput) bool { return input.Role == model.LookupTable }

// lookupDigest is for model.Task. It is 0 unless the attempt has a hash join.
func (a *attempt) lookupDigest() uint64 {
	i := slices.IndexFunc(a.inputs, isLookup)
	if i < 0 {
		return 0
	}
	covered := fmt.Appendf(nil, "%s %d %d", a.claim.Job, a.claim.Revision, a.claim.Stage)
	for _, winner := range a.winnersRead[a.inputs[i].Stage] {
		covered = fmt.Append(covered, " ", winner.Result.GetDigest())
	}
	return xxh3.Hash(covered)
}

// A lookupCopy is a file in the job's directory with the right side's remote segments, which children read in place.
type lookupCopy struct {
	path string
	// extents is by the task that wrote each.
	extents map[model.TaskID]exchange.Extent
}

// fetchLookup is Exchange.Fetch for the right side of a hash join. It sets a.lookupCopy.
func (a *attempt) fetchLookup(ctx context.Context, request exchange.Request) (extents []exchange.Extent, err error) {
	// The key names the attempts, so that a file which was damaged and made again is fetched again.
	var key []byte
	for _, winner := range request.Winners {
		key = fmt.Append(key, winner.Claim.TaskID(), winner.Claim.Attempt)
	}
	isThere := func(c *lookupCopy) bool {
		_, err := os.Stat(c.path)
		return err == nil
	}
	a.lookupCopy, err = a.job.lookups.get(ctx, string(key), isThere, func() (*lookupCopy, error) { return a.job.copyLookup(ctx, request) })
	if err != nil {
		return nil, err
	}
	for _, winner := range request.Winners {
		extents = append(extents, exchange.Extent{Offset: child.NotGathered, Length: a.lookupCopy.extents[winner.Claim.TaskID()].Length})
	}
	return extents, nil
}

func (j *jobCache) copyLookup(ctx context.Context, request exchange.Request) (*lookupCopy, error) {
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(j.dir, "lookup-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	request.Into, request.OnProgress = &gatheredFile{file: file}, func() { j.blobReads.Add(1) }
	extents, err := j.config.Exchange.Fetch(ctx, request)
	if err != nil {
		_ = os.Remove(file.Name()) // If this fails, the file is removed with the job's directory.
		return nil, err
	}
	copied := &lookupCopy{path: file.Name(), extents: map[model.TaskID]exchange.Extent{}}
	for i, winner := range request.Winners {
		copied.extents[winner.Claim.TaskID()] = extents[i]
	}
	return copied, nil
}

// giveCopy is giveSegment for one that is in f.lookupCopy.
func (f *attemptFiles) giveCopy(winner *model.Outcome, give func(*os.File, int64)) error {
	// Each segment needs a descriptor of its own, since the child's copy of a descriptor shares its offset.
	source, err := storage.SourceOf(os.Open(f.lookupCopy.path))
	if err != nil {
		return err
	}
	extent := f.lookupCopy.extents[winner.Claim.TaskID()]
	return f.read(source, extent.Offset, extent.Length, give)
}
