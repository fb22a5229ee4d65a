package dircommit

import (
	"errors"

	"golang.org/x/sys/unix"
)

// renameIfFree is a rename that replaces nothing. NFS has none, so there only the commit's earlier look keeps a file safe.
func renameIfFree(fromDir int, from string, toDir int, to string) error {
	err := unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return unix.Renameat(fromDir, from, toDir, to)
	}
	return err
}
