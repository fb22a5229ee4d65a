package display

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// SampleFiles lists the first of the files, other than parts, that the job of --sample has made.
func (p *Printer) SampleFiles(names []string, all *model.StagedFiles) {
	if all.GetCount() == 0 {
		return
	}
	p.Linef("The sample would also publish %s:", countFiles(all))
	for _, name := range names {
		p.Linef("  %q", name)
	}
	p.andMore("  ", all.Count, len(names))
}

// ReplayedFiles says where a replay has put the files that its task would have published.
func (p *Printer) ReplayedFiles(dir string, files *model.StagedFiles) {
	if files.GetCount() > 0 {
		p.Linef("It left %s, now in %s.", countFiles(files), dir)
	}
}

func countFiles(files *model.StagedFiles) string {
	return fmt.Sprintf("%s (%s)", Count(files.Count, "file"), size(files.Bytes))
}
