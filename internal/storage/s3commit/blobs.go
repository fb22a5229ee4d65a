package s3commit

import (
	"bytes"
	"context"
	"errors"
	"path"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// smallChunk is the size up to which a chunk takes two requests, and not the five of an upload.
const smallChunk = 1 << 20

func (o output) MissingBlobs(ctx context.Context, job string, blobs []storage.Blob) ([]storage.Blob, error) {
	objects, err := o.client.List(ctx, o.jobURL(job, storage.BlobsName, ""), "")
	if err != nil {
		return nil, err
	}
	stored := map[string]int64{}
	for _, object := range objects {
		stored[path.Base(object.URL)] = object.Size
	}
	return storage.MissingAmong(blobs, stored)
}

func (o output) AddBlobs(ctx context.Context, job string, blobs []storage.Blob) error {
	missing, err := o.MissingBlobs(ctx, job, blobs)
	if err != nil {
		return err
	}
	return storage.StoreEach(ctx, missing, jobOutput{output: o, id: job}.addBlob)
}

func (j jobOutput) addBlob(ctx context.Context, blob storage.Blob) error {
	url := j.jobURL(j.id, storage.BlobsName, blob.Digest)
	if blob.IsChunk() && blob.Size <= smallChunk {
		return j.putChunk(ctx, url, blob)
	}
	return j.write(ctx, url, blob.CopyTo, j.checkRunning)
}

// putChunk differs from putChecked in that it deletes the chunk only if the job is known to have no use for it.
// Another command may have stored the same one, and let the job run.
func (j jobOutput) putChunk(ctx context.Context, url string, chunk storage.Blob) error {
	var data bytes.Buffer
	if err := chunk.CopyTo(&data); err != nil {
		return err
	}
	if err := j.client.Put(ctx, url, data.Bytes()); err != nil {
		return err
	}
	problem := model.AsProblem(j.checkRunning(ctx), model.Problem_CLASS_UNFIT)
	if problem == nil {
		return nil
	}
	if problem.Class != model.Problem_CLASS_UNFIT {
		j.deleteOwn(ctx, url)
	}
	return problem
}

// hasFencedBlob reports whether a job has any blob but chunks, which a late client may put after the job's end.
func (o output) hasFencedBlob(ctx context.Context, job string) (bool, error) {
	found := errors.New("found")
	err := o.client.Walk(ctx, o.jobURL(job, storage.BlobsName, ""), "", func(object s3.Object) error {
		if strings.HasPrefix(path.Base(object.URL), storage.CopyPrefix) {
			return nil
		}
		return found
	})
	return errors.Is(err, found), storage.Ignore(err, found)
}
