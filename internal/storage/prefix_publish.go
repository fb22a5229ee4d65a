package storage

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A prefixCommit is one attempt at the commit task. Once a later attempt has shut it out, all that it can still do is
// to complete a winner's part, as that one would. Once another job has, it can do nothing.
type prefixCommit struct {
	prefixJob
	held  tenure
	parts []*s3.Upload
}

func (j prefixJob) Publish(ctx context.Context, attempt string, winners []*model.Outcome) error {
	c := &prefixCommit{prefixJob: j}
	if err := c.seize(ctx, attempt); err != nil {
		return unfit(err)
	}
	err := c.publish(ctx, kept(winners, j.writing), partCountLabel(winners, j.writing))
	// Checked last: while the record is this attempt's, all that the attempt saw was this job's doing.
	switch now, lost := j.recordOf(ctx, j.id); {
	case lost != nil:
		return lost
	case now.etag != c.held.etag && (now.Commit != attempt || now.Phase == model.Owner_PHASE_RELEASING):
		return outrun()
	}
	return unfit(err)
}

// seize puts this attempt's name in the record.
func (c *prefixCommit) seize(ctx context.Context, attempt string) error {
	for {
		r, err := c.recordOf(ctx, c.id)
		if err != nil {
			return err
		}
		if r.Phase == model.Owner_PHASE_RELEASING || model.CompareAttempts(r.Commit, attempt) > 0 {
			return outrun()
		}
		next := proto.CloneOf(r.Owner)
		next.Commit = attempt
		if c.held, err = c.swap(ctx, r, next, max(r.Phase, model.Owner_PHASE_RETIRING)); !errors.Is(err, s3.ErrChanged) {
			return err
		}
	}
}

func (c *prefixCommit) publish(ctx context.Context, winners []*model.Outcome, successLabel string) error {
	// An earlier result is not touched unless all of the new one is there.
	if err := c.findParts(ctx, winners); err != nil {
		return err
	}
	if err := c.abortUploads(ctx, c.held, c.parts); err != nil {
		return err
	}
	if c.held.Phase == model.Owner_PHASE_RETIRING {
		if err := c.retire(ctx); err != nil {
			return err
		}
	} else if _, err := c.client.Stat(ctx, c.at(successName)); !errors.Is(err, fs.ErrNotExist) {
		return err // An earlier attempt has done it all.
	}
	if err := s3.Each(ctx, c.client, c.parts, c.place); err != nil {
		return err
	}
	// Begun only now, since on Amazon's S3 the deletion of the old one could win over an upload that came before it.
	success, err := c.prepare(ctx, []string{c.at(successName)}, successLabel, "")
	if err != nil {
		return err
	}
	return c.place(ctx, 0, success[0])
}

func (c *prefixCommit) findParts(ctx context.Context, winners []*model.Outcome) error {
	c.parts = make([]*s3.Upload, len(winners))
	return s3.Each(ctx, c.client, winners, func(ctx context.Context, i int, winner *model.Outcome) error {
		part, err := c.staged(ctx, winner.Claim)
		if err != nil {
			return err
		}
		if c.parts[i] = part; part.Size != winner.Result.GetSize() {
			return permanent("the staged part %s has %d bytes, and its task wrote %d", part.URL, part.Size, winner.Result.GetSize())
		}
		if err = c.client.Intact(ctx, part); errors.Is(err, s3.ErrNoUpload) {
			return permanent("%v; a lifecycle rule may have ended the upload. Remove %s and run the job again", err, c.url)
		}
		return err
	})
}

func (c *prefixCommit) place(ctx context.Context, _ int, upload *s3.Upload) error {
	if err := c.client.Complete(ctx, upload); err != nil {
		return err
	}
	return c.client.Confirm(ctx, upload)
}

// prepare returns uploads with this text that a successor is sure to find.
func (c *prefixCommit) prepare(ctx context.Context, urls []string, label, text string) ([]*s3.Upload, error) {
	uploads := make([]*s3.Upload, len(urls))
	err := s3.Each(ctx, c.client, urls, func(ctx context.Context, i int, url string) (err error) {
		if uploads[i], err = c.client.Begin(ctx, url, label); err != nil {
			return err
		}
		return c.send(ctx, uploads[i], strings.NewReader(text))
	})
	if err == nil {
		err = c.holds(ctx, c.held)
	}
	if err != nil {
		c.abandon(ctx, uploads...)
	}
	return uploads, err
}

// retire takes an old _SUCCESS away, and then the old parts that no winner will replace.
func (c *prefixCommit) retire(ctx context.Context) error {
	entries, err := c.client.List(ctx, c.at(), "/")
	if err != nil {
		return err
	}
	replaced := map[string]bool{}
	for _, part := range c.parts {
		replaced[part.URL] = true
	}
	var success, surplus []string
	for _, entry := range entries {
		if name := c.nameOf(entry.URL); name == successName {
			success = append(success, entry.URL)
		} else if isPartName(name) && !replaced[entry.URL] {
			surplus = append(surplus, entry.URL)
		}
	}
	for _, urls := range [][]string{success, surplus} {
		if err := c.remove(ctx, urls); err != nil {
			return err
		}
	}
	next, err := c.swap(ctx, c.held, c.held.Owner, model.Owner_PHASE_PUBLISHING)
	if err == nil {
		c.held = next
	}
	return err
}
