package plan

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// setInput stores the list of files and splits. Spec.Plan is its digest. Spec.Splits is its digest without the files'
// inodes and change times, which differ after a copy or a chmod though the contents are the same.
func (p *Planned) setInput(plan *model.Plan) (err error) {
	p.input = plan
	bare := &model.Plan{Splits: plan.Splits, Sample: plan.Sample}
	for _, file := range plan.Files {
		bare.Files = append(bare.Files, file.Bare())
	}
	blob, err := encode(bare)
	if err != nil {
		return err
	}
	p.Spec.Splits = blob.Digest
	p.Spec.Plan, err = p.addMessage(plan)
	return err
}

// SameCode reports whether a stored job is the planned one, provided that their input files have the same contents.
func (p *Planned) SameCode(stored *model.Spec) bool {
	stored = proto.CloneOf(stored)
	stored.Plan = p.Spec.Plan
	return stored.SameJob(p.Spec)
}

// SameAsFormat1 reports whether a stored job is what format 1 made of the planned one. That format recorded no inodes,
// and nothing that is not shipped.
func (p *Planned) SameAsFormat1(stored *model.Spec) bool {
	older := proto.CloneOf(p.Spec)
	older.Plan = older.Splits
	for _, stage := range older.Stages {
		stage.Outside, stage.Variables, stage.Fingerprints = "", nil, nil
	}
	return stored.Migrated().SameJob(older)
}

// SameRecords reports whether the planned input gives a finished task the records that it read. The task's job has the
// same splits as the planned one. was is that job's plan, or nil if it has been deleted.
func (p *Planned) SameRecords(ctx context.Context, stored *model.Spec, was *model.Plan, winner *model.Outcome) bool {
	if !stored.TaskReadsInput(winner.Claim.Stage, winner.Claim.Task) {
		return true
	}
	source := stored.SourceOf(winner.Claim.Stage, winner.Claim.Task)
	split := p.input.Sample
	if stored.Stages[winner.Claim.Stage].Kind == model.Stage_KIND_MAP {
		split = p.input.Splits[source.Split()]
	}
	changed := func(piece *model.Piece) bool { return !proto.Equal(was.Files[piece.File], p.input.Files[piece.File]) }
	if was != nil && !slices.ContainsFunc(split.GetPieces(), changed) {
		return true
	}
	var digest uint64
	for _, piece := range split.GetPieces() {
		file := p.input.Files[piece.File]
		next, err := format.DigestOf(ctx, format.For(stored, source.Rows), p.opener(ctx)(file), file, piece)
		if err != nil {
			return false
		}
		digest = format.Chain(digest, next)
	}
	return digest == winner.Result.GetInputDigest()
}

// Replan plans a stored job with the code that it shipped, and with its input and its outside files, programs and
// variables as they are now.
func Replan(stored *model.Spec, read BlobReader) (*Planned, error) {
	p := newPlanned(proto.CloneOf(stored))
	plan := new(model.Plan)
	if err := read.Decode(stored.Plan, plan); err != nil {
		return nil, err
	}
	changed := false
	for _, file := range plan.Files {
		if refresh(file) {
			changed = true
		}
	}
	if changed {
		if err := p.setInput(plan); err != nil {
			return nil, err
		}
	}
	for _, stage := range p.Spec.Stages {
		if stage.Outside == "" {
			continue
		}
		outside := new(model.Outside)
		if err := read.Decode(stage.Outside, outside); err != nil {
			return nil, err
		}
		if err := p.digestOutside(stage, outside); err != nil {
			return nil, err
		}
	}
	if stored.Stages[0].Fingerprints != nil { // A job that an older version began has none.
		recipe.Fingerprint(p.Spec)
	}
	return p, nil
}

// refresh takes a file's inode and change time anew, and reports whether they differ. A file that is gone, or has
// another size or modification time, is left for the task that reads it to report.
func refresh(file *model.File) bool {
	if file.Inode == 0 {
		return false
	}
	now, err := inputfile.Stat(file.Path)
	if err != nil {
		return false
	}
	if now.Size != file.Size || now.ModifiedAt != file.ModifiedAt || now.Inode == file.Inode && now.ChangedAt == file.ChangedAt {
		return false
	}
	file.Inode, file.ChangedAt = now.Inode, now.ChangedAt
	return true
}
