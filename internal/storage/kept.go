package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// KeptDirName holds what an incremental job leaves for the next run: its winners' shuffle files, and an index of its tasks.
// Nothing in it is trusted unchecked, so whatever happens to it can only cost time.
const KeptDirName = ".sheaf-kept"

// ErrNotKept means that KeptDirName cannot be written, or mended. That costs the next run time, and is no reason to fail.
var ErrNotKept = errors.New(KeptDirName + " cannot be written")

// A Keeper is the side of a JobOutput that deals with the results of earlier runs.
type Keeper interface {
	// KeptShuffle stores shuffle files in KeptDirName, where they outlast the job. It opens those of any job.
	KeptShuffle() ShuffleStore
	// Published looks at the result that is in the output now.
	Published(ctx context.Context) (Published, error)
	// Restage stages a file of that result under another name, with no second copy of its bytes where the storage allows.
	// The error is fs.ErrNotExist if the file is not as it is listed. If StampOf it is still stamp, it need not be read.
	Restage(ctx context.Context, from ListedFile, stamp uint64, to StagedFile) error
	// StillStaged returns nil if Publish could take what an earlier attempt of this job has staged: its part under the
	// name that it has now, unless that is nil, and its listed files, unless those are.
	StillStaged(ctx context.Context, maker *model.Claim, part *ListedFile, files *model.StagedFiles) error
	// WriteIndex replaces the output's index. It follows Publish. CleanUp then deletes all in KeptDirName that this job's
	// index does not name, which is everything if the job has written none. The error may be ErrNotKept.
	WriteIndex(ctx context.Context, index *model.Index) error
}

// Published gives the files of the result in an output. It is safe for concurrent use.
type Published interface {
	// Stamp returns a number that changes whenever the file does. It reports false unless a file has this name and size.
	Stamp(file ListedFile) (stamp uint64, found bool)
	Open(ctx context.Context, name string) (Source, error)
}

// KeptFileName is the name in KeptDirName of an attempt's shuffle file. A claim that names no job is one of this job.
// The name is always a single component, whatever an index has made of the claim.
func KeptFileName(claim *model.Claim, job string) string {
	name := fmt.Sprintf("%s.%s", cmp.Or(claim.Job, job), AttemptFileName(claim))
	if CheckName(name) != nil {
		return "invalid"
	}
	return name
}

// StillKept returns the names in KeptDirName that the clean-up of a job spares, given the index that is there.
func StillKept(index *model.Index, job string) map[string]bool {
	if index.GetJob() != job {
		return nil
	}
	names := map[string]bool{IndexName: true}
	for _, task := range index.Tasks {
		if maker := task.GetResult().GetOrigin().GetClaim(); maker != nil && task.Part == "" && task.Result.Size > 0 {
			names[KeptFileName(maker, job)] = true
		}
	}
	return names
}
