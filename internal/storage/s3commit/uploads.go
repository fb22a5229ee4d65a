package s3commit

import (
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// writeIntent records that the job is about to upload to a URL, and returns the intent's URL even if it fails.
//
// Not every server lists uploads by prefix, but all list those of one key. So each upload has an intent: an object
// whose name says which key the upload goes to. The key OUT/NAME has the intent OUT/_sheaf/JOB/uploads/NAME.RANDOM.
// Many uploads at once have a storage.FileList under OUT/_sheaf/JOB/lists/ instead.
func (o output) writeIntent(ctx context.Context, job, url string) (intent string, err error) {
	intent = o.jobURL(job, uploadsName, o.nameOf(url)+"."+rand.Text())
	return intent, o.client.Put(ctx, intent, []byte(o.nameOf(url)+"\n"))
}

// writeIntents is for uploads that have begun without intents. If it succeeds, whoever replaces the record finds them.
func (o output) writeIntents(ctx context.Context, record ownerRecord, uploads ...*s3.Upload) error {
	intents, err := s3.Map(ctx, o.client, uploads, func(ctx context.Context, upload *s3.Upload) (string, error) {
		return o.writeIntent(ctx, record.Job, upload.URL)
	})
	if err == nil {
		err = o.checkCurrent(ctx, record)
	}
	if err != nil {
		o.deleteOwn(ctx, intents...)
	}
	return err
}

// commitURLs are those to which only a commit writes. They need no intents, since their uploads are always looked for.
func (o output) commitURLs() []string {
	return []string{o.at(storage.ManifestName), o.at(storage.SuccessName)}
}

// readIntents returns an empty list if it has been deleted, which follows the abort of its uploads. So it does for one
// that is corrupt, which would otherwise keep every job from the output.
func (o output) readIntents(ctx context.Context, url string) (storage.FileList, error) {
	data, err := o.readWhole(ctx, url, func() error { return fs.ErrNotExist })
	if err != nil {
		return storage.FileList{}, storage.Ignore(err, fs.ErrNotExist)
	}
	files, _ := storage.DecodeFileList(data, &model.StagedFiles{Digest: xxh3.Hash(data)})
	return files, nil
}

// intendedURLs returns all to which any job may have begun an upload.
func (o output) intendedURLs(ctx context.Context) (map[string]bool, error) {
	files, err := o.listJobFiles(ctx)
	if err != nil {
		return nil, err
	}
	intended := map[string]bool{}
	for _, url := range o.commitURLs() {
		intended[url] = true
	}
	var listURLs []string
	for _, file := range files {
		names := strings.SplitN(o.nameOf(file.URL), "/", 4)
		switch dir, name := names[2], names[3]; dir {
		case uploadsName:
			intended[o.at(strings.TrimSuffix(name, path.Ext(name)))] = true
		case listsName:
			listURLs = append(listURLs, file.URL)
		}
	}
	lists, err := s3.Map(ctx, o.client, listURLs, o.readIntents)
	for _, list := range lists {
		for file := range list.All() {
			intended[o.at(file.Name)] = true
		}
	}
	return intended, err
}

// beginUpload starts an upload that whoever makes check fail is sure to find.
func (j jobOutput) beginUpload(ctx context.Context, url string, check func(context.Context) error) (*s3.Upload, error) {
	var upload *s3.Upload
	intent, err := j.writeIntent(ctx, j.id, url)
	if err == nil {
		upload, err = j.client.Begin(ctx, url, "")
	}
	if err == nil {
		err = check(ctx)
	}
	if err != nil {
		j.abortOwn(ctx, upload)
		j.deleteOwn(ctx, intent)
		return nil, err
	}
	return upload, nil
}

// send fills an upload, and leaves it ready to be completed.
func (o output) send(ctx context.Context, upload *s3.Upload, write func(io.Writer) error) error {
	w := o.client.Write(ctx, upload)
	defer w.Close()
	if err := write(w); err != nil {
		return err
	}
	return w.Finish()
}

// contentOf is for send.
func contentOf(data []byte) func(io.Writer) error {
	return func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	}
}

// write stores an object through an upload, which whoever makes check fail can abort.
func (j jobOutput) write(ctx context.Context, url string, content func(io.Writer) error, check func(context.Context) error) error {
	upload, err := j.beginUpload(ctx, url, check)
	if err != nil {
		return err
	}
	err = j.send(ctx, upload, content)
	if err == nil {
		err = j.client.Complete(ctx, upload)
	}
	if err != nil {
		j.abortOwn(ctx, upload)
	}
	return err
}

// abortUploads fences every writer that came before the record. It leaves alone a key that is not Sheaf's, or that
// belongs to an output at a deeper prefix.
func (o output) abortUploads(ctx context.Context, record ownerRecord, spared []*s3.Upload) error {
	intended, err := o.intendedURLs(ctx)
	if err != nil {
		return err
	}
	// Where a listing by prefix works, it also finds what has no intent: the blobs of a client that died before it
	// took the output, and the uploads of release 0.1.
	prefixes := append(slices.Sorted(maps.Keys(intended)), o.at())
	listings, err := s3.Map(ctx, o.client, prefixes, o.client.Uploads)
	if err != nil {
		return err
	}
	type uploadKey struct{ url, id string }
	skip := map[uploadKey]bool{}
	for _, upload := range spared {
		skip[uploadKey{upload.URL, upload.ID}] = true
	}
	var uploads []*s3.Upload
	for _, upload := range slices.Concat(listings...) {
		name := o.nameOf(upload.URL)
		key := uploadKey{upload.URL, upload.ID}
		if !skip[key] && (intended[upload.URL] || storage.IsPartName(name) || jobFile.MatchString(name) || inKeptDir(name)) {
			uploads = append(uploads, upload)
		}
		skip[key] = true // Two listings may hold it.
	}
	return removeListed(ctx, o, record, uploads, o.client.Abort)
}

// putChecked writes one of the job's own files, and deletes it again unless check then shows that a clean-up will find it.
func (o output) putChecked(ctx context.Context, url string, data []byte, check func(context.Context) error) error {
	err := o.client.Put(ctx, url, data)
	if err == nil {
		err = check(ctx)
	}
	if err != nil {
		o.deleteOwn(ctx, url)
	}
	return err
}

// abortOwn aborts the caller's own uploads, even if it has been told to stop. Some may not have begun.
func (o output) abortOwn(ctx context.Context, uploads ...*s3.Upload) {
	ctx, cancel := s3.BestEffort(ctx)
	defer cancel()
	begun := slices.DeleteFunc(slices.Clone(uploads), func(u *s3.Upload) bool { return u == nil || u.ID == "" })
	_ = s3.Each(ctx, o.client, begun, o.client.Abort)
}

// deleteOwn deletes the caller's own files, which may have come too late for the job's clean-up. Some URLs may be "".
func (o output) deleteOwn(ctx context.Context, urls ...string) {
	ctx, cancel := s3.BestEffort(ctx)
	defer cancel()
	written := slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return url == "" })
	_ = s3.Each(ctx, o.client, written, o.client.Delete)
}
