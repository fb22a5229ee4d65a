package storage

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// Take sends the blobs first, as unfinished uploads, so that the output is only briefly held by a job that cannot run.
// A client that dies meanwhile leaves an owner that the next one replaces.
func (p prefix) Take(ctx context.Context, owner *model.Owner, replace string, blobs []Blob) error {
	if err := checkName(owner.Job); err != nil {
		return err
	}
	if err := p.client.Probe(ctx, p.at(markerName, owner.Job, probeName, "")); err != nil {
		return err
	}
	if len(blobs) == 0 {
		blobs = []Blob{BlobOf(nil)} // advance relies on there being one.
	}
	distinct := map[string]Blob{}
	for _, blob := range blobs {
		distinct[blob.Digest] = blob
	}
	drafts := make([]*s3.Upload, len(distinct))
	err := s3.Each(ctx, p.client, slices.Sorted(maps.Keys(distinct)), func(ctx context.Context, i int, digest string) (err error) {
		if drafts[i], err = p.client.Begin(ctx, p.at(markerName, owner.Job, blobsName, digest), ""); err != nil {
			return err
		}
		return p.sendBlob(ctx, drafts[i], distinct[digest])
	})
	if err == nil {
		err = p.install(ctx, owner, replace, drafts)
	}
	if err != nil {
		p.abandon(ctx, drafts...)
	}
	if errors.Is(err, s3.ErrChanged) || errors.Is(err, s3.ErrNoUpload) {
		return ErrTaken
	}
	return err
}

func (p prefix) sendBlob(ctx context.Context, upload *s3.Upload, blob Blob) error {
	content, err := blob.read()
	if err != nil {
		return err
	}
	defer content.Close()
	return p.send(ctx, upload, content)
}

func (p prefix) send(ctx context.Context, upload *s3.Upload, content io.Reader) error {
	w := p.client.Write(ctx, upload)
	defer w.Close()
	if _, err := io.Copy(w, content); err != nil {
		return err
	}
	return w.Finish()
}

func (p prefix) install(ctx context.Context, owner *model.Owner, replace string, drafts []*s3.Upload) error {
	r, wasFree, err := p.claim(ctx, owner, replace)
	if err != nil {
		return err
	}
	err = p.clear(ctx, r, drafts)
	if err == nil {
		err = p.clearTombstones(ctx, r)
	}
	if err == nil {
		err = p.completeDrafts(ctx, r, drafts)
	}
	if err == nil {
		_, err = p.advance(ctx, r, owner, model.Owner_PHASE_RUNNING)
	} else if wasFree && p.holds(ctx, r) == nil { // A whole job may have come and gone, and aborted the drafts.
		_ = p.release(ctx, r)
	}
	return err
}

// claim writes a new job's first record, and returns when no earlier owner can delete anything.
func (p prefix) claim(ctx context.Context, owner *model.Owner, replace string) (r tenure, wasFree bool, err error) {
	old, err := p.record(ctx)
	if err != nil {
		return r, false, err
	}
	for {
		if old.Owner != nil && old.Job != replace {
			return r, false, ErrTaken
		}
		r, err = p.swap(ctx, old, owner, model.Owner_PHASE_TAKING)
		if err != nil || old.Owner == nil {
			return r, true, err
		}
		if err := p.awaitWriterOf(ctx, old); err != nil {
			return r, false, err
		}
		// The old owner's deletion of its record may have struck this one instead.
		old, err = p.record(ctx)
		if err != nil || old.etag == r.etag {
			return r, false, err
		}
	}
}

func (p prefix) completeDrafts(ctx context.Context, r tenure, drafts []*s3.Upload) error {
	intents := make([]string, len(drafts))
	err := s3.Each(ctx, p.client, drafts, func(ctx context.Context, i int, draft *s3.Upload) (err error) {
		intents[i], err = p.announce(ctx, r.Job, draft.URL)
		return err
	})
	if err == nil {
		err = p.holds(ctx, r)
	}
	if err != nil {
		p.withdraw(ctx, intents...)
		return err
	}
	return s3.Each(ctx, p.client, drafts, func(ctx context.Context, _ int, draft *s3.Upload) error {
		return p.client.Complete(ctx, draft)
	})
}

// Release may be repeated, however late. The record goes last, so that a run that is killed here can be found.
func (p prefix) Release(ctx context.Context, job string) error {
	for outrun := false; ; outrun = true {
		r, err := p.record(ctx)
		if err != nil || r.GetJob() != job { // Whoever has taken the output deletes what is left.
			return unfit(err)
		}
		if outrun && r.Phase == model.Owner_PHASE_RELEASING {
			// Another process is releasing it too. Unless that gets time to finish, each would keep stopping the other.
			if err := p.giveWay(ctx, r); errors.Is(err, s3.ErrChanged) {
				continue
			} else if err != nil {
				return unfit(err)
			}
		}
		if err := p.releaseFrom(ctx, r); !errors.Is(err, s3.ErrChanged) {
			return unfit(err)
		}
	}
}

// giveWay helps the writer of r with the files, and then waits for longer than that does. It fails with s3.ErrChanged if
// the record has changed by then.
func (p prefix) giveWay(ctx context.Context, r tenure) error {
	if err := p.clear(ctx, r, nil); err != nil {
		return err
	}
	for range 2 {
		if err := p.client.AwaitDeletions(ctx, p.url); err != nil {
			return err
		}
		if err := p.holds(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// releaseFrom releases an output whose record another process wrote.
func (p prefix) releaseFrom(ctx context.Context, old tenure) error {
	r, err := p.swap(ctx, old, old.Owner, model.Owner_PHASE_RELEASING)
	if err != nil {
		return err
	}
	if err := p.awaitWriterOf(ctx, old); err != nil {
		return err
	}
	return p.release(ctx, r)
}

// release is for the writer of r, once no earlier writer can delete anything.
func (p prefix) release(ctx context.Context, r tenure) (err error) {
	if r.Phase != model.Owner_PHASE_RELEASING {
		if r, err = p.swap(ctx, r, r.Owner, model.Owner_PHASE_RELEASING); err != nil {
			return err
		}
	}
	if err := p.clear(ctx, r, nil); err != nil {
		return err
	}
	return p.deleteHolding(ctx, r, p.at(markerName, ownerName), r.etag)
}
