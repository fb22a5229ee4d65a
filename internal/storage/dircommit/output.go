// Package dircommit is the commit protocol for an output that is a directory, on one machine or on a shared file system:
//
//	OUT/part-NNNNN, _SUCCESS      the result
//	OUT/NAME, _manifest.json      any other files of the result, at any depth, and the list of all
//	OUT/.lazy-output              only if -lazyOutput has left parts out, and there is no manifest
//	OUT/.sheaf-kept/              what an incremental job leaves for the next run: its index, and its shuffle files
//	OUT/_sheaf/JOB/owner.json     the owner record: which job has taken the output, and where its state lives
//	OUT/_sheaf/JOB/blobs/DIGEST   the plan, the code, and input that came from a pipe or was uploaded
//	OUT/_sheaf/JOB/shuffle/       one file for each sample or map attempt
//	OUT/_sheaf/JOB/lists/         for each attempt that has staged more than a part, the names of those files
//	OUT/_sheaf/JOB/staging-[A]/   the staged files, and _SUCCESS; A is the latest commit attempt
//	OUT/_sheaf.new-JOB/           the pending directory, which a client is about to rename to _sheaf
//
// A client takes the output by renaming its pending directory to _sheaf (take.go). Attempts stage their files under
// names of their own (job.go, stage_files.go). The commit removes what is left of an earlier result (retire.go), and
// renames the winners' files into OUT, and _SUCCESS last (publish.go). The clean-up removes _sheaf (release.go).
// contents.go tells Sheaf's files from anyone else's.
//
// A job that reuses an earlier result leaves some of its files in place, and links others under new names (reuse.go).
// Its shuffle files (kept.go) and its index (index.go) outlast it, until a later job's clean-up finds no use for them.
//
// # Why a late commit attempt is harmless
//
// There are no locks, and a process may freeze at any point and wake long after its task, or its whole job, has been
// replaced. So every change that a commit attempt makes to the result names its staging directory by full path
// (tree.go), and that path is valid only for as long as the attempt is the latest:
//
//   - A commit attempt starts by renaming the staging directory to its own name, and never takes it from a later attempt.
//   - A job that takes the output over starts by renaming the old job's directory, and a clean-up deletes it.
//
// Neither name is ever used again, so each change by a late attempt fails. An attempt that is not late moves the files
// that its predecessor would have moved, since the coordinator lets no winner change once the commit has begun.
//
// This package never asks the coordinator anything, and does not know what the files hold.
package dircommit

import (
	"context"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// New returns the output at an absolute path. It touches nothing.
func New(path string) storage.Output { return outputDir{path: path} }

type outputDir struct {
	path string
	disk disk
}

func (o outputDir) job(id string) *jobDir {
	return &jobDir{output: o.path, id: id, disk: o.disk, local: true}
}

func (o outputDir) Take(_ context.Context, owner *model.Owner, replace string, blobs []storage.Blob) error {
	return o.job(owner.Job).take(owner, replace, blobs)
}

func (o outputDir) AddBlobs(ctx context.Context, job string, blobs []storage.Blob) error {
	j := o.job(job)
	return j.classify(j.addBlobs(ctx, blobs))
}

func (o outputDir) MissingBlobs(_ context.Context, job string, blobs []storage.Blob) ([]storage.Blob, error) {
	j := o.job(job)
	missing, err := j.missingBlobs(blobs)
	return missing, j.classify(err)
}

func (o outputDir) Owned(_ context.Context, job string) error   { return o.job(job).checkOwner() }
func (o outputDir) Release(_ context.Context, job string) error { return o.job(job).release() }

func (o outputDir) Untouched(_ context.Context, job string) (bool, error) {
	j := o.job(job)
	shuffled, shuffleErr := j.disk.list(j.inDir(storage.ShuffleName))
	staged, stagingErr := j.disk.list(j.inDir(stagingPrefix))
	kept, keptErr := j.hasKept()
	// Take stages one file itself, _SUCCESS.
	return errors.Join(shuffleErr, stagingErr, keptErr) == nil && len(shuffled) == 0 && len(staged) == 1 && !kept, nil
}

func (o outputDir) ForJob(_ context.Context, job string) (storage.JobOutput, error) {
	j := o.job(job)
	j.revalidate()
	// An owner record that cannot be read is no error yet, since a clean-up may have removed it.
	path := j.inDir(storage.OwnerName)
	data, _ := j.disk.read(path)
	owner, _ := parseOwner(path, data)
	j.local = owner.GetStateDir() != "" && !owner.GetInAllocation()
	j.syncsShuffle = owner.GetInAllocation()
	return j, nil
}
