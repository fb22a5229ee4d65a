package task

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// isRaw reports whether the job has --raw.
func (a *Attempt) isRaw() bool {
	return a.task.Spec.Reading.GetFormats() == model.Reading_FORMATS_NONE
}

// RawPart returns a writer that adds bytes to out's part just as they are. It returns nil if out needs whole lines:
// without --raw, or if they will be sorted or read by another step.
func (a *Attempt) RawPart(out *Output) io.Writer {
	if !a.isRaw() || out.part == nil || !a.Stage().WritesParts {
		return nil
	}
	return rawPart{out.part}
}

type rawPart struct{ part *lineWriter }

func (r rawPart) Write(p []byte) (int, error) {
	progress.Note()
	r.part.addBlock(p)
	return len(p), r.part.err
}
