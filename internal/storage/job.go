// Package storage lists and opens a job's input, and keeps its output: on S3 (see prefix), or in a directory:
//
//	OUT/part-NNNNN, _SUCCESS      the result
//	OUT/.lazy-output              only if -lazyOutput has left parts out
//	OUT/_sheaf/JOB/owner.json     who has taken the output, and where that job's state lives
//	OUT/_sheaf/JOB/blobs/DIGEST   the plan, the code, and input that came from a pipe
//	OUT/_sheaf/JOB/shuffle/       one file for each sample or map attempt
//	OUT/_sheaf/JOB/staging-[A]/   one part for each attempt, and _SUCCESS; A is the commit attempt that holds it
//	OUT/_sheaf.new-JOB/           what a client is about to rename to _sheaf
//
// There are no locks. A process may freeze at any point and wake up much later, so each change that could harm
// another job or attempt is a rename by full path, through a directory whose name is never used again.
//
// The errors of Open, Unchanged and a Job's methods hold a *model.Problem.
package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	successName   = "_SUCCESS"
	markerName    = "_sheaf"
	draftPrefix   = "_sheaf.new-"
	ownerName     = "owner.json"
	blobsName     = "blobs"
	shuffleName   = "shuffle"
	stagingPrefix = "staging-"
)

// Job is one job's view of its output. It is safe for concurrent use.
type Job struct {
	output, id string
	disk       disk
	writing    *model.Writing
	// remote says that this process may lack the client's files, so that their absence proves nothing.
	remote bool
}

// ForJob touches nothing.
func ForJob(output, job string) *Job { return &Job{output: output, id: job} }

func (j *Job) inOutput(name string) string { return filepath.Join(j.output, name) }

func (j *Job) dir() string { return filepath.Join(j.output, markerName, j.id) }

func (j *Job) inDir(name string) string { return filepath.Join(j.dir(), name) }

// Owned returns nil while the job owns the output. Once lost, an output is never regained.
func (j *Job) Owned() error {
	_, err := j.disk.stat(j.inDir(ownerName))
	if !errors.Is(err, fs.ErrNotExist) {
		return unfit(explainPrivate(err))
	}
	if _, hidden := j.disk.stat(j.output); hidden != nil || j.remote {
		return unseen("the job's directory", j.dir(), cmp.Or(hidden, err))
	}
	return disowned(j.id, j.output)
}

// explain classifies the failure of an operation inside the job's directory.
func (j *Job) explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		if lost := j.Owned(); lost != nil {
			return lost
		}
		return permanent("a file of job %s is missing: %v", j.id, err)
	}
	return unfit(explainPrivate(err))
}

func attemptFile(c *model.Claim) string { return fmt.Sprintf("%d.%d.%s", c.Stage, c.Task, c.Attempt) }

func (j *Job) staged(c *model.Claim, part bool) string {
	if part {
		return filepath.Join(j.inDir(stagingPrefix), attemptFile(c))
	}
	return filepath.Join(j.inDir(shuffleName), attemptFile(c))
}

// Stage creates the attempt's one file: a part, or else a shuffle file. It never creates a directory,
// so an attempt that has outlived its job leaves nothing behind.
func (j *Job) Stage(c *model.Claim, part bool) (*os.File, error) {
	mode := resultFileMode
	if !part {
		mode = j.privateFileMode()
	}
	file, err := j.disk.create(j.staged(c, part), mode)
	return file, j.explain(err)
}

// Sync makes a staged part durable, with its name.
func (j *Job) Sync(file *os.File) error {
	if err := j.disk.syncFile(file); err != nil {
		return unfit(err)
	}
	return j.explain(j.disk.sync(filepath.Dir(file.Name())))
}

// OpenStaged opens a winner's shuffle file. The error is fs.ErrNotExist only if the file is gone and the job is not.
func (j *Job) OpenStaged(c *model.Claim) (*os.File, error) {
	file, err := j.disk.open(j.staged(c, false))
	if errors.Is(err, fs.ErrNotExist) && j.Owned() == nil {
		return nil, lostOutput(c, err)
	}
	return file, j.explain(err)
}

func lostOutput(c *model.Claim, cause error) error {
	problem := model.Problemf(model.Problem_CLASS_INPUT_LOST, "a map output is missing")
	problem.LostSource = c
	return fmt.Errorf("%w: %w", problem, cause)
}

// Discard deletes the file of an attempt that cannot win.
func (j *Job) Discard(c *model.Claim, part bool) {
	_ = j.disk.removeAll(j.staged(c, part)) // Clean-up gets whatever is left.
}

func permanent(format string, args ...any) error {
	return model.Problemf(model.Problem_CLASS_PERMANENT, format, args...)
}

// unfit blames the worker for an error that has no class yet.
func unfit(err error) error {
	if err == nil {
		return nil
	}
	return model.AsProblem(err, model.Problem_CLASS_UNFIT)
}
