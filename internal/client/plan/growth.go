package plan

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// allowGrowth lets the newest files grow while the job runs, unless each is one record. It must come before any is read.
func (p *Planned) allowGrowth(ctx context.Context, r Request, inputs []*input) error {
	if p.Spec.Reading.WholeFiles || p.Spec.Reading.FilePaths {
		return nil
	}
	var files []*model.File
	for _, in := range inputs {
		if !in.Paths {
			files = append(files, in.splitter.Files...)
		}
	}
	return inputfile.AllowGrowth(ctx, files, len(r.Splits) > 0)
}
