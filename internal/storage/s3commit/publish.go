package s3commit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A commit is one attempt at the commit task. Once a later attempt has fenced it, all that it can still do is to
// complete a winner's upload, as that attempt would. Once another job has fenced it, it can do nothing.
type commit struct {
	jobOutput
	// record is the version of the owner record that this attempt wrote last.
	record ownerRecord
}

func (j jobOutput) Publish(ctx context.Context, attempt string, manifest storage.Manifest) error {
	c := &commit{jobOutput: j}
	if err := c.fenceEarlierAttempts(ctx, attempt); err != nil {
		return storage.Unfit(err)
	}
	publishErr := c.publish(ctx, manifest)
	// This is checked last. If the record is still this attempt's, all that the attempt saw was this job's doing.
	current, err := j.readRecordOf(ctx, j.id)
	if err != nil {
		return err
	}
	if current.etag != c.record.etag && (current.Commit != attempt || current.Phase == model.Owner_PHASE_RELEASING) {
		return storage.SupersededError()
	}
	return storage.Unfit(publishErr)
}

// fenceEarlierAttempts puts this attempt's name in the owner record.
func (c *commit) fenceEarlierAttempts(ctx context.Context, attempt string) error {
	for {
		old, err := c.readRecordOf(ctx, c.id)
		if err != nil {
			return err
		}
		if old.Phase == model.Owner_PHASE_RELEASING || model.CompareAttempts(old.Commit, attempt) > 0 {
			return storage.SupersededError()
		}
		next := proto.CloneOf(old.Owner)
		next.Commit = attempt
		c.record, err = c.advanceRecord(ctx, old, next, max(old.Phase, model.Owner_PHASE_RETIRING))
		if err == nil {
			return c.awaitDeletionsUnder(ctx, old)
		}
		if !errors.Is(err, s3.ErrChanged) {
			return err
		}
	}
}

func (c *commit) publish(ctx context.Context, manifest storage.Manifest) error {
	// An earlier result is not touched unless all of the new one is there.
	uploads, err := c.findUploads(ctx, manifest)
	if err != nil {
		return err
	}
	// An earlier attempt may have begun to write these. The uploads of losers are left to the clean-up.
	if err := s3.Each(ctx, c.client, c.commitURLs(), c.abortUploadsTo); err != nil {
		return err
	}
	if c.record.Phase == model.Owner_PHASE_RETIRING {
		if err := c.removeOldResult(ctx, manifest); err != nil {
			return err
		}
	} else if err := c.checkStaying(ctx, manifest); err != nil {
		return err
	} else if _, err := c.client.Stat(ctx, c.at(storage.SuccessName)); !errors.Is(err, fs.ErrNotExist) {
		return err // If _SUCCESS is there, an earlier attempt has done it all.
	}
	if !manifest.Plain() {
		if err := c.writeManifest(ctx, manifest); err != nil {
			return err
		}
	}
	if err := s3.Each(ctx, c.client, uploads, c.complete); err != nil {
		return err
	}
	// This upload begins only now. On Amazon's S3, the deletion of the old _SUCCESS could win over one begun before it.
	success, err := c.prepareUpload(ctx, c.at(storage.SuccessName), manifest.PartCountLabel(), contentOf(nil))
	if err != nil {
		return err
	}
	return c.complete(ctx, success)
}

// writeManifest comes before any file that it lists, so that a successor knows those for Sheaf's.
func (c *commit) writeManifest(ctx context.Context, manifest storage.Manifest) error {
	digest := xxh3.New()
	if err := manifest.WriteJSON(digest); err != nil {
		return err
	}
	upload, err := c.prepareUpload(ctx, c.at(storage.ManifestName), manifestLabel(digest), manifest.WriteJSON)
	if err != nil {
		return err
	}
	return c.complete(ctx, upload)
}

func (c *commit) abortUploadsTo(ctx context.Context, url string) error {
	uploads, err := c.client.Uploads(ctx, url)
	if err != nil {
		return err
	}
	uploads = slices.DeleteFunc(uploads, func(u *s3.Upload) bool { return u.URL != url })
	return removeListed(ctx, c.output, c.record, uploads, c.client.Abort)
}

// findUploads returns the winners' uploads, having checked that each can be completed or has been.
func (c *commit) findUploads(ctx context.Context, manifest storage.Manifest) ([]*s3.Upload, error) {
	stagedParts := slices.DeleteFunc(slices.Clone(manifest.Parts), func(part storage.ManifestEntry) bool { return part.Stays })
	stagedLists := slices.DeleteFunc(slices.Clone(manifest.Lists), func(list storage.StagedList) bool { return list.Stays })
	parts, err := s3.Map(ctx, c.client, stagedParts, c.uploadOfPart)
	if err != nil {
		return nil, err
	}
	lists, err := s3.Map(ctx, c.client, stagedLists, c.uploadsOf)
	if err != nil {
		return nil, err
	}
	uploads := slices.Concat(append(lists, parts)...)
	err = s3.Each(ctx, c.client, uploads, c.client.CheckUpload)
	if errors.Is(err, s3.ErrNoUpload) {
		return nil, storage.Permanent("%v; a lifecycle rule may have ended the upload. Remove %s and run the job again", err, c.url)
	}
	return uploads, err
}

func (c *commit) uploadOfPart(ctx context.Context, file storage.ManifestEntry) (*s3.Upload, error) {
	pending, err := c.readPending(ctx, file.StagedFile)
	if err != nil {
		return nil, err
	}
	if pending.Format == 0 {
		// It was staged without an intent, and a successor needs one to fence this attempt.
		if err := c.writeIntents(ctx, c.record, pending.Upload); err != nil {
			return nil, err
		}
	}
	if pending.Size != file.Size {
		return nil, storage.Permanent("the staged part %s has %d bytes, and its task wrote %d", pending.URL, pending.Size, file.Size)
	}
	return pending.Upload, nil
}

func (c *commit) complete(ctx context.Context, upload *s3.Upload) error {
	if err := c.client.Complete(ctx, upload); err != nil {
		return err
	}
	return c.client.Confirm(ctx, upload)
}

// prepareUpload returns an upload that only needs to be completed.
func (c *commit) prepareUpload(ctx context.Context, url, label string, write func(io.Writer) error) (*s3.Upload, error) {
	upload, err := c.client.Begin(ctx, url, label)
	if err == nil {
		err = c.send(ctx, upload, write)
	}
	if err == nil {
		err = c.checkCurrent(ctx, c.record) // From here on, a successor finds the upload.
	}
	if err != nil {
		c.abortOwn(ctx, upload)
	}
	return upload, err
}
