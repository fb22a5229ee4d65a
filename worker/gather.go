package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/system/parallel"
)

// Before a child starts, its worker copies most of the task's segments into one file. Those of other workers cannot be
// streamed, since a merge reads all segments at once and a worker sends one after another. And to copy a small one
// costs less than to pass its descriptor. So the child asks only for a few large segments, which it reads in place.
const (
	smallSegment = 128 << 10
	// maxInPlace leaves half of the usual smallest limit on descriptors, 256, to the rest of the child.
	maxInPlace = 128
	// parallelReads hides the latency of S3 or of a shared file system.
	parallelReads = 8
)

// A gathering is the copying of one attempt's segments.
type gathering struct {
	*attempt
	into *gatheredFile
	// extents says where each of the sources' segments is. A reducer's empty ones have no length.
	extents []exchange.Extent
	// inPlace counts the large segments that have been found.
	inPlace atomic.Int32
}

// gather completes the task with its segments, and drops from the sources those that have nothing for a reducer. It
// comes before the user's code, so that this never runs on input that turns out to be incomplete.
func (a *attempt) gather(ctx context.Context, task *model.Task, into *gatheredFile) error {
	if len(a.sources) == 0 {
		return nil
	}
	g := &gathering{attempt: a, into: into, extents: make([]exchange.Extent, len(a.sources))}
	if err := g.fetchRemote(ctx); err != nil {
		return err
	}
	if err := g.copyStored(ctx); err != nil {
		return err
	}
	gathered := &model.Gathered{Data: into.data, MustOpen: into.file != nil}
	kept := a.sources[:0]
	for i, winner := range a.sources {
		if extent := g.extents[i]; extent.Length > 0 || !a.merges(a.inputOf(winner)) {
			kept = append(kept, winner)
			gathered.Offsets = append(gathered.Offsets, extent.Offset)
			gathered.Lengths = append(gathered.Lengths, extent.Length)
		}
	}
	a.sources, task.Gathered = kept, gathered
	if a.stage.Kind == model.Stage_KIND_REDUCE {
		task.Segments = int32(len(kept))
	}
	return nil
}

// isRemote reports whether a winner's file is on another worker.
func (a *attempt) isRemote(winner *model.Outcome) bool {
	return winner.Location != nil && winner.Location.ShuffleDir != a.job.shuffleDir.ID
}

// inputOf returns the input that a winner's file belongs to.
func (a *attempt) inputOf(winner *model.Outcome) model.StageInput {
	return a.inputs[slices.IndexFunc(a.inputs, func(input model.StageInput) bool { return input.Stage == winner.Claim.Stage })]
}

// merges reports whether an input is a reducer's map output, of which it need not see the empty segments.
func (a *attempt) merges(input model.StageInput) bool {
	return a.stage.Kind == model.Stage_KIND_REDUCE && input.Role == model.Data
}

func (g *gathering) fetchRemote(ctx context.Context) error {
	for _, input := range g.inputs {
		request := exchange.Request{
			Spec: g.spec, Partition: input.Partition, Into: g.into, LookUpAddress: g.job.addressOf, OnProgress: g.stall.noteProgress,
		}
		if g.merges(input) {
			request.Reducers = g.stage.Tasks
		}
		var places []int
		for i, winner := range g.sources {
			if winner.Claim.Stage == input.Stage && g.isRemote(winner) {
				request.Winners = append(request.Winners, winner)
				places = append(places, i)
			}
		}
		if len(places) == 0 {
			continue
		}
		fetch := g.config.Exchange.Fetch
		if isLookup(input) {
			fetch = g.fetchLookup
		}
		extents, err := fetch(ctx, request)
		if err != nil {
			return err
		}
		for i, place := range places {
			g.extents[place] = extents[i]
		}
	}
	return nil
}

func (j *jobCache) addressOf(ctx context.Context, shuffleDir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := j.config.Coordinator.ReadJob(ctx, &model.ReadJobRequest{Job: j.id, ShuffleDir: shuffleDir})
	return reply.GetShuffleDirAddress(), err
}

