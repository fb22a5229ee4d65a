package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// LoadCode reads a Go job, unless program is "", and some files as they are now, to replay a task on this machine.
// The result has only Blobs and Shipped. shipAs is as in a Request, and a file in paths replaces one of its name there.
func LoadCode(ctx context.Context, program string, shipAs map[string]string, paths []string) (_ *Planned, binary string, err error) {
	p := newPlanned(&model.Spec{})
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if program != "" {
		found, remove, err := p.findGoJob(ctx, program, Target{})
		remove()
		if err != nil {
			return nil, "", err
		}
		binary = found.digest
	}
	files := shipment(maps.Clone(shipAs))
	given := shipment{}
	if err := given.addAll(ctx, "", paths, ""); err != nil {
		return nil, "", err
	}
	maps.Copy(files, given)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := p.addFile(name, files[name]); err != nil {
			return nil, "", err
		}
	}
	return p, binary, nil
}
