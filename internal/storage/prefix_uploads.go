package storage

import (
	"context"
	"crypto/rand"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// Not every server lists uploads by prefix, but all list those of one key. So each upload has an intent: an object
// whose name says which key the upload goes to. The key OUT/NAME has the intent OUT/_sheaf/JOB/uploads/NAME.RANDOM.
// _SUCCESS needs none, since its uploads are always looked for.
const uploadsName = "uploads"

// tidyTime bounds work that nothing depends on, since clean-up gets whatever is left.
const tidyTime = 3 * time.Second

// announce writes the intent to upload to a URL. It returns the intent's URL even if it fails.
func (p prefix) announce(ctx context.Context, job, url string) (intent string, err error) {
	intent = p.at(markerName, job, uploadsName, p.nameOf(url)+"."+rand.Text())
	return intent, p.client.Put(ctx, intent, []byte(p.nameOf(url)+"\n"))
}

// announced returns the URL that a job's file announces, if it is an intent.
func (p prefix) announced(file s3.Object) (url string, ok bool) {
	names := strings.SplitN(p.nameOf(file.URL), "/", 4)
	if len(names) < 4 || names[2] != uploadsName {
		return "", false
	}
	return p.at(strings.TrimSuffix(names[3], path.Ext(names[3]))), true
}

// begin starts an upload that whoever ends the job's running phase is sure to abort.
func (j prefixJob) begin(ctx context.Context, url string) (*s3.Upload, error) {
	var upload *s3.Upload
	intent, err := j.announce(ctx, j.id, url)
	if err == nil {
		upload, err = j.client.Begin(ctx, url, "")
	}
	if err == nil {
		err = j.running(ctx)
	}
	if err != nil {
		j.abandon(ctx, upload)
		j.withdraw(ctx, intent)
		return nil, err
	}
	return upload, nil
}

// abortUploads shuts out everyone who came before r. It leaves alone a key that is not Sheaf's, or is a deeper output's.
func (p prefix) abortUploads(ctx context.Context, r tenure, spared []*s3.Upload) error {
	files, err := p.jobFiles(ctx)
	if err != nil {
		return err
	}
	wanted := map[string]bool{p.at(successName): true}
	for _, file := range files {
		if url, ok := p.announced(file); ok {
			wanted[url] = true
		}
	}
	// Where a listing by prefix works, it also finds what has no intent: the blobs of a client that died before it
	// took the output, and the uploads of release 0.1.
	prefixes := append(slices.Sorted(maps.Keys(wanted)), p.at())
	listings := make([][]*s3.Upload, len(prefixes))
	err = s3.Each(ctx, p.client, prefixes, func(ctx context.Context, i int, prefix string) (err error) {
		listings[i], err = p.client.Uploads(ctx, prefix)
		return err
	})
	if err != nil {
		return err
	}
	seen := map[[2]string]bool{}
	for _, upload := range spared {
		seen[[2]string{upload.URL, upload.ID}] = true
	}
	var uploads []*s3.Upload
	for _, upload := range slices.Concat(listings...) {
		name, identity := p.nameOf(upload.URL), [2]string{upload.URL, upload.ID}
		if !seen[identity] && (wanted[upload.URL] || isPartName(name) || jobFile.MatchString(name)) {
			uploads = append(uploads, upload)
		}
		seen[identity] = true
	}
	return removeHolding(ctx, p, r, uploads, p.client.Abort)
}

// abandon aborts a party's own uploads, even if it has been told to stop. Some may not have begun.
func (p prefix) abandon(ctx context.Context, uploads ...*s3.Upload) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	_ = s3.Each(ctx, p.client, uploads, func(ctx context.Context, _ int, upload *s3.Upload) error {
		if upload == nil || upload.ID == "" {
			return nil
		}
		return p.client.Abort(ctx, upload)
	})
}

// withdraw deletes a party's own files, which may have come too late for the job's clean-up. Some URLs may be "".
func (p prefix) withdraw(ctx context.Context, urls ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	_ = s3.Each(ctx, p.client, urls, func(ctx context.Context, _ int, url string) error {
		if url == "" {
			return nil
		}
		return p.client.Delete(ctx, url)
	})
}
