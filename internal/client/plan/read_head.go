package plan

import (
	"context"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// headReader reads the start of an input file, or of the copy that was made of a stream.
func (p *Planned) headReader(ctx context.Context) format.HeadReader {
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
