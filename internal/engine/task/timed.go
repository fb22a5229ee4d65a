package task

import (
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
)

// A timedWriter charges its writes to an activity.
type timedWriter struct {
	io.Writer
	stopwatch.Activity
}

func (w timedWriter) Write(p []byte) (int, error) {
	defer w.Start().Stop()
	return w.Writer.Write(p)
}

// A commandWriter is written to in the midst of sorting, which does not include the wait for the command to read.
type commandWriter struct{ io.Writer }

func (w commandWriter) Write(p []byte) (int, error) {
	stopwatch.Sorting.Stop()
	defer stopwatch.Sorting.Start()
	return w.Writer.Write(p)
}
