package s3commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// published holds objects of the result, by name, as they were listed.
type published struct {
	client  *s3.Client
	objects map[string]s3.Object
}

func (o output) Published(ctx context.Context) (storage.Published, error) {
	result := published{o.client, map[string]s3.Object{}}
	err := o.walk(ctx, func(name string, object s3.Object) error {
		if !inJobsDir(name) && !inKeptDir(name) {
			result.objects[name] = object
		}
		return nil
	})
	return result, storage.Unfit(err)
}

func (p published) Stamp(file storage.ListedFile) (uint64, bool) {
	object, found := p.objects[file.Name]
	return xxh3.HashString(object.ETag), found && object.Size == file.Size
}

func (p published) Open(ctx context.Context, name string) (storage.Source, error) {
	gone := fmt.Errorf("%q: %w", name, fs.ErrNotExist)
	object, found := p.objects[name]
	if !found {
		return nil, gone
	}
	return storage.ListedObject(ctx, p.client, object, func() error { return gone }), nil
}

// Restage has the server copy the object into an upload. Where it cannot, the bytes pass through this process.
func (j jobOutput) Restage(ctx context.Context, from storage.ListedFile, stamp uint64, to storage.StagedFile) error {
	changed := fmt.Errorf("%s is not as its task wrote it: %w", j.at(from.Name), fs.ErrNotExist)
	if storage.CheckFileName(from.Name) != nil {
		return changed
	}
	object, err := j.client.Stat(ctx, j.at(from.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return changed
	}
	if err != nil {
		return storage.Unfit(err)
	}
	result := published{j.client, map[string]s3.Object{from.Name: object}}
	if _, intact := storage.Intact(ctx, result, slices.Values([]storage.ListedFile{from}), stamp); !intact {
		return changed
	}
	upload, err := j.beginStaging(ctx, j.at(to.Name))
	if err != nil {
		return err
	}
	err = j.copyInto(ctx, upload, object)
	if errors.Is(err, s3.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		j.abortOwn(ctx, upload)
		return changed
	}
	if err == nil {
		err = j.storePendingPart(ctx, to, upload)
	}
	if err != nil {
		j.abortOwn(ctx, upload)
	}
	return storage.Unfit(err)
}

func (j jobOutput) copyInto(ctx context.Context, upload *s3.Upload, object s3.Object) error {
	if object.Size > 0 {
		if err := j.client.Copy(ctx, upload, object); !errors.Is(err, s3.ErrNoCopy) {
			return err
		}
	}
	content := j.client.Read(ctx, object, 0, object.Size)
	defer content.Close()
	return j.send(ctx, upload, func(to io.Writer) error {
		_, err := io.Copy(to, content)
		return err
	})
}

func (j jobOutput) StillStaged(ctx context.Context, maker *model.Claim, part *storage.ListedFile, files *model.StagedFiles) error {
	var uploads []*s3.Upload
	if files != nil {
		data, err := j.ReadList(ctx, maker)
		if err != nil {
			return err
		}
		list, err := storage.DecodeFileList(data, files)
		if err != nil {
			return fmt.Errorf("%s: %w", j.listURL(maker), err)
		}
		if uploads, err = j.uploadsOf(ctx, storage.StagedList{Claim: maker, Files: list}); err != nil {
			return err
		}
	}
	if part != nil {
		pending, err := j.readPending(ctx, storage.StagedFile{Claim: maker, Name: part.Name})
		if err != nil {
			return err
		}
		// An upload cannot go to another key than it began with, and not every server would refuse that.
		if pending.Name != part.Name || pending.Size != part.Size {
			return fmt.Errorf("attempt %s has staged no %s: %w", maker.Attempt, part.Name, fs.ErrNotExist)
		}
		uploads = append(uploads, pending.Upload)
	}
	return s3.Each(ctx, j.client, uploads, j.client.CheckUpload)
}

// stayingFiles holds the sizes of the files that a commit leaves in place, and that a listing has yet to show.
type stayingFiles map[string]int64

func stayingIn(manifest storage.Manifest) stayingFiles {
	staying := stayingFiles{}
	for file := range manifest.All() {
		if file.Stays {
			staying[file.Name] = file.Size
		}
	}
	return staying
}

func (s stayingFiles) see(name string, object s3.Object) {
	if size, stays := s[name]; stays && size == object.Size {
		delete(s, name)
	}
}

// check follows a whole listing.
func (s stayingFiles) check(output string) error {
	if len(s) == 0 {
		return nil
	}
	return storage.StayingFileError(output, slices.Min(slices.Collect(maps.Keys(s))))
}

// checkStaying is for an attempt that has no earlier result to look for.
func (c *commit) checkStaying(ctx context.Context, manifest storage.Manifest) error {
	staying := stayingIn(manifest)
	if len(staying) == 0 {
		return nil
	}
	err := c.walk(ctx, func(name string, object s3.Object) error {
		staying.see(name, object)
		return nil
	})
	if err != nil {
		return err
	}
	return staying.check(c.url)
}
