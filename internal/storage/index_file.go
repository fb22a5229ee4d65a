package storage

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// IndexName is the file in KeptDirName that holds a model.Index. The message follows a header: indexMagic, and then the
// message's length and its XXH3 digest, each in eight bytes, little-endian.
const IndexName = "index"

const (
	indexMagic      = "sheafidx"
	indexHeaderSize = 24
	// maxIndexSize is what protobuf allows a message.
	maxIndexSize = 1<<31 - 1
)

// EncodeIndex returns the content of an index's file, as that of a job and in this version's format.
func EncodeIndex(index *model.Index, job string) ([]byte, error) {
	index = &model.Index{Format: model.IndexFormat, Job: job, Tasks: index.Tasks, Recipe: index.Recipe}
	data, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(make([]byte, indexHeaderSize), index)
	if err != nil {
		return nil, err
	}
	message := data[indexHeaderSize:]
	copy(data, indexMagic)
	binary.LittleEndian.PutUint64(data[8:], uint64(len(message)))
	binary.LittleEndian.PutUint64(data[16:], xxh3.Hash(message))
	return data, nil
}

// DecodeIndex reads a file of this size. It returns nil if that is damaged, or of another version. It reads no more
// than the header of a file that has grown or shrunk, and parses nothing that fails the checksum.
func DecodeIndex(file io.ReaderAt, size int64) (*model.Index, error) {
	length := size - indexHeaderSize
	if length <= 0 || length > maxIndexSize {
		return nil, nil
	}
	header := make([]byte, indexHeaderSize)
	if _, err := file.ReadAt(header, 0); err != nil {
		return nil, Ignore(err, io.EOF)
	}
	if string(header[:8]) != indexMagic || binary.LittleEndian.Uint64(header[8:]) != uint64(length) {
		return nil, nil
	}
	message := make([]byte, length)
	if _, err := file.ReadAt(message, indexHeaderSize); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	index := new(model.Index)
	sound := xxh3.Hash(message) == binary.LittleEndian.Uint64(header[16:]) && proto.Unmarshal(message, index) == nil
	if !sound || index.Format != model.IndexFormat {
		return nil, nil
	}
	return index, nil
}
