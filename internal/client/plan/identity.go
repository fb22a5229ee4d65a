package plan

import (
	"context"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// setInput stores the list of files and splits.
func (p *Planned) setInput(plan *model.Plan) (err error) {
	p.input = plan
	p.Spec.Plan, err = p.addMessage(plan)
	return err
}

// Input returns the files and the splits.
func (p *Planned) Input() *model.Plan { return p.input }

// InputKey is a digest of the files and the splits that a copy or a chmod does not change.
func (p *Planned) InputKey() string { return bareDigest(p.input) }

// HasSplitsOf reports whether another plan has the same InputKey.
func (p *Planned) HasSplitsOf(other *model.Plan) bool { return bareDigest(other) == p.InputKey() }

func bareDigest(plan *model.Plan) string {
	bare := &model.Plan{Splits: plan.Splits, Sample: plan.Sample}
	for _, file := range plan.Files {
		bare.Files = append(bare.Files, file.Bare())
	}
	blob, _ := encode(bare) // The plan itself has been encoded.
	return blob.Digest
}

// SameAsFormat1 reports whether a stored job is what format 1 made of the planned one. That format recorded no inodes,
// and nothing that is not shipped, and it named jobs in another way.
func (p *Planned) SameAsFormat1(stored *model.Spec) bool {
	if stored.HasFingerprints() {
		return false
	}
	older := proto.CloneOf(p.Spec)
	older.Name = stored.Name
	older.Plan = p.InputKey()
	for _, stage := range older.Stages {
		stage.Outside, stage.Variables, stage.Fingerprints = "", nil, nil
	}
	return stored.Migrated().SameJob(older)
}

// DigestOfInput reads a task's split, and returns the Result.InputDigest that the task would have.
func (p *Planned) DigestOfInput(ctx context.Context, at model.TaskID) (digest uint64, err error) {
	source := p.Spec.SourceOf(at.Stage, at.Task)
	how := format.For(p.Spec, source.Rows)
	if source.FilePaths {
		how = format.FilePaths{}
	}
	for _, piece := range p.Spec.SplitOf(at, p.input).GetPieces() {
		file := p.input.Files[piece.File]
		next, err := format.DigestOf(ctx, how, p.opener(ctx)(file), file, piece)
		if err != nil {
			return 0, err
		}
		digest = format.Chain(digest, next)
	}
	return digest, nil
}

// SetKnown gives the job the results that it may reuse, in the place of any that it had. They may be nil.
func (p *Planned) SetKnown(known *model.Index) (err error) {
	p.Blobs = slices.DeleteFunc(p.Blobs, func(blob storage.Blob) bool { return blob.Digest == p.Spec.Known })
	p.Spec.Known = ""
	if known != nil {
		p.Spec.Known, err = p.addMessage(known)
	}
	return err
}

// ReadOr reads the planned blobs, and turns to a stored job for the rest: Replan makes only the blobs that have changed.
func (p *Planned) ReadOr(stored recipe.BlobReader) recipe.BlobReader {
	return func(digest string) ([]byte, error) {
		i := slices.IndexFunc(p.Blobs, func(blob storage.Blob) bool { return blob.Digest == digest })
		if i < 0 {
			return stored(digest)
		}
		content, err := p.Blobs[i].Open()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return io.ReadAll(content)
	}
}

// Replan plans a stored job with the code that it shipped, and with its input and its outside files, programs and
// variables as they are now.
func Replan(stored *model.Spec, read recipe.BlobReader) (*Planned, error) {
	p := newPlanned(proto.CloneOf(stored))
	plan := new(model.Plan)
	if err := read.Decode(stored.Plan, plan); err != nil {
		return nil, err
	}
	p.input = plan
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
	if stored.HasFingerprints() {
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
