package storage

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A prefix is the Output that lies on S3:
//
//	OUT/part-NNNNN, _SUCCESS      the result; until the commit, unfinished uploads
//	OUT/_sheaf/owner.json         the owner and its phase; every change to it is a compare-and-swap
//	OUT/_sheaf/JOB/blobs/DIGEST
//	OUT/_sheaf/JOB/shuffle/A      the file of a sample or map attempt
//	OUT/_sheaf/JOB/parts/A        what it takes to complete the upload of an attempt's part
//	OUT/_sheaf/JOB/uploads/…      an intent for each upload, which names its key
//
// S3 has no rename, so a write is fenced by the abort of its upload, and a deletion by its expiry or its ETag:
//
//   - Whoever writes puts an intent, begins an upload, checks the owner's record, and only then completes the upload.
//   - Whoever deletes a part, _SUCCESS or the record checks the record, and sends a request that expires in seconds.
//     On a server where none does, it names an ETag that never comes again: see prefix_delete.go.
//   - Whoever shuts others out changes the record, and waits until such deletions have expired. It then lists the
//     uploads of the intents' keys, checks the record again, and aborts them.
//
// So a process that is late finds that the record has changed, that its upload is gone, or that its request has expired.
// And nothing of a successor's is ever in such a list, however long ago it was made. A job's own files need no fence
// against deletion, since no other job has their keys.
type prefix struct {
	client *s3.Client
	url    string
}

const (
	partsName = "parts"
	// probeName holds the files with which a client tries the server out.
	probeName = "probe"
)

var sharedClient = sync.OnceValues(func() (*s3.Client, error) {
	settings, err := s3.LoadSettings(context.Background())
	if err != nil {
		return nil, err
	}
	return s3.New(settings)
})

// clientFor is a variable so that tests can have a server each.
var clientFor = func(url string) (*s3.Client, error) {
	client, err := sharedClient()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	return client, nil
}

func (p prefix) at(names ...string) string { return p.url + "/" + strings.Join(names, "/") }

func (p prefix) nameOf(url string) string { return strings.TrimPrefix(url, p.url+"/") }

// jobFile matches the names under which jobs keep their files.
var jobFile = regexp.MustCompile(`^` + markerName + `/[^/]+/((` + blobsName + `|` + shuffleName + `|` + partsName + `|` + probeName +
	`)/[^/]+|` + uploadsName + `/.+)$`)

// jobFiles lists the files of all jobs.
func (p prefix) jobFiles(ctx context.Context) ([]s3.Object, error) {
	files, err := p.client.List(ctx, p.at(markerName, ""), "")
	return slices.DeleteFunc(files, func(file s3.Object) bool { return !jobFile.MatchString(p.nameOf(file.URL)) }), err
}

// clear shuts out everyone who came before r, and deletes their files.
func (p prefix) clear(ctx context.Context, r tenure, spared []*s3.Upload) error {
	if err := p.abortUploads(ctx, r, spared); err != nil {
		return err
	}
	// Listed again, since an upload may have been completed before its abort.
	files, err := p.jobFiles(ctx)
	if err != nil {
		return err
	}
	return removeHolding(ctx, p, r, files, func(ctx context.Context, file s3.Object) error {
		return p.client.Delete(ctx, file.URL)
	})
}

// removeHolding removes what has just been listed, if r shows that none of it is a successor's.
func removeHolding[T any](ctx context.Context, p prefix, r tenure, listed []T, remove func(context.Context, T) error) error {
	if len(listed) == 0 {
		return nil
	}
	if err := p.holds(ctx, r); err != nil {
		return err
	}
	return s3.Each(ctx, p.client, listed, func(ctx context.Context, _ int, item T) error { return remove(ctx, item) })
}

func (p prefix) Inspect(ctx context.Context) (h OutputState, err error) {
	entries, err := p.client.List(ctx, p.at(), "/")
	if err != nil {
		return h, err
	}
	var part string
	var marked bool
	for _, entry := range entries {
		switch name := p.nameOf(entry.URL); {
		case name == successName:
			h.Finished = true
		case name == markerName+"/":
			marked = true
		case isPartName(name):
			part = name
		case name != "": // That is the marker of a directory that a console has made.
			return OutputState{}, otherFiles(p.url, name)
		}
	}
	if part != "" && !h.Finished && !marked {
		return OutputState{}, otherFiles(p.url, part+" with no "+successName)
	}
	if marked {
		var r tenure
		r, err = p.record(ctx)
		h.Owner = r.Owner
	}
	return h, err
}

func (p prefix) Owned(ctx context.Context, job string) error {
	_, err := p.recordOf(ctx, job)
	return err
}

func (p prefix) recordOf(ctx context.Context, job string) (tenure, error) {
	r, err := p.record(ctx)
	if err == nil && r.GetJob() != job {
		err = disowned(job, p.url)
	}
	return r, unfit(err)
}

func (p prefix) Untouched(ctx context.Context, job string) (bool, error) {
	shuffled, shuffleErr := p.client.List(ctx, p.at(markerName, job, shuffleName, ""), "")
	staged, partsErr := p.client.List(ctx, p.at(markerName, job, partsName, ""), "")
	if err := errors.Join(shuffleErr, partsErr); err != nil {
		return false, err
	}
	r, err := p.record(ctx)
	return r.GetJob() == job && r.Phase == model.Owner_PHASE_RUNNING && len(shuffled)+len(staged) == 0, err
}
