package format

import (
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A task keeps a digest of the records that it read. If a file is later found with another inode or change time, as
// after chmod or a restore, the digest tells whether the task's result still stands.

// needsDigest is false for an object, which has an ETag, and for a stream, which is stored under a digest.
func needsDigest(file *model.File) bool { return file.Inode != 0 }

func (b *buffer) addToDigest(records []byte) {
	if b.digest != nil {
		_, _ = b.digest.Write(records) // It cannot fail.
	}
}

func (b *buffer) Digest() uint64 {
	if b.digest == nil {
		return 0
	}
	return b.digest.Sum64()
}

// Chain adds the digest of a task's next piece to that of its earlier ones.
func Chain(earlier, piece uint64) uint64 {
	return xxh3.HashSeed(binary.LittleEndian.AppendUint64(nil, piece), earlier)
}

// DigestOf reads a piece only for its Digest.
func DigestOf(ctx context.Context, f Format, open Opener, file *model.File, piece *model.Piece) (uint64, error) {
	if !needsDigest(file) {
		return 0, nil
	}
	r, err := f.Open(open, file, piece)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	err = Each(r.NextBytes, func([]byte) error { return ctx.Err() })
	return r.Digest(), err
}
