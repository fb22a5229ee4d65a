package format

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// largestDigested bounds what is read of a local file only for its digest, since the user's code may need just its
// header. A larger file counts by its inode and change time, so its task runs again if either differs.
const largestDigested = 16 << 20

// FilePaths is the format of `sheaf each`: each file is one record, which is a local path that ends in the file's own
// name and has its stored bytes. That is the input itself, or a copy of an object, a stream or an uploaded file.
type FilePaths struct {
	// Scratch is the directory for copies. Each lasts until its Reader is closed.
	Scratch string
	// Spec says which files have been uploaded. It may be nil.
	Spec *model.Spec
}

func (FilePaths) RecordName() string                     { return "file" }
func (FilePaths) Check(Opener, *model.File) error        { return nil }
func (FilePaths) Cuts(Opener, *model.File) (Cuts, error) { return Cuts{}, nil }
func (FilePaths) PartlyReadable() bool                   { return false }
func (FilePaths) EmptyFileHasRecord() bool               { return true }

// Open opens even a local file, since that is how the worker knows to check that it has not changed.
func (f FilePaths) Open(open Opener, file *model.File, piece *model.Piece) (Reader, error) {
	b, err := openBuffer(open, file, piece, 0, Options{})
	if err != nil {
		return nil, err
	}
	local := file.Blob == "" && filepath.IsAbs(file.Path) && !f.Spec.Uploads(file)
	return &pathReader{fileReader: fileReader{buffer: b}, file: file, scratch: f.Scratch, local: local}, nil
}

type pathReader struct {
	fileReader
	file    *model.File
	scratch string
	// local says that the user's code can be given the input's own path.
	local bool
	// copyDir is "" unless the file has been copied.
	copyDir string
}

func (r *pathReader) Next() (Batch, error) {
	if r.records > 0 {
		return Batch{}, r.end()
	}
	if err := r.take(); err != nil {
		return Batch{}, err
	}
	if r.local {
		return Batch{data: []byte(r.file.Path)}, r.skip()
	}
	copied, err := r.fetch()
	return Batch{data: []byte(copied)}, err
}

// NextBytes names the input in a line, and copies nothing.
func (r *pathReader) NextBytes() ([]byte, error) {
	if err := r.take(); err != nil {
		return nil, err
	}
	return []byte(r.file.Path + "\n"), r.skip()
}

// take counts the one record, or returns io.EOF if that is done or not selected.
func (r *pathReader) take() error {
	if r.err != nil {
		return r.err
	}
	r.records = 1
	r.err = io.EOF
	if r.digest != nil && r.file.Size > largestDigested {
		r.addToDigest(binary.AppendVarint(binary.AppendUvarint(nil, r.file.Inode), r.file.ChangedAt))
	}
	return nil
}

func (r *pathReader) digestsContent() bool { return r.digest != nil && r.file.Size <= largestDigested }

// skip reads a file that is not copied, if its digest needs that.
func (r *pathReader) skip() error {
	if !r.digestsContent() {
		return nil
	}
	_, err := io.CopyBuffer(r.digest, r.source, r.buf)
	return err
}

// end stops a task at the first input that its code has changed or removed. The worker would find that too, but only
// after the code had done the same to all of the task's files.
func (r *pathReader) end() error {
	if !r.local {
		return io.EOF
	}
	r.source.read.Store(r.file.Size) // The user's code has read it.
	now, err := os.Stat(r.file.Path)
	if err != nil || now.Size() != r.file.Size || now.ModTime().UnixNano() != r.file.ModifiedAt {
		return fmt.Errorf("%s changed during the job", r.file.Path)
	}
	return io.EOF
}

func (r *pathReader) fetch() (copied string, err error) {
	if r.copyDir, err = os.MkdirTemp(r.scratch, "input-"); err != nil {
		return "", r.cannotCopy(err)
	}
	name := path.Base(r.file.Path)
	if len(name) > maxNameBytes {
		return "", Errorf("%s cannot be a local file: its name is longer than %d bytes", r.file.Path, maxNameBytes)
	}
	file, err := os.Create(filepath.Join(r.copyDir, name))
	if err != nil {
		return "", r.cannotCopy(err)
	}
	defer file.Close()
	var to io.Writer = file
	if r.digestsContent() {
		to = io.MultiWriter(file, r.digest)
	}
	_, err = io.Copy(to, r.source)
	if r.source.err != nil {
		return "", r.source.err
	}
	if err == nil {
		err = file.Close()
	}
	return file.Name(), r.cannotCopy(err)
}

// maxNameBytes is what common file systems allow for the name of a file or a directory. An object's name may be longer.
const maxNameBytes = 255

func (r *pathReader) cannotCopy(err error) error {
	if err == nil {
		return nil
	}
	return model.Problemf(model.Problem_CLASS_UNFIT, "cannot make a local copy of %s: %v", r.file.Path, err)
}

func (r *pathReader) Close() error {
	if r.copyDir != "" {
		_ = os.RemoveAll(r.copyDir) // What stays goes with the scratch directory.
	}
	return r.buffer.Close()
}
