package display

import (
	"io"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// NewAbsolute returns a Printer that shortens no path, for a reader who may be in any directory.
func NewAbsolute(w io.Writer) *Printer { return &Printer{w: w} }

// OutputName is a job's output, or "stdout" if that is only a spool under spoolDir.
func OutputName(job *model.Status, spoolDir string) string {
	if spoolDir != "" && strings.HasPrefix(job.Output, spoolDir+"/") {
		return "stdout"
	}
	return job.Output
}
