// Package backup writes and reads the file that holds a cluster's state:
//
//	sheaf backup 1\n    the format
//	zstd                of the pages (model.BackupResponse), each after its length
//	SHA-256             of all before it
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

const (
	format    = 1
	magic     = "sheaf backup "
	firstLine = magic + "%d\n"
	maxPage   = 256 << 20
)

// Write asks for each page in turn, and returns how many records they held. It overwrites no file but a backup.
func Write(path string, ask func(*model.BackupRequest) (*model.BackupResponse, error)) (records int, err error) {
	if err := checkReplaceable(path); err != nil {
		return 0, err
	}
	err = wholefile.Write(path, func(file io.Writer) error {
		sum := sha256.New()
		summed := io.MultiWriter(file, sum)
		if _, err := fmt.Fprintf(summed, firstLine, format); err != nil {
			return err
		}
		pages, err := zstd.NewWriter(summed, zstd.WithEncoderConcurrency(1))
		if err != nil {
			return err
		}
		for request := new(model.BackupRequest); request != nil; {
			page, err := ask(request)
			if err == nil {
				_, err = protodelim.MarshalTo(pages, page)
			}
			if err != nil {
				return err
			}
			request = page.Next
			records += len(page.Records)
		}
		if err := pages.Close(); err != nil {
			return err
		}
		_, err = file.Write(sum.Sum(nil))
		return err
	})
	return records, err
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot write the backup: %w", err)
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		start, _ := bufio.NewReader(file).Peek(len(magic))
		if info.Size() == 0 || string(start) == magic {
			return nil
		}
	}
	return fmt.Errorf("%s exists, and is not a backup's file; give another name", path)
}

// A File is a backup whose checksum is right.
type File struct {
	Header *model.BackupHeader

	file  *os.File
	pages *bufio.Reader
	first *model.BackupResponse
}

// Open verifies the checksum of the whole file, and reads its header.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the backup: %w", err)
	}
	body, err := verify(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	// With no concurrency, the decoder starts no goroutine, and so need not be closed.
	pages, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1))
	if err != nil {
		file.Close()
		return nil, err
	}
	f := &File{file: file, pages: bufio.NewReader(pages)}
	f.first, err = f.page()
	if err != nil {
		f.Close()
		return nil, err
	}
	f.Header = f.first.Header
	return f, nil
}

// verify returns what lies between the first line and the checksum.
func verify(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var found int
	start := int64(len(fmt.Sprintf(firstLine, format)))
	end := info.Size() - sha256.Size
	_, err = fmt.Fscanf(io.NewSectionReader(file, 0, 64), firstLine, &found)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is not a backup, or its start is damaged; give a file that `sheaf cluster backup` wrote", file.Name())
	case found > format:
		return nil, fmt.Errorf("the backup %s has format %d, and this sheaf knows %d; upgrade sheaf", file.Name(), found, format)
	}
	sum := sha256.New()
	stored := make([]byte, sha256.Size)
	if end > start {
		_, copyErr := io.Copy(sum, io.NewSectionReader(file, 0, end))
		_, readErr := file.ReadAt(stored, end)
		if err := errors.Join(copyErr, readErr); err != nil {
			return nil, fmt.Errorf("cannot read the backup: %w", err)
		}
	}
	if !bytes.Equal(sum.Sum(nil), stored) {
		return nil, fmt.Errorf("the backup %s is damaged or cut short: its checksum is wrong; copy it again, or use another", file.Name())
	}
	return io.NewSectionReader(file, start, end-start), nil
}

func (f *File) page() (*model.BackupResponse, error) {
	page := &model.BackupResponse{}
	if err := (protodelim.UnmarshalOptions{MaxSize: maxPage}).UnmarshalFrom(f.pages, page); err != nil {
		return nil, fmt.Errorf("cannot read the backup %s: %w", f.file.Name(), err)
	}
	return page, nil
}

// Records returns the records in order. They can be read only once.
func (f *File) Records() iter.Seq2[*model.BackupRecord, error] {
	return func(yield func(*model.BackupRecord, error) bool) {
		for page := f.first; ; {
			for _, record := range page.Records {
				if !yield(record, nil) {
					return
				}
			}
			if page.Next == nil {
				return
			}
			var err error
			page, err = f.page()
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// Close closes the file.
func (f *File) Close() { f.file.Close() }
