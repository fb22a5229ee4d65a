package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// Stat describes the file at an absolute path, as List would.
func Stat(path string) (*model.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, cannotRead(path, errors.Unwrap(err))
	}
	return Describe(path, info), nil
}

// Describe returns what identifies a local file's content without reading it.
func Describe(path string, info fs.FileInfo) *model.File {
	stat := info.Sys().(*syscall.Stat_t)
	return &model.File{
		Path: path, Size: info.Size(), ModifiedAt: info.ModTime().UnixNano(), Inode: stat.Ino, ChangedAt: changeTime(stat),
	}
}

// Open opens an input, if it is still as it was listed.
func Open(file *model.File) (*os.File, error) {
	// Without O_NONBLOCK, a named pipe in the file's place would hang the call.
	opened, err := os.OpenFile(file.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(file, err)
	}
	info, err := opened.Stat()
	if err := compare(file, info, err); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

// Unchanged returns nil if an input is still as it was listed.
func Unchanged(file *model.File) error {
	info, err := os.Stat(file.Path)
	return compare(file, info, err)
}

// Head returns an input's first n bytes, or all of a shorter one.
func Head(ctx context.Context, file *model.File, n int64) ([]byte, error) {
	source, err := openInput(ctx, file, false)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	head := make([]byte, min(n, file.Size))
	_, err = source.ReadAt(head, 0)
	return head, err
}

// openInput serves every oldBackend, since input may lie on any kind of storage. remote is as in Job.
func openInput(ctx context.Context, file *model.File, remote bool) (Source, error) {
	if s3.IsURL(file.Path) {
		return inputObject(ctx, file)
	}
	opened, err := Open(file)
	return SourceOf(opened, explainInput(file, remote, err))
}

func inputUnchanged(ctx context.Context, file *model.File, remote bool) error {
	if file.Blob != "" {
		return nil
	}
	if !s3.IsURL(file.Path) {
		if err := Unchanged(file); err != nil || remote {
			return explainInput(file, remote, err)
		}
		return notReplaced(file)
	}
	source, err := inputObject(ctx, file)
	if err != nil {
		return err
	}
	return source.unchanged()
}

// notReplaced is only for the machine that listed the file, since another may number the same files differently.
// A new change time alone is what chmod leaves, and some file systems give a file a new inode now and then.
func notReplaced(file *model.File) error {
	now, err := Stat(file.Path)
	if err == nil && file.Inode != 0 && now.Inode != file.Inode && now.ChangedAt != file.ChangedAt {
		return &ChangedError{Path: file.Path, How: "was replaced"}
	}
	return err
}

// explainInput keeps a worker that lacks a mount from failing the job: to it, a good file looks like a removed one.
func explainInput(file *model.File, remote bool, err error) error {
	if err != nil && remote {
		if _, err := os.Stat(file.Path); err != nil {
			return unseen("the input", file.Path, err)
		}
	}
	return err
}

func compare(file *model.File, now fs.FileInfo, err error) error {
	switch {
	case err != nil:
		return unreadable(file, err)
	case now.Size() != file.Size:
		return &ChangedError{Path: file.Path, How: "changed", Detail: fmt.Sprintf("it had %d bytes, and now has %d", file.Size, now.Size())}
	case now.ModTime().UnixNano() != file.ModifiedAt || !now.Mode().IsRegular():
		return &ChangedError{Path: file.Path, How: "changed"}
	}
	return nil
}

// unreadable tells a file that is gone from storage that this worker lacks, by whether its directory is there.
func unreadable(file *model.File, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(file.Path)); err == nil {
			return &ChangedError{Path: file.Path, How: "was removed"}
		}
	}
	return unfit(fmt.Errorf("cannot read the input: %w", err))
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
func (e *ChangedError) Unwrap() error { return permanent("%s", e.Error()) }
