package storage

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/zeebo/xxh3"
)

// ListLocalFiles lists and digests what an attempt has left in its output directory, for StageFiles. It refuses all but
// regular files and directories, and any name that CheckFileName does. A directory that holds no file is left out.
func ListLocalFiles(ctx context.Context, dir string) (FileList, error) {
	l := localLister{ctx: ctx, root: dir}
	err := l.addDir("")
	return l.list, Unfit(err)
}

type localLister struct {
	ctx    context.Context
	root   string
	list   FileList
	buffer []byte
}

func (l *localLister) addDir(dir string) error {
	// A command may have made it read-only, and its files are to be moved out.
	if err := os.Chmod(filepath.Join(l.root, dir), 0o700); err != nil {
		return RefusedName(dir, err)
	}
	entries, err := os.ReadDir(filepath.Join(l.root, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch kind := entry.Type(); {
		case kind.IsDir():
			err = l.addDir(name)
		case kind.IsRegular():
			err = l.addFile(name)
		case kind&fs.ModeSymlink != 0:
			err = Permanent("cannot publish %q: it is a symbolic link, and only files can be published", name)
		default:
			err = Permanent("cannot publish %q: it is a device, a pipe or a socket, and only files can be published", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *localLister) addFile(name string) error {
	file, err := os.OpenFile(filepath.Join(l.root, name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if os.IsPermission(err) {
		return Permanent("cannot publish %q: its mode does not let its owner read it", name)
	}
	if err != nil {
		return RefusedName(name, err)
	}
	defer file.Close()
	if l.buffer == nil {
		l.buffer = make([]byte, 256<<10)
	}
	listed := ListedFile{Name: name}
	var digest xxh3.Hasher
	for err == nil && l.ctx.Err() == nil {
		var n int
		n, err = file.Read(l.buffer)
		_, _ = digest.Write(l.buffer[:n]) // It never fails.
		listed.Size += int64(n)
		ReportProgress(l.ctx)
	}
	if l.ctx.Err() != nil {
		return l.ctx.Err()
	}
	if Ignore(err, io.EOF) != nil {
		return err
	}
	listed.Digest = digest.Sum64()
	return l.list.Add(listed)
}
