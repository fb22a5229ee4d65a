package dircommit

import (
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

// An NFS client resolves paths from its cache, and may learn of another machine's change only a minute later. Until then a
// new job's directory can look missing, and a staging directory still has its old name. docs/reference/shared-file-systems.md has more.

// revalidate refreshes the path to the job's directory, and the names in that.
func (j *jobDir) revalidate() {
	wholefile.Revalidate(filepath.Dir(j.output), j.output, j.inOutput(storage.JobsDirName), j.dir())
}

// revalidatingFence returns a copy that, just before each change, refreshes the two names whose renames fence a commit.
func (j *jobDir) revalidatingFence() *jobDir {
	revalidating := *j
	revalidating.disk.intercept = func(op, path string, act func() error) error {
		return j.disk.do(op, path, func() error {
			if op == "rename" || op == "rmdir" {
				wholefile.Revalidate(j.inOutput(storage.JobsDirName), j.dir())
			}
			return act()
		})
	}
	return &revalidating
}
