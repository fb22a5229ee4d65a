package s3commit

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// inKeptDir also takes an object that has the directory's own name.
func inKeptDir(name string) bool {
	return name == storage.KeptDirName || strings.HasPrefix(name, storage.KeptDirName+"/")
}

// mayDeleteKept refuses a key that some server could read as one outside the kept directory.
func mayDeleteKept(name string) bool {
	return inKeptDir(name) && path.Clean(name) == strings.TrimSuffix(name, "/")
}

// blocksKept reports whether an object could be in the way of a kept file, on a server that cannot hold both a and a/b.
func blocksKept(name string) bool { return mayDeleteKept(name) && strings.Count(name, "/") != 1 }

func (o output) indexURL() string { return o.at(storage.KeptDirName, storage.IndexName) }

func (j jobOutput) KeptShuffle() storage.ShuffleStore { return shuffleStore{job: j, kept: true} }

func (o output) ReadIndex(ctx context.Context) (*model.Index, error) {
	index, _, err := o.readIndex(ctx)
	return index, err
}

// readIndex also returns the object's ETag, even if the index is damaged.
func (o output) readIndex(ctx context.Context) (index *model.Index, etag string, err error) {
	object, err := o.client.Stat(ctx, o.indexURL())
	if err == nil {
		source := storage.ListedObject(ctx, o.client, object, func() error { return fs.ErrNotExist })
		index, err = storage.DecodeIndex(source, object.Size)
	}
	if model.AsProblem(err, model.Problem_CLASS_UNFIT).GetClass() == model.Problem_CLASS_PERMANENT {
		return nil, object.ETag, nil // It has been archived, or the like.
	}
	return index, object.ETag, storage.Ignore(err, fs.ErrNotExist)
}

// WriteIndex uses an upload, which the clean-up or the next job can abort.
func (j jobOutput) WriteIndex(ctx context.Context, index *model.Index) error {
	data, err := storage.EncodeIndex(index, j.id)
	if err != nil {
		return err
	}
	notReleasing := func(ctx context.Context) error {
		record, err := j.readRecordOf(ctx, j.id)
		if err == nil && record.Phase == model.Owner_PHASE_RELEASING {
			return storage.SupersededError()
		}
		return err
	}
	return storage.Unfit(j.write(ctx, j.indexURL(), contentOf(data), notReleasing))
}

func (o output) ReplaceIndex(ctx context.Context, index *model.Index) error {
	data, err := storage.EncodeIndex(index, index.Job)
	if err != nil {
		return err
	}
	present, etag, err := o.readIndex(ctx)
	if err != nil {
		return err
	}
	record, err := o.readRecord(ctx)
	if err != nil {
		return err
	}
	if record.Owner != nil || present == nil || present.Job != index.Job {
		return storage.ErrTaken
	}
	_, err = o.client.Swap(ctx, o.indexURL(), etag, data)
	if errors.Is(err, s3.ErrChanged) {
		return storage.ErrTaken
	}
	return err
}

// pruneKept deletes all that the job's index does not name. It is for the record's writer, once the job's uploads have
// been aborted, and before its blobs are deleted.
func (o output) pruneKept(ctx context.Context, record ownerRecord) error {
	objects, err := o.client.List(ctx, o.at(storage.KeptDirName, ""), "")
	if err != nil || len(objects) == 0 {
		return err
	}
	// With no blobs, either this has been done, or the record is one that MinIO has let a late clean-up bring back.
	blobs, err := o.client.List(ctx, o.jobURL(record.Job, storage.BlobsName, ""), "")
	if err != nil || len(blobs) == 0 {
		return err
	}
	index, err := o.ReadIndex(ctx)
	if err != nil {
		return err
	}
	spared := storage.StillKept(index, record.Job)
	objects = slices.DeleteFunc(objects, func(object s3.Object) bool {
		name := o.nameOf(object.URL)
		return !mayDeleteKept(name) || spared[strings.TrimPrefix(name, storage.KeptDirName+"/")]
	})
	return removeListed(ctx, o, record, objects, func(ctx context.Context, object s3.Object) error {
		if object.URL == o.indexURL() { // A later job's has the same key. Its bytes name that job.
			return o.deleteUnique(ctx, record, object.URL, object.ETag)
		}
		return o.client.Delete(ctx, object.URL)
	})
}
