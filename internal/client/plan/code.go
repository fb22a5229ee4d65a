package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// LoadCode takes up a Go job, unless program is "", and some files, as they are now and for this machine. The result has
// only Blobs and Shipped. named is as in a Request, and the files of paths replace its own.
func LoadCode(ctx context.Context, program string, named map[string]string, paths []string) (_ *Planned, binary string, err error) {
	p := newPlanned(&model.Spec{})
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if program != "" {
		found, remove, err := p.findGoJob(ctx, Request{}, program)
		remove()
		if err != nil {
			return nil, "", err
		}
		binary = found.digest
	}
	files, given := shipment(maps.Clone(named)), shipment{}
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
