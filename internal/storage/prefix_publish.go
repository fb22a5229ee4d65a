package storage

import (
	"context"
	"errors"
	"io/fs"
	"slices"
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
		c.held, err = c.advance(ctx, r, next, max(r.Phase, model.Owner_PHASE_RETIRING))
		if err == nil {
			return c.awaitWriterOf(ctx, r)
		} else if !errors.Is(err, s3.ErrChanged) {
			return err
		}
	}
}

func (c *prefixCommit) publish(ctx context.Context, winners []*model.Outcome, successLabel string) error {
	// An earlier result is not touched unless all of the new one is there.
	if err := c.findParts(ctx, winners); err != nil {
		return err
	}
	// An earlier attempt may have begun to write _SUCCESS. The uploads of parts that lost are left to the clean-up.
	if err := c.abortUploadsTo(ctx, c.at(successName)); err != nil {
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
	return c.writeSuccess(ctx, successLabel)
}

func (c *prefixCommit) abortUploadsTo(ctx context.Context, url string) error {
	uploads, err := c.client.Uploads(ctx, url)
	if err != nil {
		return err
	}
	uploads = slices.DeleteFunc(uploads, func(u *s3.Upload) bool { return u.URL != url })
	return removeHolding(ctx, c.prefix, c.held, uploads, c.client.Abort)
}

func (c *prefixCommit) findParts(ctx context.Context, winners []*model.Outcome) error {
	c.parts = make([]*s3.Upload, len(winners))
	return s3.Each(ctx, c.client, winners, func(ctx context.Context, i int, winner *model.Outcome) error {
		note, err := c.staged(ctx, winner.Claim)
		if err != nil {
			return err
		}
		part := note.Upload
		if note.Format == 0 {
			if err := c.announceLate(ctx, part); err != nil {
				return err
			}
		}
		c.parts[i] = part
		if part.Size != winner.Result.GetSize() {
			return permanent("the staged part %s has %d bytes, and its task wrote %d", part.URL, part.Size, winner.Result.GetSize())
		}
		if err = c.client.Intact(ctx, part); errors.Is(err, s3.ErrNoUpload) {
			return permanent("%v; a lifecycle rule may have ended the upload. Remove %s and run the job again", err, c.url)
		}
		return err
	})
}

// announceLate gives a part that was staged without an intent the one by which a successor can shut this commit out.
func (c *prefixCommit) announceLate(ctx context.Context, part *s3.Upload) error {
	intent, err := c.announce(ctx, c.id, part.URL)
	if err == nil {
		err = c.holds(ctx, c.held)
	}
	if err != nil {
		c.withdraw(ctx, intent)
	}
	return err
}

func (c *prefixCommit) place(ctx context.Context, _ int, upload *s3.Upload) error {
	if err := c.client.Complete(ctx, upload); err != nil {
		return err
	}
	return c.client.Confirm(ctx, upload)
}

// writeSuccess begins its upload only now, since on Amazon's S3 the deletion of the old _SUCCESS could win over an
// upload that came before it.
func (c *prefixCommit) writeSuccess(ctx context.Context, label string) error {
	success, err := c.prepare(ctx, c.at(successName), label, "")
	if err != nil {
		return err
	}
	return c.place(ctx, 0, success)
}

// prepare returns an upload of this text that only needs to be completed.
func (c *prefixCommit) prepare(ctx context.Context, url, label, text string) (*s3.Upload, error) {
	upload, err := c.client.Begin(ctx, url, label)
	if err == nil {
		err = c.send(ctx, upload, strings.NewReader(text))
	}
	if err == nil {
		err = c.holds(ctx, c.held) // From here on, a successor finds the upload.
	}
	if err != nil {
		c.abandon(ctx, upload)
	}
	return upload, err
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
		err := s3.Each(ctx, c.client, urls, func(ctx context.Context, _ int, url string) error {
			return c.remove(ctx, url)
		})
		if err != nil {
			return err
		}
	}
	next, err := c.advance(ctx, c.held, c.held.Owner, model.Owner_PHASE_PUBLISHING)
	if err == nil {
		c.held = next
	}
	return err
}
