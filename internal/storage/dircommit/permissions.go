package dircommit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Only the result is for whomever the umask allows. The job's own files are copies of its user's code and data, which
// others may have no right to read. Staged parts have the result's mode already, inside a directory that is private.
const (
	resultDirMode  fs.FileMode = 0o777
	resultFileMode fs.FileMode = 0o666
)

// privateDirMode lets the group in only if the output is set up for a group: setgid and group-writable.
func (j *jobDir) privateDirMode() fs.FileMode {
	const forGroup = fs.ModeSetgid | 0o020
	info, err := os.Stat(j.output)
	if err == nil && info.Mode()&forGroup == forGroup {
		return 0o770
	}
	return 0o700
}

func (j *jobDir) privateFileMode() fs.FileMode { return j.privateDirMode() &^ 0o111 }

// explainPermission says how to share a job's files, if err may come from their being another user's.
func explainPermission(err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return fmt.Errorf("%w; a job's files are private to the user who started it, "+
		"or to the group if its output directory was then setgid and group-writable (chmod 2775, with umask 002)", err)
}
