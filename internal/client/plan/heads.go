package plan

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

const (
	// headsAtOnce hides the storage's round trips.
	headsAtOnce = 16
	// The planner looks for archives among this many files, and among as many more that are named like one.
	// A task finds any other.
	suspects = 16
	// archiveHead is enough to see into most compressed files.
	archiveHead = 32 << 10
)

// A heads reads the first n bytes of an input.
type heads func(file *model.File, n int64) ([]byte, error)

func (p *Planned) heads(ctx context.Context) heads {
	return func(file *model.File, n int64) ([]byte, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i, blob := range p.streams {
			if blob.Digest == file.Blob {
				return io.ReadAll(io.NewSectionReader(p.spools[i], 0, n))
			}
		}
		return inputfile.Head(ctx, file, n)
	}
}

// each calls look for many files at once, and returns the error of the first.
func (read heads) each(files []*model.File, n int64, look func(i int, head []byte) error) error {
	var group errgroup.Group
	group.SetLimit(headsAtOnce)
	errs := make([]error, len(files))
	for i, file := range files {
		group.Go(func() error {
			head, err := read(file, n)
			if err == nil {
				err = look(i, head)
			}
			errs[i] = err
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(errs...))
}

func (read heads) refuseArchives(files []*model.File, how *model.Reading) error {
	if how.GetFormats() == model.Reading_FORMATS_NONE || how.GetWholeFiles() {
		return nil
	}
	var chosen []*model.File
	for i, file := range files {
		if i < suspects || len(chosen) < 2*suspects && compression.NamedLikeArchive(file.Path) {
			chosen = append(chosen, file)
		}
	}
	return read.each(chosen, archiveHead, func(i int, head []byte) error { return format.Refusal(chosen[i].Path, head, how) })
}
