package storage

import (
	"context"
	"crypto/rand"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

func (f folder) Add(_ context.Context, job string, blobs []Blob) error {
	j := ForJob(string(f), job)
	return j.explain(j.add(blobs))
}

// add gives a blob its name only once it is whole and durable, so one that has its name need not be written again.
func (j *Job) add(blobs []Blob) error {
	dir := j.inDir(blobsName)
	for _, blob := range blobs {
		if err := checkName(blob.Digest); err != nil {
			return err
		}
		path := filepath.Join(dir, blob.Digest)
		if _, err := j.disk.stat(path); err == nil {
			continue
		}
		draft := path + ".new-" + rand.Text() // Clean-up gets one that is left.
		if err := j.writeBlob(draft, blob); err != nil {
			return err
		}
		if err := j.disk.sync(draft); err != nil {
			return err
		}
		if err := j.disk.rename(draft, path); err != nil {
			return err
		}
	}
	return j.disk.sync(dir)
}

func (p prefix) Add(ctx context.Context, job string, blobs []Blob) error {
	j := prefixJob{prefix: p, id: job}
	wanted := map[string]Blob{}
	for _, blob := range blobs {
		wanted[j.file(blobsName, blob.Digest)] = blob
	}
	stored, err := p.client.List(ctx, j.file(blobsName, ""), "")
	if err != nil {
		return err
	}
	for _, object := range stored {
		delete(wanted, object.URL)
	}
	return s3.Each(ctx, p.client, slices.Sorted(maps.Keys(wanted)), func(ctx context.Context, _ int, url string) error {
		upload, err := j.begin(ctx, url)
		if err != nil {
			return err
		}
		err = p.sendBlob(ctx, upload, wanted[url])
		if err == nil {
			err = p.client.Complete(ctx, upload)
		}
		if err != nil {
			p.abandon(ctx, upload)
		}
		return err
	})
}
