// Package s3commit is the commit protocol for an output that is a prefix on S3:
//
//	OUT/part-NNNNN, any/other     the result; until the commit, unfinished multipart uploads
//	OUT/_manifest.json, _SUCCESS  the names of Sheaf's files, unless they are only parts; and the mark of a whole result
//	OUT/.sheaf-kept/…             what an incremental job leaves for the next run: its index, and its shuffle files
//	OUT/_sheaf/owner.json         the owner record: the job, its phase and its latest commit attempt
//	OUT/_sheaf/JOB/blobs/DIGEST   the plan, the code, and input that came from a pipe or was uploaded
//	OUT/_sheaf/JOB/shuffle/A      the file of sample or map attempt A
//	OUT/_sheaf/JOB/parts/A        what it takes to complete the upload that attempt A has staged for its part
//	OUT/_sheaf/JOB/files/A        the same for all its other files
//	OUT/_sheaf/JOB/uploads/…      an intent, which names the key of one upload, so that others can find the upload
//	OUT/_sheaf/JOB/lists/A        the list of A's other files, which is also the intent of all their uploads
//
// S3 has no rename. So, as in Hadoop's S3A committers, an attempt uploads its file to the final key and leaves the
// upload unfinished (job.go, files.go). The commit removes an earlier result (retire.go), writes the manifest, completes
// the winners' uploads and then writes _SUCCESS (publish.go). It removes only what is Sheaf's (inspect.go).
// Every change to the owner record is a compare-and-swap (record.go). Its phase goes from TAKING (take.go) through
// RUNNING, RETIRING (an earlier result is being deleted) and PUBLISHING to RELEASING (release.go).
//
// A job that reuses an earlier result leaves some of its files in place, and has the server copy others into uploads
// (reuse.go). Its shuffle files and its index outlast it, until a later job's clean-up finds no use for them (kept.go).
//
// # Why a late commit attempt is harmless
//
// A process may freeze after it has checked the owner record, and send its next request long after its task, or its
// whole job, has been replaced. So each request that could do harm is one that a successor can make fail:
//
//   - A writer puts an intent, begins an upload, checks the owner record, and only then completes the upload.
//   - A process that deletes a result's file, the index or the record checks the record, and sends a request that expires in
//     seconds. On a server where requests never expire, it names an ETag that never comes again (delete.go).
//   - A successor changes the record, and waits until such deletions have expired. It then lists the uploads of the
//     intents' keys, checks the record again, and aborts them (uploads.go).
//
// A late process therefore finds that the record has changed, that its upload is gone, or that its request has expired.
// The second check means that a list of uploads never holds a successor's, however late its aborts arrive. A later
// attempt of the same job spares the winners' uploads, so a late attempt can still complete one, as the later would.
// A job's own files need no fence against deletion, since no other job has their keys. Nor do kept shuffle files.
//
// This package never asks the coordinator anything, and does not know what the files hold.
package s3commit

import (
	"context"
	"errors"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// New returns the output at a URL that does not end with a slash. It makes no request.
func New(client *s3.Client, url string) storage.Output { return output{client, url} }

type output struct {
	client *s3.Client
	url    string
}

const (
	partsName   = "parts"
	listsName   = "lists"
	filesName   = "files"
	uploadsName = "uploads"
	// probeName holds the objects with which a process tests what the server supports.
	probeName = "probe"
)

func (o output) at(names ...string) string { return o.url + "/" + strings.Join(names, "/") }
func (o output) nameOf(url string) string  { return strings.TrimPrefix(url, o.url+"/") }

// jobURL names one of a job's own files or, if name is "", the prefix of those in dir.
func (o output) jobURL(job, dir, name string) string {
	return o.at(storage.JobsDirName, job, dir, name)
}

func (o output) Owned(ctx context.Context, job string) error {
	_, err := o.readRecordOf(ctx, job)
	return err
}

func (o output) Untouched(ctx context.Context, job string) (bool, error) {
	shuffled, shuffleErr := o.client.List(ctx, o.jobURL(job, storage.ShuffleName, ""), "")
	staged, partsErr := o.client.List(ctx, o.jobURL(job, partsName, ""), "")
	lists, listsErr := o.client.List(ctx, o.jobURL(job, listsName, ""), "")
	kept, keptErr := o.client.List(ctx, o.at(storage.KeptDirName, job+"."), "")
	if err := errors.Join(shuffleErr, partsErr, listsErr, keptErr); err != nil {
		return false, err
	}
	record, err := o.readRecord(ctx)
	return record.GetJob() == job && record.Phase == model.Owner_PHASE_RUNNING && len(shuffled)+len(staged)+len(lists)+len(kept) == 0, err
}

func (o output) ForJob(ctx context.Context, job string) (storage.JobOutput, error) {
	record, err := o.readRecord(ctx)
	return jobOutput{output: o, id: job, local: record.GetStateDir() != "" && !record.GetInAllocation()}, err
}
