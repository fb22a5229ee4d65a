package client

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// intact reports whether the output's files are those of the job's winners, and no others. Inspect has already refused
// any file that is neither a part nor in a _manifest.json.
func (j *Handle) intact(ctx context.Context, spec *model.Spec) (bool, error) {
	commit := slices.IndexFunc(spec.Stages, func(stage *model.Stage) bool { return stage.Kind == model.Stage_KIND_COMMIT })
	commits, err := j.winners(ctx, int32(commit), 1)
	if err != nil || len(commits) == 0 { // The store deletes winners early when it is short of space.
		return false, err
	}
	digest := commits[0].Result.GetDigest()
	if digest == 0 {
		return j.partsIntact(ctx, spec)
	}
	// Whatever cannot be read is not intact. The job then runs, or says why it cannot.
	find := fileFinder(ctx, spec.Output)
	list, ok := readManifest(ctx, find(storage.ManifestName))
	return ok && storage.DigestOf(list.All()) == digest && j.wroteAll(ctx, list.All(), find), ctx.Err()
}

// partsIntact is intact for a result that has no _manifest.json.
func (j *Handle) partsIntact(ctx context.Context, spec *model.Spec) (bool, error) {
	stage := slices.IndexFunc(spec.Stages, (*model.Stage).GetWritesParts)
	winners, err := j.winners(ctx, int32(stage), spec.Stages[stage].Tasks)
	winners = slices.DeleteFunc(winners, (*model.Outcome).GetLost)
	if err != nil || len(winners) != int(spec.Stages[stage].Tasks) {
		return false, err
	}
	want := storage.ManifestOf(winners, spec.Writing)
	parts, _ := inputfile.List(ctx, []string{spec.Output}, "")
	return len(parts) == want.Len() && j.wroteAll(ctx, want.Files(), fileFinder(ctx, spec.Output)), ctx.Err()
}

// fileFinder returns a function that gives the file with a name in the output, or nil if it finds none.
func fileFinder(ctx context.Context, output string) func(name string) *model.File {
	if !s3.IsURL(output) {
		return func(name string) *model.File {
			file, _ := inputfile.Stat(output + "/" + name)
			return file
		}
	}
	objects, _ := inputfile.ListObjects(ctx, output+"/")
	byURL := map[string]*model.File{}
	for _, object := range objects {
		byURL[object.Path] = object
	}
	return func(name string) *model.File { return byURL[output+"/"+name] }
}

func readManifest(ctx context.Context, file *model.File) (list storage.FileList, ok bool) {
	if file == nil {
		return list, false
	}
	text, err := inputfile.Read(ctx, file, 0, 0)
	if err != nil {
		return list, false
	}
	defer text.Close()
	list, err = storage.ReadManifestJSON(file.Path, text)
	return list, err == nil
}

func (j *Handle) wroteAll(ctx context.Context, files iter.Seq[storage.ListedFile], find func(string) *model.File) bool {
	for want := range files {
		if ctx.Err() != nil || !j.wrote(ctx, find(want.Name), want) {
			return false
		}
	}
	return true
}

// wrote reports whether a file is the winner's. It reads the file only if that was modified outside the job's
// lifetime, which a wrong clock or a copy may also explain.
func (j *Handle) wrote(ctx context.Context, file *model.File, want storage.ListedFile) bool {
	if file == nil || file.Size != want.Size {
		return false
	}
	if file.Etag != "" || j.Latest.SubmittedAt <= file.ModifiedAt && file.ModifiedAt <= j.Latest.EndedAt {
		return true
	}
	content, err := inputfile.Read(ctx, file, 0, 0)
	if err != nil {
		return false
	}
	defer content.Close()
	digest := xxh3.New()
	_, err = io.Copy(digest, content)
	return err == nil && digest.Sum64() == want.Digest
}
