package storage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A FileList holds files in the order of CompareNames. It stays encoded in memory, at about 20 bytes a file, so that a
// commit can hold a million. The zero value is an empty list.
//
// The encoding is a version byte and then, for each file: how many bytes its name shares with the one before, how many
// follow, and its size, as varints; its digest; and the rest of its name.
type FileList struct {
	data         []byte
	count, bytes int64
	last         string
}

const fileListFormat = 1

// CompareNames orders names by their components, so that all that is in a directory comes right after its name.
func CompareNames(a, b string) int {
	n := sharedPrefix(a, b)
	switch {
	case n == len(a) || n == len(b):
		return cmp.Compare(len(a), len(b))
	case a[n] == '/':
		return -1
	case b[n] == '/':
		return +1
	}
	return cmp.Compare(a[n], b[n])
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// Add appends a file. It refuses a name that CheckFileName does, or that is out of order.
func (l *FileList) Add(file ListedFile) error {
	if err := CheckFileName(file.Name); err != nil {
		return err
	}
	if CompareNames(l.last, file.Name) >= 0 {
		return fmt.Errorf("%q is listed after %q", file.Name, l.last)
	}
	if l.count == 0 {
		l.data = []byte{fileListFormat}
	}
	shared := sharedPrefix(l.last, file.Name)
	l.data = binary.AppendUvarint(l.data, uint64(shared))
	l.data = binary.AppendUvarint(l.data, uint64(len(file.Name)-shared))
	l.data = binary.AppendUvarint(l.data, uint64(file.Size))
	l.data = binary.LittleEndian.AppendUint64(l.data, file.Digest)
	l.data = append(l.data, file.Name[shared:]...)
	l.count++
	l.bytes += file.Size
	l.last = file.Name
	return nil
}

// Len counts the files.
func (l FileList) Len() int { return int(l.count) }

// Last returns the name of the last file.
func (l FileList) Last() string { return l.last }

// Encoded returns the bytes that a Committer stores. The caller must not change them.
func (l FileList) Encoded() []byte { return l.data }

// Summary returns what stands for the list in an attempt's result, which is nil if it is empty.
func (l FileList) Summary() *model.StagedFiles {
	if l.count == 0 {
		return nil
	}
	return &model.StagedFiles{Count: l.count, Bytes: l.bytes, Digest: xxh3.Hash(l.data)}
}

// DecodeFileList reads what Encoded returned, and checks it against the list's summary.
func DecodeFileList(data []byte, summary *model.StagedFiles) (list FileList, err error) {
	if len(data) == 0 || xxh3.Hash(data) != summary.Digest {
		return list, errors.New("it is not what its task wrote")
	}
	if data[0] != fileListFormat {
		return list, fmt.Errorf("it has format %d, of a newer Sheaf", data[0])
	}
	for c := (listCursor{rest: data[1:]}); len(c.rest) > 0; {
		if !c.next() {
			return FileList{}, errors.New("it is malformed")
		}
		if err := list.Add(c.file); err != nil {
			return FileList{}, err
		}
	}
	return list, nil
}

// All yields the files in order.
func (l FileList) All() iter.Seq[ListedFile] {
	return func(yield func(ListedFile) bool) {
		for c := l.cursor(); c.next(); {
			if !yield(c.file) {
				return
			}
		}
	}
}

// A listCursor decodes a list, one file at a time.
type listCursor struct {
	file ListedFile
	rest []byte
}

func (l FileList) cursor() listCursor { return listCursor{rest: l.data[min(1, len(l.data)):]} }

// next moves to the next file, and reports whether there is a whole one.
func (c *listCursor) next() bool {
	var fields [3]uint64
	rest := c.rest
	for i := range fields {
		value, n := binary.Uvarint(rest)
		if n <= 0 {
			return false
		}
		fields[i] = value
		rest = rest[n:]
	}
	const digestBytes = 8
	shared, added, size := fields[0], fields[1], fields[2]
	if shared > uint64(len(c.file.Name)) || len(rest) < digestBytes || added > uint64(len(rest)-digestBytes) {
		return false
	}
	end := digestBytes + added
	c.file = ListedFile{c.file.Name[:shared] + string(rest[digestBytes:end]), int64(size), binary.LittleEndian.Uint64(rest)}
	c.rest = rest[end:]
	return true
}
