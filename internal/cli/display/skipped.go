package display

import (
	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// skipped lists the files that --skip-bad-files left out.
func (p *Printer) skipped(s *model.Skipped) {
	if s.GetCount() == 0 {
		return
	}
	p.Linef("Warning: skipped %s:", count(s.Count, "bad file"))
	for _, file := range s.Files {
		p.Linef("  %s: %s", p.relative(file.Path), file.Reason)
	}
	if more := s.Count - int64(len(s.Files)); more > 0 {
		p.Linef("  and %s more", humanize.Comma(more))
	}
}
