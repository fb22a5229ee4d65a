package inputfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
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
		Path: path, Size: info.Size(), ModifiedAt: info.ModTime().UnixNano(), Inode: stat.Ino, ChangedAt: storage.ChangeTime(stat),
	}
}

// Open opens a local input, if it is still as it was listed. One that may grow need only be no shorter.
func Open(file *model.File) (*os.File, error) {
	// Without O_NONBLOCK, a named pipe at that path would hang the call.
	opened, err := os.OpenFile(file.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(file, err)
	}
	info, err := opened.Stat()
	if err := checkAsListed(file, info, err); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

// Read returns the stored bytes of a listed input from an offset on: at least length of them or, if that is 0, all the rest.
func Read(ctx context.Context, file *model.File, offset, length int64) (io.ReadCloser, error) {
	source, err := Opener{Local: true}.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	return storage.Read(source, offset, length)
}

// An Opener opens listed files and objects. Its errors hold a *model.Problem.
type Opener struct {
	// Local says that this is the machine that listed them. Any other may lack a mount, so there a missing file
	// proves nothing.
	Local bool
}

// Open opens an input. If that is no longer as it was listed, either Open or the first read fails.
func (o Opener) Open(ctx context.Context, file *model.File) (storage.Source, error) {
	if s3.IsURL(file.Path) {
		return listedObject(ctx, file)
	}
	opened, err := Open(file)
	return storage.SourceOf(opened, o.classify(file, err))
}

// Unchanged returns nil if an input is still as it was listed or, if it may grow, still starts with those bytes.
func (o Opener) Unchanged(ctx context.Context, file *model.File) error {
	if s3.IsURL(file.Path) {
		source, err := listedObject(ctx, file)
		if err != nil {
			return err
		}
		return source.Unchanged()
	}
	info, err := os.Stat(file.Path)
	err = checkAsListed(file, info, err)
	if err != nil {
		return o.classify(file, err)
	}
	// This is only for the machine that listed the file, since another may give the same files other inodes.
	// It takes both to differ: chmod alters the change time, and some file systems give a file a new inode now and then.
	now := Describe(file.Path, info)
	if o.Local && file.Inode != 0 && now.Inode != file.Inode && now.ChangedAt != file.ChangedAt {
		return &storage.ChangedError{Path: file.Path, How: "was replaced"}
	}
	if now.Size != file.Size || now.ModifiedAt != file.ModifiedAt {
		return o.classify(file, checkOnlyGrown(ctx, file))
	}
	return nil
}

func listedObject(ctx context.Context, file *model.File) (*storage.ObjectSource, error) {
	if file.Unsigned {
		ctx = s3.Unsigned(ctx)
	}
	client, err := s3.SharedClient(file.Path)
	whyGone := func() error {
		// To some servers, an object that is missing merely fails the condition.
		if _, err := client.Stat(ctx, file.Path); errors.Is(err, fs.ErrNotExist) {
			return &storage.ChangedError{Path: file.Path, How: "was removed"}
		}
		return &storage.ChangedError{Path: file.Path, How: "changed"}
	}
	return storage.ListedObject(ctx, client, s3.Object{URL: file.Path, ETag: file.Etag, Size: file.Size}, whyGone), storage.Unfit(err)
}

// classify keeps a worker that lacks a mount from failing the job: to it, a good file looks like a removed one.
func (o Opener) classify(file *model.File, err error) error {
	if err == nil || o.Local {
		return err
	}
	if _, statErr := os.Stat(file.Path); statErr != nil {
		err = storage.NotVisibleError("the input", file.Path, statErr)
	}
	if _, changed := errors.AsType[*storage.ChangedError](err); changed {
		return err
	}
	return fmt.Errorf("%w. If only the client can read it, add --upload", err)
}

// checkAsListed takes the results of a Stat.
func checkAsListed(file *model.File, now fs.FileInfo, err error) error {
	switch {
	case err != nil:
		return unreadable(file, err)
	case file.MayGrow() && now.Mode().IsRegular() && now.Size() >= file.Size:
		return nil // The size may be the same in the middle of a write, which sets the time first.
	case now.Size() != file.Size:
		detail := fmt.Sprintf("it had %d bytes, and now has %d", file.Size, now.Size())
		if now.Size() > file.Size {
			detail += "; it may grow only if it is plain text, is read as lines or rows, and is being written when the job starts"
		}
		return &storage.ChangedError{Path: file.Path, How: "changed", Detail: detail}
	case now.ModTime().UnixNano() != file.ModifiedAt || !now.Mode().IsRegular():
		return &storage.ChangedError{Path: file.Path, How: "changed"}
	}
	return nil
}

// unreadable tells a file that is gone from storage that this worker lacks, by whether its directory is there.
func unreadable(file *model.File, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(file.Path)); err == nil {
			return &storage.ChangedError{Path: file.Path, How: "was removed"}
		}
	}
	return storage.Unfit(fmt.Errorf("cannot read the input: %w", err))
}
