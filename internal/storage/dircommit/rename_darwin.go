package dircommit

import (
	"errors"

	"golang.org/x/sys/unix"
)

// renameIfFree is a rename that replaces nothing. NFS has none, so there only the commit's earlier look keeps a file safe.
func renameIfFree(fromDir int, from string, toDir int, to string) error {
	err := unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
	if errors.Is(err, unix.ENOTSUP) {
		return unix.Renameat(fromDir, from, toDir, to)
	}
	return err
}
