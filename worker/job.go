package worker

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A jobCache holds what the attempts of one job share on this worker, until the leader says to forget the job.
type jobCache struct {
	id string
	// dir holds the job's blobs, fetched segments and children's directories. It is made when it is first needed.
	dir        string
	config     *Config
	shuffleDir *exchange.ShuffleDir
	// attempts counts the running attempts. Only the loop uses it.
	attempts int

	// blobReads rises while a blob or a join's table is downloaded, which the stall detector takes for progress.
	blobReads atomic.Int64

	specs   cache[struct{}, revisedSpec]
	storage cache[int32, storage.Backend]
	winners cache[stageEdge, stageWinners]
	plans   cache[string, model.Plan]
	bundles cache[string, model.Bundle]
	blobs   cache[blobKey, blob]
	known   cache[string, knownResults]
	lookups cache[string, lookupCopy]
}

type revisedSpec struct {
	revision int32
	spec     *model.Spec
}

// A stageEdge names a stage and an earlier stage that it reads.
type stageEdge struct{ reader, read int32 }

// stageWinners holds the winners of a stage, as they were at one revision and one model.Claim.InputsVersion.
type stageWinners struct {
	revision int32
	inputs   int64
	byTask   []*model.Outcome
	// refusal is what model.Spec.CheckResults makes of them. It may read them all, so it does not run for each attempt.
	refusal error
}

// specFor returns the spec of the claim's revision.
func (j *jobCache) specFor(ctx context.Context, claim *model.Claim) (*revisedSpec, error) {
	fresh := func(r *revisedSpec) bool { return r.revision >= claim.Revision }
	r, err := j.specs.get(ctx, struct{}{}, fresh, func() (*revisedSpec, error) {
		reply, err := j.read(ctx, &model.ReadJobRequest{Job: j.id})
		if err != nil {
			return nil, err
		}
		if format := reply.Spec.GetFormat(); format != model.SpecFormat {
			return nil, model.Problemf(model.Problem_CLASS_UNFIT,
				"the job has format %d, and this worker runs format %d", format, model.SpecFormat)
		}
		return &revisedSpec{reply.Revision, reply.Spec}, nil
	})
	// In another revision, the claim's stage number may stand for other code, or even for the commit.
	if err == nil && r.revision != claim.Revision {
		return nil, abandon(ctx, fmt.Errorf("it is of revision %d, and the job is at %d", claim.Revision, r.revision))
	}
	return r, err
}

func (j *jobCache) storageFor(ctx context.Context, r *revisedSpec) (*storage.Backend, error) {
	return j.storage.get(ctx, r.revision, immutable, func() (*storage.Backend, error) {
		backend, err := j.config.Storage(ctx, r.spec, j.id)
		if r.spec.Shuffle == model.Shuffle_SHUFFLE_WORKERS {
			backend.Shuffle = localShuffle{j.shuffleDir}
		}
		return &backend, err
	})
}

// winnersOf returns the winner of each of the tasks of a stage that claim reads, unless their results are refused.
func (j *jobCache) winnersOf(ctx context.Context, spec *model.Spec, claim *model.Claim, stage int32) ([]*model.Outcome, error) {
	fresh := func(w *stageWinners) bool { return w.revision == claim.Revision && w.inputs == claim.InputsVersion }
	w, err := j.winners.get(ctx, stageEdge{claim.Stage, stage}, fresh, func() (*stageWinners, error) {
		var all []*model.Outcome
		for len(all) < int(spec.Stages[stage].Tasks) {
			page, err := j.read(ctx, &model.ReadJobRequest{Job: j.id, Winners: true, Stage: stage, FromTask: int32(len(all))})
			if err != nil {
				return nil, err
			}
			if len(page.Winners) == 0 {
				// That task must run again. To wait for it here would hold a slot that it may need.
				return nil, abandon(ctx, fmt.Errorf("task %d of stage %d has no winner", len(all), stage))
			}
			all = append(all, page.Winners...)
		}
		refusal := spec.CheckResults(spec.Stages[claim.Stage], spec.Stages[stage], all)
		return &stageWinners{claim.Revision, claim.InputsVersion, all, refusal}, nil
	})
	if err != nil {
		return nil, err
	}
	return w.byTask, w.refusal
}

// read calls ReadJob until a leader answers or the attempt is killed.
func (j *jobCache) read(ctx context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	for failures := 1; ; failures++ {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		reply, err := j.config.Coordinator.ReadJob(call, request)
		cancel()
		if err == nil {
			return reply, nil
		}
		switch connect.CodeOf(err) {
		case connect.CodeNotFound, connect.CodeInvalidArgument, connect.CodeFailedPrecondition:
			return nil, abandon(ctx, err)
		}
		pause(ctx, backOff(failures))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// abandon gives up a claim that is out of date. It pauses first, in case the same task is assigned again at once.
func abandon(ctx context.Context, cause error) error {
	pause(ctx, longestBackOff)
	return model.Problemf(model.Problem_CLASS_ABANDONED, "the worker handed the task back: %v", cause)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// loadMessage returns the message that the client stored as a blob with this digest.
func loadMessage[V any, M interface {
	*V
	proto.Message
}](ctx context.Context, c *cache[string, V], from storage.Backend, digest string) (*V, error) {
	return c.get(ctx, digest, immutable, func() (*V, error) {
		message := M(new(V))
		return message, readMessage(ctx, from, digest, message)
	})
}

func readMessage(ctx context.Context, from storage.Backend, digest string, message proto.Message) error {
	r, err := from.OpenBlob(ctx, digest)
	if err != nil {
		return err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(data, message); err != nil {
		return model.Problemf(model.Problem_CLASS_PERMANENT, "the staged file %s is malformed: %v", digest, err)
	}
	return nil
}
