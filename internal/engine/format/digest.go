package format

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A task keeps a digest of the records that it read. If a file is later found with another inode or change time, as
// after chmod or a restore, the digest tells whether the task's result still stands.

// needsDigest is false for an object, which has an ETag, and for a stream, which is stored under a digest.
func needsDigest(file *model.File) bool { return file.Inode != 0 }

func (r *Reader) addToDigest(records []byte) {
	if r.digest != nil {
		_, _ = r.digest.Write(records) // It cannot fail.
	}
}

// Digest covers the records that have been handed out, however they were cut into blocks.
func (r *Reader) Digest() uint64 {
	if r.digest == nil {
		return 0
	}
	return r.digest.Sum64()
}

// Chain adds the digest of a task's next piece to that of its earlier ones.
func Chain(earlier, piece uint64) uint64 {
	return xxh3.HashSeed(binary.LittleEndian.AppendUint64(nil, piece), earlier)
}

// DigestOf reads a piece only for its Digest.
func DigestOf(ctx context.Context, open Opener, file *model.File, piece *model.Piece, o Options) (uint64, error) {
	if !needsDigest(file) {
		return 0, nil
	}
	r, err := Open(open, file, piece, o)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	next := r.Next
	if o.Reading.GetWholeFiles() {
		next = r.NextBytes
	}
	for ctx.Err() == nil {
		_, err := next()
		if errors.Is(err, io.EOF) {
			return r.Digest(), nil
		}
		if err != nil {
			return 0, err
		}
	}
	return 0, ctx.Err()
}