// copyStored copies the segments that are in this worker's shuffle directory or in the job's storage.
func (g *gathering) copyStored(ctx context.Context) error {
	var missing []int
	files := 0
	for i, winner := range g.sources {
		if g.isRemote(winner) {
			continue
		}
		files++
		segment, found := g.job.shuffleDir.Cache.Find(fileOf(winner), int(g.inputOf(winner).Partition))
		if !found || !g.needsNoFile(i, segment) {
			missing = append(missing, i)
		} else if err := g.copyCached(i, segment); err != nil {
			return err
		}
	}
	return parallel.For(len(missing), parallelReads, func(n int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return g.copyFromFile(ctx, missing[n], files)
	})
}

// fileOf names a file by its winner, and not by its maker, so that nothing cached outlasts a report that it is corrupt.
func fileOf(winner *model.Outcome) shuffle.FileID {
	return shuffle.FileID{Job: winner.Claim.Job, Attempt: winner.Claim.Attempt}
}

// needsNoFile reports whether a segment is empty, is in memory, or can be read in place. It records the last.
func (g *gathering) needsNoFile(i int, segment shuffle.Segment) bool {
	if segment.Length > smallSegment && g.inPlace.Add(1) <= maxInPlace {
		g.extents[i] = exchange.Extent{Offset: child.NotGathered, Length: segment.Length}
		return true
	}
	return segment.Data != nil || g.isEmpty(i, segment)
}

func (g *gathering) isEmpty(i int, segment shuffle.Segment) bool {
	return segment.Length == shuffle.EmptySegment && g.merges(g.inputOf(g.sources[i]))
}

func (g *gathering) copyCached(i int, segment shuffle.Segment) error {
	if segment.Data == nil || g.isEmpty(i, segment) {
		return nil
	}
	g.extents[i] = exchange.Extent{Offset: g.into.Reserve(segment.Length), Length: segment.Length}
	_, err := g.into.WriteAt(segment.Data, g.extents[i].Offset)
	return err
}

var copyBuffers = sync.Pool{New: func() any { return new([smallSegment]byte) }}

func (g *gathering) copyFromFile(ctx context.Context, i, files int) error {
	defer g.stall.noteProgress()
	winner := g.sources[i]
	source, segment, err := g.openSegment(ctx, winner, files)
	if err != nil {
		return err
	}
	defer source.Close()
	if g.needsNoFile(i, segment) {
		return g.copyCached(i, segment)
	}
	stream, err := source.Range(segment.Offset, segment.Length)
	if err != nil {
		return err
	}
	extent := exchange.Extent{Offset: g.into.Reserve(segment.Length), Length: segment.Length}
	g.extents[i] = extent
	buffer := copyBuffers.Get().(*[smallSegment]byte)
	defer copyBuffers.Put(buffer)
	for done := int64(0); done < extent.Length; done += smallSegment {
		part := buffer[:min(smallSegment, extent.Length-done)]
		if _, err := io.ReadFull(storage.Watched(ctx, stream), part); err != nil {
			return g.unreadable(winner, source, err)
		}
		if _, err := g.into.WriteAt(part, extent.Offset+done); err != nil {
			return err
		}
	}
	return nil
}

// openSegment opens a winner's file, and finds the attempt's segment. files is how many it reads from the same storage.
func (a *attempt) openSegment(ctx context.Context, winner *model.Outcome, files int) (storage.Source, shuffle.Segment, error) {
	source, err := a.storage.Shuffle.Open(ctx, winner.Maker())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, shuffle.Segment{}, a.lost(winner, err)
	}
	if err != nil {
		return nil, shuffle.Segment{}, err // This worker may lack the storage, which must not make others redo good work.
	}
	segment, err := a.job.shuffleDir.Cache.Load(fileOf(winner), int(a.inputOf(winner).Partition), source, winner.Result.GetSize(), files)
	if err != nil {
		defer source.Close()
		return nil, shuffle.Segment{}, a.unreadable(winner, source, err)
	}
	return source, segment, nil
}

func (a *attempt) unreadable(winner *model.Outcome, source storage.Source, err error) error {
	if _, classified := errors.AsType[*model.Problem](err); classified {
		return err // The storage has failed, and the file may be sound.
	}
	return a.lost(winner, fmt.Errorf("%s: %w", source.Name(), err))
}

func (a *attempt) lost(winner *model.Outcome, cause error) error {
	problem := model.Problemf(model.Problem_CLASS_INPUT_LOST,
		"the output of %s is lost: %v", a.spec.TaskName(winner.Claim.Stage, winner.Claim.Task), cause)
	problem.LostSource = winner.Claim
	return problem
}
