package client

import (
	"context"
	"iter"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// intact reports whether an output that holds so many files has those of the job's winners, and no others.
// Whatever cannot be read is not intact. The job then runs, or says why it cannot.
func (j *Handle) intact(ctx context.Context, spec *model.Spec, output storage.Output, present int64) (bool, error) {
	commits, err := j.winners(ctx, int32(spec.CodeStages()), 1)
	if err != nil || len(commits) == 0 { // The store deletes winners early when it is short of space.
		return false, err
	}
	published, err := output.Published(ctx)
	if err != nil {
		return false, err
	}
	commit := commits[0].Result
	var files fileSet
	if commit.Digest != 0 {
		files = manifestFiles(ctx, published, commit.Digest)
	} else if files, err = j.parts(ctx, spec); err != nil {
		return false, err
	}
	if files.all == nil || int64(files.count) != present {
		return false, ctx.Err()
	}
	_, intact := storage.Intact(ctx, published, files.all, commit.OutputStamp)
	return intact, ctx.Err()
}

// A fileSet is the files that a commit has published. It is the zero value if they are not known.
type fileSet struct {
	all   iter.Seq[storage.ListedFile]
	count int
}

// parts returns the files of a result that has no _manifest.json.
func (j *Handle) parts(ctx context.Context, spec *model.Spec) (fileSet, error) {
	stage := slices.IndexFunc(spec.Stages, (*model.Stage).GetWritesParts)
	winners, err := j.winners(ctx, int32(stage), spec.Stages[stage].Tasks)
	if err != nil || len(winners) != int(spec.Stages[stage].Tasks) {
		return fileSet{}, err
	}
	manifest := storage.JobManifest(spec, winners)
	return fileSet{manifest.Files(), manifest.Len()}, nil
}

// manifestFiles returns what the output's _manifest.json lists, if that has this digest.
func manifestFiles(ctx context.Context, in storage.Published, digest uint64) fileSet {
	text, err := storage.ReadWhole(in.Open(ctx, storage.ManifestName))
	if err != nil {
		return fileSet{}
	}
	defer text.Close()
	list, err := storage.ReadManifestJSON(storage.ManifestName, text)
	if err != nil || storage.DigestOf(list.All()) != digest {
		return fileSet{}
	}
	return fileSet{list.All(), list.Len()}
}
