package dircommit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// Every operation on an output goes through a disk. A commit or a clean-up intercepts them to report its progress, so
// that its worker can tell a long task from a mount that hangs.
type disk struct {
	// intercept, unless it is nil, is called in place of each operation, and calls act to carry it out.
	intercept func(op, path string, act func() error) error
}

func (d disk) do(op, path string, act func() error) error {
	if d.intercept != nil {
		return d.intercept(op, path, act)
	}
	return act()
}

// query is disk.do for an operation that returns a value.
func query[T any](d disk, op, path string, act func(string) (T, error)) (answer T, err error) {
	err = d.do(op, path, func() error {
		answer, err = act(path)
		return err
	})
	return answer, err
}

func (d disk) stat(path string) (fs.FileInfo, error)   { return query(d, "stat", path, os.Stat) }
func (d disk) lstat(path string) (fs.FileInfo, error)  { return query(d, "stat", path, os.Lstat) }
func (d disk) list(path string) ([]fs.DirEntry, error) { return query(d, "list", path, os.ReadDir) }
func (d disk) read(path string) ([]byte, error)        { return query(d, "read", path, os.ReadFile) }
func (d disk) open(path string) (*os.File, error)      { return query(d, "open", path, os.Open) }

// openBelow opens a regular file below root, through no link. To it, anything else does not exist.
func (d disk) openBelow(root, name string) (*os.File, error) {
	return query(d, "open", filepath.Join(root, name), func(path string) (*os.File, error) {
		dir, err := openBelow(root, filepath.Dir(name))
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		// Without O_NONBLOCK, a named pipe would wait for a writer.
		fd, err := unix.Openat(int(dir.Fd()), filepath.Base(name), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, pathError("open", path, err)
		}
		var stat unix.Stat_t
		err = errors.Join(unix.Fstat(fd, &stat), unix.SetNonblock(fd, false))
		if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
			err = fs.ErrNotExist
		}
		if err != nil {
			unix.Close(fd)
			return nil, pathError("open", path, err)
		}
		return os.NewFile(uintptr(fd), path), nil
	})
}

// hasContent reads a file, and reports whether it has this size and this XXH3 digest.
func (d disk) hasContent(path string, size int64, digest uint64) (bool, error) {
	file, err := d.open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	return storage.ListedFile{Size: size, Digest: digest}.Matches(diskReader{d, file})
}

// scan is list for a directory that may hold a million files. It visits them in no order, and holds only some at a time.
func (d disk) scan(path string, visit func(fs.DirEntry) error) error {
	dir, err := query(d, "open", path, func(path string) (*os.File, error) {
		return os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	})
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		entries, err := query(d, "list", path, func(string) ([]fs.DirEntry, error) { return dir.ReadDir(4096) })
		if err != nil {
			return storage.Ignore(err, io.EOF)
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
}

// A diskReader makes an operation of each read of a file.
type diskReader struct {
	disk disk
	file *os.File
}

func (r diskReader) Read(p []byte) (int, error) {
	return query(r.disk, "read", r.file.Name(), func(string) (int, error) { return r.file.Read(p) })
}

func (d disk) create(path string, mode fs.FileMode) (*os.File, error) {
	return query(d, "create", path, func(path string) (*os.File, error) {
		return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	})
}

func (d disk) write(path string, mode fs.FileMode, content []byte) error {
	file, err := d.create(path, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// copy reads a file of any size in operations that are each soon over.
func (d disk) copy(to io.Writer, file *os.File) (size int64, err error) {
	for err == nil {
		err = d.do("read", file.Name(), func() error {
			n, err := io.CopyN(to, file, 8<<20)
			size += n
			return err
		})
	}
	return size, storage.Ignore(err, io.EOF)
}

func (d disk) mkdir(path string, mode fs.FileMode) error {
	return d.do("mkdir", path, func() error { return os.Mkdir(path, mode) })
}

// rename replaces an empty directory, which os.Rename will not.
func (d disk) rename(from, to string) error {
	return d.do("rename", from, func() error { return pathError("rename "+from+" to", to, syscall.Rename(from, to)) })
}

func (d disk) link(from, to string) error {
	return d.do("link", from, func() error { return os.Link(from, to) })
}

// unlink removes anything but a directory.
func (d disk) unlink(path string) error {
	return d.do("remove", path, func() error { return pathError("remove", path, syscall.Unlink(path)) })
}

func (d disk) rmdir(path string) error {
	return d.do("rmdir", path, func() error { return pathError("rmdir", path, syscall.Rmdir(path)) })
}

// removeAll starts again if a late attempt has added a file meanwhile.
func (d disk) removeAll(path string) (err error) {
	for range 3 {
		err = d.do("remove", path, func() error { return os.RemoveAll(path) })
		if !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return err
}

func (d disk) syncFile(file *os.File) error { return d.do("sync", file.Name(), file.Sync) }

// sync makes files and directories durable.
func (d disk) sync(paths ...string) error {
	syncs := d.newSyncs()
	syncs.add(paths...)
	return syncs.wait()
}

// A syncGroup asks for many syncs at once, so that they can share a journal commit.
type syncGroup struct {
	disk  disk
	group errgroup.Group
}

func (d disk) newSyncs() *syncGroup {
	g := &syncGroup{disk: d}
	g.group.SetLimit(16)
	return g
}

func (g *syncGroup) add(paths ...string) {
	for _, path := range paths {
		g.group.Go(func() error {
			return g.disk.do("sync", path, func() error {
				file, err := os.Open(path)
				if err != nil {
					return err
				}
				defer file.Close()
				return file.Sync()
			})
		})
	}
}

func (g *syncGroup) wait() error { return g.group.Wait() }

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
