package s3commit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

func (o output) Release(ctx context.Context, job string) error { return o.releaseJob(ctx, job, nil) }

// A pruner, unless it is nil, runs when the job's attempts can write no more, and before its files are deleted.
type pruner func(context.Context, ownerRecord) error

// releaseJob may be repeated, however late. It deletes the record last, so that a run that is killed here can be found.
func (o output) releaseJob(ctx context.Context, job string, prune pruner) error {
	for tries := 0; ; tries++ {
		record, err := o.readRecord(ctx)
		if err != nil || record.GetJob() != job { // Whoever has taken the output deletes what is left.
			return storage.Unfit(err)
		}
		if tries > 0 && record.Phase == model.Owner_PHASE_RELEASING {
			// Another process is releasing it too. Unless that gets time to finish, each would keep fencing the other.
			err = o.yieldTo(ctx, record)
		}
		if err == nil {
			err = o.fenceAndRelease(ctx, record, prune)
		}
		if !errors.Is(err, s3.ErrChanged) {
			return storage.Unfit(err)
		}
	}
}

// yieldTo helps the record's writer to delete the job's files, and then waits for longer than that writer does.
// It fails with s3.ErrChanged if the record has changed by then.
func (o output) yieldTo(ctx context.Context, record ownerRecord) error {
	if err := o.abortUploads(ctx, record, nil); err != nil {
		return err
	}
	// The blobs stay, since pruneKept does nothing without them.
	blobs := o.jobURL(record.Job, storage.BlobsName, "")
	if err := o.deleteJobFiles(ctx, record, func(url string) bool { return !strings.HasPrefix(url, blobs) }); err != nil {
		return err
	}
	for range 2 {
		if err := o.client.AwaitDeletions(ctx); err != nil {
			return err
		}
		if err := o.checkCurrent(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

// fenceAndRelease releases an output whose record another process wrote.
func (o output) fenceAndRelease(ctx context.Context, old ownerRecord, prune pruner) error {
	record, err := o.swapRecord(ctx, old, old.Owner, model.Owner_PHASE_RELEASING)
	if err != nil {
		return err
	}
	if err := o.awaitDeletionsUnder(ctx, old); err != nil {
		return err
	}
	return o.release(ctx, record, prune)
}

// release is for the record's writer, once no earlier writer can delete anything.
func (o output) release(ctx context.Context, record ownerRecord, prune pruner) (err error) {
	if record.Phase != model.Owner_PHASE_RELEASING {
		if record, err = o.swapRecord(ctx, record, record.Owner, model.Owner_PHASE_RELEASING); err != nil {
			return err
		}
	}
	if err := o.abortUploads(ctx, record, nil); err != nil {
		return err
	}
	if prune != nil {
		if err := prune(ctx, record); err != nil {
			return err
		}
	}
	if err := o.deleteJobFiles(ctx, record, anyJobFile); err != nil {
		return err
	}
	return o.deleteUnique(ctx, record, o.recordURL(), record.etag)
}

// jobFile matches the names under which jobs keep their own files.
var jobFile = regexp.MustCompile(fmt.Sprintf(`(?s)^%s/[^/]+/((%s|%s|%s|%s|%s|%s)/[^/]+|%s/.+)$`,
	storage.JobsDirName, storage.BlobsName, storage.ShuffleName, partsName, filesName, listsName, probeName, uploadsName))

// listJobFiles lists the files of all jobs.
func (o output) listJobFiles(ctx context.Context) ([]s3.Object, error) {
	files, err := o.client.List(ctx, o.at(storage.JobsDirName, ""), "")
	return slices.DeleteFunc(files, func(file s3.Object) bool { return !jobFile.MatchString(o.nameOf(file.URL)) }), err
}

func anyJobFile(string) bool { return true }

// deleteJobFiles deletes the files of everyone who came before the record. It follows abortUploads, and lists again,
// since an upload may have been completed before its abort.
func (o output) deleteJobFiles(ctx context.Context, record ownerRecord, wanted func(url string) bool) error {
	files, err := o.listJobFiles(ctx)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(file s3.Object) bool { return !wanted(file.URL) })
	return removeListed(ctx, o, record, files, func(ctx context.Context, file s3.Object) error {
		return o.client.Delete(ctx, file.URL)
	})
}

// removeListed removes what has just been listed, if the record is still current, so that none of it is a successor's.
func removeListed[T any](ctx context.Context, o output, record ownerRecord, listed []T, remove func(context.Context, T) error) error {
	if len(listed) == 0 {
		return nil
	}
	if err := o.checkCurrent(ctx, record); err != nil {
		return err
	}
	return s3.Each(ctx, o.client, listed, remove)
}
