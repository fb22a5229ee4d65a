package dircommit

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// missingBlobs may take a blob that has its name for whole, since addBlob names it last.
func (j *jobDir) missingBlobs(blobs []storage.Blob) ([]storage.Blob, error) {
	wanted := map[string]bool{}
	for _, blob := range blobs {
		wanted[blob.Digest] = true
	}
	stored := map[string]int64{}
	err := j.disk.scan(j.inDir(storage.BlobsName), func(entry fs.DirEntry) error {
		if !wanted[entry.Name()] {
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			stored[entry.Name()] = info.Size()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return storage.MissingAmong(blobs, stored)
}

func (j *jobDir) addBlobs(ctx context.Context, blobs []storage.Blob) error {
	missing, err := j.missingBlobs(blobs)
	if err != nil {
		return err
	}
	err = storage.StoreEach(ctx, missing, func(_ context.Context, blob storage.Blob) error { return j.addBlob(blob) })
	if err != nil {
		return err
	}
	return j.disk.sync(j.inDir(storage.BlobsName))
}

// addBlob gives a blob its name only once it is whole and durable.
func (j *jobDir) addBlob(blob storage.Blob) error {
	path := filepath.Join(j.inDir(storage.BlobsName), blob.Digest)
	temporary := path + ".new-" + rand.Text() // The clean-up removes one that is left.
	err := j.writeBlob(temporary, blob)
	if err == nil {
		err = j.disk.sync(temporary)
	}
	if err == nil {
		err = j.disk.rename(temporary, path)
	}
	if err != nil {
		_ = j.disk.removeAll(temporary) // It may be what has filled the disk.
	}
	return err
}

func (j *jobDir) writeBlob(path string, blob storage.Blob) error {
	file, err := j.disk.create(path, j.privateFileMode())
	if err != nil {
		return err
	}
	err = blob.CopyTo(file)
	return errors.Join(err, file.Close())
}

func (j *jobDir) OpenBlob(_ context.Context, digest string) (storage.Source, error) {
	if err := storage.CheckName(digest); err != nil {
		return nil, err
	}
	file, err := j.disk.open(filepath.Join(j.inDir(storage.BlobsName), digest))
	return storage.SourceOf(file, j.classify(err))
}
