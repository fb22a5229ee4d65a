package shuffle

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// A ScratchFile holds what else does not fit in a task's memory. It goes away when it is closed. What goes wrong in reading
// or writing it is a ScratchError.
type ScratchFile struct {
	file *os.File
	dir  string
}

// NewScratchFile creates one in dir.
func NewScratchFile(dir string) (ScratchFile, error) {
	file, err := createNameless(dir)
	f := ScratchFile{file, dir}
	return f, f.wrapError(err)
}

func createNameless(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (f ScratchFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	return n, f.wrapError(err)
}

func (f ScratchFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	return n, f.wrapError(err)
}

func (f ScratchFile) Close() error { return f.file.Close() }

func (f ScratchFile) wrapError(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return &ScratchError{f.dir, err}
}

// A ScratchError is trouble with this machine's scratch directory, such as a full disk, and not with the records.
type ScratchError struct {
	Dir string
	Err error
}

func (e *ScratchError) Error() string {
	return fmt.Sprintf("cannot use the scratch directory %s: %v", e.Dir, e.Err)
}

func (e *ScratchError) Unwrap() error { return e.Err }
