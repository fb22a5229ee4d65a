package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Permanent returns an error that fails the job, since no other attempt could do better.
func Permanent(format string, args ...any) error {
	return model.Problemf(model.Problem_CLASS_PERMANENT, format, args...)
}

// Unfit blames the worker for an error that has no class yet. It passes nil on.
func Unfit(err error) error {
	if err == nil {
		return nil
	}
	return model.AsProblem(err, model.Problem_CLASS_UNFIT)
}

// IsAny reports whether err is one of the targets. Note that fs.ErrExist covers a directory that is not empty.
func IsAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// Ignore returns nil if err is one of the harmless errors.
func Ignore(err error, harmless ...error) error {
	if IsAny(err, harmless...) {
		return nil
	}
	return err
}

// NotOwnerError says that a job has lost its output.
func NotOwnerError(job, output string) error {
	return Permanent("job %s no longer owns %s: another job took it over, or %s was removed", job, output, JobsDirName)
}

// SupersededError ends a commit attempt that a later one has fenced.
func SupersededError() error {
	return model.Problemf(model.Problem_CLASS_ABANDONED, "a later attempt has taken over the commit")
}

// LostOutputError says that a winner's shuffle file is gone, so that its task must run again.
func LostOutputError(winner *model.Claim, cause error) error {
	problem := model.Problemf(model.Problem_CLASS_INPUT_LOST, "a map output is missing")
	problem.LostSource = winner
	return fmt.Errorf("%w: %w", problem, cause)
}

// NotVisibleError blames the worker for a missing path, since it may only lack the mount that holds it.
func NotVisibleError(what, path string, cause error) error {
	if inner, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = inner.Err
	}
	return model.Problemf(model.Problem_CLASS_UNFIT,
		"cannot see %s %s (%v): either it was removed, or this worker lacks it; workers need the same files at the same path",
		what, path, cause)
}

// OtherFilesError refuses an output that holds something that Sheaf did not put there.
func OtherFilesError(output, example string) error {
	return fmt.Errorf("the output %s holds other files, such as %s: choose a new or empty directory", output, example)
}

// InTheWayError stops a commit that would have to remove something that Sheaf did not put in the output.
func InTheWayError(output, name string) error {
	return Permanent("%q in %s is not Sheaf's, and is in the way of the result: move it away, and run the job again", name, output)
}

// StayingFileError stops a commit, before it has changed anything, if a file that it would leave in place is not there.
func StayingFileError(output, name string) error {
	return Permanent("%q in %s was changed or removed while the job ran, and the job had reused it: run the job again with --fresh", name, output)
}

// LateWriteError fails an attempt whose file is no longer as ListLocalFiles found it.
func LateWriteError(name string) error {
	return model.Problemf(model.Problem_CLASS_FAILED,
		"%q changed after its task had ended: a command must wait for the processes that it starts", name)
}

// RefusedName makes err permanent if it is a file system's refusal of a name, and returns any other as it is.
func RefusedName(name string, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	if errno == syscall.ENAMETOOLONG || errno == syscall.EILSEQ || errno == syscall.EINVAL {
		return Permanent("cannot publish %q: the file system cannot hold that name (%v)", name, errno)
	}
	return err
}

// A ChangedError says that an input file is not as it was when the job was planned. No retry can help.
type ChangedError struct {
	// How is such as "was removed". Detail may be empty.
	Path, How, Detail string
}

func (e *ChangedError) Error() string { return e.Describe("while the job ran") }

// Describe is the error's message, with the caller's words for when the file changed.
func (e *ChangedError) Describe(when string) string {
	message := fmt.Sprintf("%s %s %s", e.Path, e.How, when)
	if e.Detail != "" {
		message += ": " + e.Detail
	}
	return message
}

// Unwrap gives the error its class.
func (e *ChangedError) Unwrap() error { return Permanent("%s", e.Error()) }
