package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/compat/lab"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// files is the lab's storage: the current directory, which all workers share. Nothing is synced, as no job is resumed.
type files struct {
	// staging holds the attempts' files. Its name is hidden, and like none that the lab looks for.
	staging string
	spec    *model.Spec
}

func stagingOf(job string) string { return ".sheaf-" + job }

func attach(_ context.Context, spec *model.Spec, job string) (storage.Backend, error) {
	f := files{stagingOf(job), spec}
	return storage.Backend{Inputs: f, Shuffle: shuffleFiles{f}, Committer: f}, nil
}

// Open fails the job if it fails: with no cap on attempts, a mistyped name would otherwise be tried for ever.
func (files) Open(_ context.Context, file *model.File) (storage.Source, error) {
	info, err := os.Stat(file.Path)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", file.Path)
	}
	var source storage.Source
	if err == nil {
		source, err = storage.SourceOf(os.Open(file.Path))
	}
	if err != nil {
		here, _ := os.Getwd()
		return nil, model.Problemf(model.Problem_CLASS_PERMANENT, "a worker in %s cannot read its input: %v", here, err)
	}
	return source, nil
}

// Unchanged has nothing to compare with, since nobody lists the inputs.
func (files) Unchanged(context.Context, *model.File) error { return nil }

// OpenBlob gives the plan, which is the job's only blob.
func (f files) OpenBlob(context.Context, string) (io.ReadCloser, error) {
	plan, err := proto.Marshal(lab.Plan(f.spec))
	return io.NopCloser(bytes.NewReader(plan)), err
}

func (f files) staged(c *model.Claim) string {
	return filepath.Join(f.staging, fmt.Sprintf("%d.%d.%s", c.Stage, c.Task, c.Attempt))
}

// shuffleFiles keeps map output in the staging directory. Parts are staged there in the same way.
type shuffleFiles struct{ files }

func (s shuffleFiles) Create(_ context.Context, claim *model.Claim) (storage.Sink, error) {
	if err := os.MkdirAll(s.staging, 0o700); err != nil {
		return nil, err
	}
	return storage.SinkOf(os.OpenFile(s.staged(claim), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666))
}

func (s shuffleFiles) Open(_ context.Context, claim *model.Claim) (storage.Source, error) {
	return storage.SourceOf(os.Open(s.staged(claim)))
}

func (s shuffleFiles) Discard(claim *model.Claim) {
	_ = os.Remove(s.staged(claim)) // Clean-up gets whatever is left.
}

func (f files) Stage(ctx context.Context, file storage.StagedFile) (storage.Sink, error) {
	return shuffleFiles{f}.Create(ctx, file.Claim)
}

func (f files) Discard(file storage.StagedFile) { shuffleFiles{f}.Discard(file.Claim) }

var errOnlyParts = storage.Permanent("a job of the lab can publish only its parts")

func (files) StageFiles(context.Context, *model.Claim, string, storage.FileList) error {
	return errOnlyParts
}

func (files) ReadList(context.Context, *model.Claim) ([]byte, error) { return nil, errOnlyParts }
func (files) DiscardFiles(*model.Claim)                              {}

// Publish needs no fence: every attempt at it moves the same files, and each can be moved only once.
func (f files) Publish(_ context.Context, _ string, manifest storage.Manifest) error {
	for _, file := range manifest.Parts {
		name := lab.OutputName(file.Claim.Task)
		err := os.Rename(f.staged(file.Claim), name)
		if errors.Is(err, fs.ErrNotExist) {
			if moved, readErr := os.ReadFile(name); readErr == nil && xxh3.Hash(moved) == file.Digest {
				continue
			}
			err = fmt.Errorf("%w; all workers must run in one directory", err)
		}
		if err != nil {
			return model.Problemf(model.Problem_CLASS_PERMANENT, "cannot put the output in place: %v", err)
		}
	}
	return nil
}

func (f files) CleanUp(context.Context) error { return os.RemoveAll(f.staging) }
