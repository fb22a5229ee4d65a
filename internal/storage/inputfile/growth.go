package inputfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A log that has grown has the size, times and inode of one that was truncated and refilled. Only its earlier bytes tell
// the two apart. So the planner takes digests of the files that are likeliest to grow, and only those may.
const (
	// A file that was modified so lately may grow whatever its size.
	lately = time.Minute
	// Of the others, the newest may, up to quietBytes in all.
	quietBytes = 64 << 20
	// maxGrowing bounds how many files of both kinds are opened.
	maxGrowing    = 1000
	digestsAtOnce = 16
)

// AllowGrowth gives ChunkDigests to the newest of some files of lines. It describes those anew, since they may have grown
// since they were listed, unless keepSizes says that they have been cut into splits already.
func AllowGrowth(ctx context.Context, files []*model.File, keepSizes bool) error {
	var group errgroup.Group
	group.SetLimit(digestsAtOnce)
	for _, entries := range likelyToGrow(files, time.Now()) {
		alike := len(entries)
		if keepSizes {
			alike = 1
		}
		for same := range slices.Chunk(entries, alike) {
			group.Go(func() error {
				_ = takeDigests(ctx, same, keepSizes) // A file that cannot be read is reported by whoever needs it.
				return ctx.Err()
			})
		}
	}
	return group.Wait()
}

// likelyToGrow returns all the entries of each chosen file, since a file that is named twice must be read alike.
func likelyToGrow(files []*model.File, now time.Time) map[string][]*model.File {
	newest := slices.DeleteFunc(slices.Clone(files), func(file *model.File) bool {
		// A job's parts never grow, and the next job often begins within the minute.
		return file.Inode == 0 || file.Blob != "" || file.Size <= 0 ||
			compression.NamedCompressed(file.Path) || strings.HasPrefix(filepath.Base(file.Path), "part-")
	})
	slices.SortFunc(newest, func(a, b *model.File) int {
		return cmp.Or(cmp.Compare(b.ModifiedAt, a.ModifiedAt), strings.Compare(a.Path, b.Path))
	})
	chosen := map[string][]*model.File{}
	left := int64(quietBytes)
	for _, file := range newest {
		// The clock of a file server may be a little ahead, but a date far in the future says nothing.
		quiet := now.Sub(time.Unix(0, file.ModifiedAt)).Abs() > lately
		if chosen[file.Path] == nil {
			if len(chosen) == maxGrowing || quiet && file.Size > left {
				continue
			}
			if quiet {
				left -= file.Size
			}
		}
		chosen[file.Path] = append(chosen[file.Path], file)
	}
	return chosen
}

// takeDigests leaves a file's entries as they are unless it is plain text.
func takeDigests(ctx context.Context, entries []*model.File, keepSizes bool) error {
	planned := entries[0]
	opened, err := os.OpenFile(planned.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if !keepSizes {
		planned = Describe(planned.Path, info)
	}
	head := make([]byte, min(planned.Size, compression.HeadSize))
	if _, err := opened.ReadAt(head, 0); err != nil {
		return err
	}
	if compression.Detect(planned.Path, head, model.Reading_FORMATS_UNSPECIFIED) != nil {
		return nil
	}
	chunks := newDigester(opened, planned.Size)
	digests := make([]uint64, (planned.Size+model.ChunkSize-1)/model.ChunkSize)
	for i := range digests {
		if digests[i], err = chunks.digest(ctx, i); err != nil {
			return err
		}
	}
	for _, file := range entries {
		file.Size, file.ModifiedAt, file.Inode, file.ChangedAt = planned.Size, planned.ModifiedAt, planned.Inode, planned.ChangedAt
		file.ChunkDigests = digests
	}
	return nil
}

// checkCopied returns nil if the bytes between two offsets, which have just been uploaded, are those that were planned.
// A worker cannot see a copy grow, so it would take half a line at its end for a whole one.
func checkCopied(ctx context.Context, file *model.File, from, to int64) error {
	if !file.MayGrow() {
		return Opener{Local: true}.Unchanged(ctx, file)
	}
	part := proto.CloneOf(file)
	clear(part.ChunkDigests[:from/model.ChunkSize])
	clear(part.ChunkDigests[(to-1)/model.ChunkSize+1:])
	if err := (Opener{Local: true}).Unchanged(ctx, part); err != nil || to < file.Size {
		return err
	}
	now, err := Opener{Local: true}.Open(ctx, file)
	if err != nil {
		return err
	}
	defer now.Close()
	var last [1]byte
	if _, err := now.ReadAt(last[:], to-1); err != nil || last[0] == '\n' || now.Size() == file.Size {
		return err
	}
	return &storage.ChangedError{Path: file.Path, How: "grew", Detail: "its last line was half written"}
}

// checkOnlyGrown compares a file with those of its ChunkDigests that are not 0.
func checkOnlyGrown(ctx context.Context, file *model.File) error {
	opened, err := Open(file)
	if err != nil {
		return err
	}
	defer opened.Close()
	chunks := newDigester(opened, file.Size)
	for i, want := range file.ChunkDigests {
		if want == 0 {
			continue
		}
		got, err := chunks.digest(ctx, i)
		if err != nil {
			return unreadable(file, err)
		}
		if got != want {
			from := int64(i) * model.ChunkSize
			return &storage.ChangedError{Path: file.Path, How: "changed", Detail: fmt.Sprintf(
				"it was rewritten, rotated or edited, and not only added to: bytes %d-%d are not as they were", from, min(from+model.ChunkSize, file.Size))}
		}
	}
	return nil
}

// A digester takes the digests of the chunks of the first size bytes of a file.
type digester struct {
	file *os.File
	size int64
	buf  []byte
}

func newDigester(file *os.File, size int64) digester {
	return digester{file, size, make([]byte, min(size+1, 128<<10))}
}

// digest covers what there is of a chunk, so it differs for one that has been cut short. It is never 0.
func (d digester) digest(ctx context.Context, chunk int) (uint64, error) {
	storage.ReportProgress(ctx)
	from := int64(chunk) * model.ChunkSize
	var hash xxh3.Hasher
	_, err := io.CopyBuffer(&hash, io.NewSectionReader(d.file, from, min(model.ChunkSize, d.size-from)), d.buf)
	return max(hash.Sum64(), 1), errors.Join(err, ctx.Err())
}
