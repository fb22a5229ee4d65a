package storage

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// ListLocalFiles lists and digests what an attempt has left in its output directory, for StageFiles. It refuses all but
// regular files and directories, and any name that CheckFileName does. A directory that holds no file is left out.
func ListLocalFiles(ctx context.Context, dir string) (FileList, error) {
	l := localLister{ctx: ctx, root: dir}
	err := l.addDir("")
	return l.list, Unfit(err)
}

// OpenLocalFile opens one of those files. It neither follows a link nor waits for a pipe that has taken the name.
func OpenLocalFile(dir, name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

type localLister struct {
	ctx  context.Context
	root string
	list FileList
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
	file, err := OpenLocalFile(l.root, name)
	if os.IsPermission(err) {
		return Permanent("cannot publish %q: its mode does not let its owner read it", name)
	}
	if err != nil {
		return RefusedName(name, err)
	}
	defer file.Close()
	listed, err := listFile(name, Watched(l.ctx, file))
	if err != nil {
		return err
	}
	return l.list.Add(listed)
}
