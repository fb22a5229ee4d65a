package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// skipIfDone returns the last job that had the finished output, if that is the planned job and the output is as it left it.
func (s *starter) skipIfDone(ctx context.Context) (*Handle, error) {
	last, err := s.lastAt(ctx, s.path)
	if err != nil || last == nil || !succeeded(last) {
		return nil, err
	}
	if len(last.MixedStages) > 0 && s.options.Keep == (plan.Keep{}) {
		return nil, nil // Older code made some of it, and no --keep flag accepts that.
	}
	job := s.open(last.Id)
	defer job.Close()
	job.Action = Skipped
	job.Latest = last
	stored, err := job.storedSpec(ctx)
	if errors.Is(err, ErrNoJob) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if same, err := job.isPlanned(ctx, stored, last, s.planned); !same {
		return nil, err
	}
	if intact, err := job.intact(ctx, s.planned.Spec); !intact {
		return nil, err
	}
	return job, nil
}

// intact reports whether the output's parts are those of the job's winners, and no others.
func (j *Handle) intact(ctx context.Context, spec *model.Spec) (bool, error) {
	parts, err := inputfile.List(ctx, []string{spec.Output}, "")
	stage := slices.IndexFunc(spec.Stages, (*model.Stage).GetWritesParts)
	if err != nil || len(parts) != int(spec.Stages[stage].Tasks) {
		return false, ctx.Err()
	}
	winners, err := j.winners(ctx, int32(stage), spec.Stages[stage].Tasks)
	if err != nil {
		return false, err
	}
	matched := 0 // Some winners may be missing: the store deletes them early when it is short of space.
	for _, o := range winners {
		if o.Lost {
			continue
		}
		part := parts[o.Claim.Task]
		if path.Base(part.Path) == fmt.Sprintf("part-%05d%s", o.Claim.Task, spec.Writing.GetSuffix()) && j.wrote(ctx, spec, part, o.Result) {
			matched++
		}
	}
	return matched == len(parts), nil
}

// wrote reports whether a part is the winner's. It reads the part only if that was modified outside the job's
// lifetime, which a wrong clock or a copy may also explain.
func (j *Handle) wrote(ctx context.Context, spec *model.Spec, part *model.File, result *model.Result) bool {
	if part.Size != result.Size {
		return false
	}
	if part.Etag != "" || j.Latest.SubmittedAt <= part.ModifiedAt && part.ModifiedAt <= j.Latest.EndedAt {
		return true
	}
	backend, err := outputs.Attach(ctx, spec, j.ID)
	if err != nil {
		return false
	}
	source, err := backend.Open(ctx, part)
	if err != nil {
		return false
	}
	defer source.Close()
	digest := xxh3.New()
	_, err = io.Copy(digest, io.NewSectionReader(source, 0, part.Size))
	return err == nil && digest.Sum64() == result.Digest
}
