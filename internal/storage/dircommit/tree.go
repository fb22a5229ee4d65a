package dircommit

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A tree makes one commit attempt's changes to the output. Each has a full path through the staging directory at one end,
// which fences it. At the other end is an open directory that was reached through no link, so none leads out of the output.
type tree struct {
	disk            disk
	output, staging string
	// dir is the directory that was opened last, and dirName its name below the output.
	dir     *os.File
	dirName string
	removed int
}

func (t *tree) close() {
	if t.dir != nil {
		t.dir.Close()
	}
	t.dir = nil
}

// isAbsent reports whether err says that a directory is not there, or that a file or a link has its name.
func isAbsent(err error) bool {
	return storage.IsAny(err, fs.ErrNotExist, syscall.ENOTDIR, syscall.ELOOP)
}

// parentOf returns the directory that holds a name. It is open until the next call.
func (t *tree) parentOf(name string) (fd int, err error) {
	dir := path.Dir(name)
	if t.dir == nil || t.dirName != dir {
		t.close()
		t.dirName = dir
		if t.dir, err = openBelow(t.output, dir); err != nil {
			return -1, err
		}
	}
	return int(t.dir.Fd()), nil
}

func openBelow(root, name string) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	fd, err := unix.Open(root, flags, 0)
	for component := range strings.SplitSeq(name, "/") {
		if err != nil {
			break
		}
		parent := fd
		fd, err = unix.Openat(parent, component, flags|unix.O_NOFOLLOW, 0)
		unix.Close(parent)
	}
	if err != nil {
		return nil, pathError("open", filepath.Join(root, name), err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// typeOf returns the S_IFMT bits of what has a name, and follows no link. It returns 0 if nothing has.
func (t *tree) typeOf(name string) (uint32, error) {
	kind, _, err := t.stat(name)
	return kind, err
}

// stat is typeOf with the size.
func (t *tree) stat(name string) (kind uint32, size int64, err error) {
	var stat unix.Stat_t
	parent, err := t.parentOf(name)
	if err == nil {
		err = pathError("stat", filepath.Join(t.output, name), unix.Fstatat(parent, path.Base(name), &stat, unix.AT_SYMLINK_NOFOLLOW))
	}
	if isAbsent(err) {
		return 0, 0, nil
	}
	return uint32(stat.Mode) & unix.S_IFMT, stat.Size, err //nolint:unconvert // Mode has 16 bits on macOS.
}

// moveIn renames something in staging to a name in the output. Unless replace is set, it refuses a name that is in use.
func (t *tree) moveIn(staged, name string, replace bool) error {
	return t.disk.do("rename", staged, func() error {
		parent, err := t.parentOf(name)
		if err != nil {
			return err
		}
		rename := renameIfFree
		if replace {
			rename = unix.Renameat
		}
		return pathError("rename "+staged+" to", filepath.Join(t.output, name), rename(unix.AT_FDCWD, staged, parent, path.Base(name)))
	})
}

// addFile is moveIn for a file of the result.
func (t *tree) addFile(staged, name string, replace bool) error {
	err := t.moveIn(staged, name, replace)
	if storage.IsAny(err, fs.ErrExist, syscall.EISDIR, syscall.ENOTDIR, syscall.ELOOP) {
		return storage.InTheWayError(t.output, name)
	}
	return err
}

// addDir makes a directory in staging and moves it in, unless the output has it already.
func (t *tree) addDir(name string) error {
	kind, err := t.typeOf(name)
	if err != nil || kind == unix.S_IFDIR {
		return err
	}
	staged := filepath.Join(t.staging, "directory")
	if err := storage.Ignore(t.disk.mkdir(staged, resultDirMode), fs.ErrExist); err != nil { // An earlier attempt may have got this far.
		return err
	}
	return t.addFile(staged, name, false)
}

// removeFile moves a regular file into staging, since a deletion would not be fenced. It leaves anything else alone.
func (t *tree) removeFile(name string) error {
	return t.disk.do("rename", filepath.Join(t.output, name), func() error {
		kind, err := t.typeOf(name)
		if err != nil || kind != unix.S_IFREG {
			return err
		}
		// A name is never used twice, since a rename between two links to one file does nothing.
		t.removed++
		to := filepath.Join(t.staging, "old."+filepath.Base(t.staging)+"."+strconv.Itoa(t.removed))
		err = unix.Renameat(int(t.dir.Fd()), path.Base(name), unix.AT_FDCWD, to)
		return storage.Ignore(pathError("remove", filepath.Join(t.output, name), err), fs.ErrNotExist)
	})
}

// removeDir removes a directory if it is empty, and reports whether it stays. A rename could take someone's new file
// along, so this is an rmdir. Its path goes into staging and out again, and so is fenced like any other.
func (t *tree) removeDir(name string) (stays bool, err error) {
	kind, err := t.typeOf(name)
	if err != nil || kind != unix.S_IFDIR {
		return false, err
	}
	err = t.disk.rmdir(t.staging + "/../../../" + name)
	if errors.Is(err, fs.ErrExist) {
		return true, nil
	}
	return false, storage.Ignore(err, fs.ErrNotExist)
}
