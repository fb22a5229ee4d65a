// Package child is the protocol between a worker and the process that computes for it, with both of its ends.
package child

import (
	"context"
	"io"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Program is what a child process runs: a Go job, a built-in one, or commands.
type Program interface {
	// Describe checks a step's settings, and says what stages the program needs for them.
	Describe(step *model.Step) (*model.Description, error)
	// Run computes one attempt. An error that holds no *model.Problem counts as the user's failure.
	Run(ctx context.Context, task *model.Task, host Host) (*model.Result, error)
}

// A Host is all that an attempt may ask of its worker. Its methods are safe for concurrent use, and their errors hold
// a *model.Problem.
type Host interface {
	// Open returns a file from an offset on, a segment or the bounds, and how many bytes that is.
	Open(what model.Open_What, index int32, offset int64) (io.ReadCloser, int64, error)
	// Create returns the one file that the attempt writes, from start to end. The worker syncs it if need be.
	Create() (io.WriteCloser, error)
	// Report says how far the attempt has come. It is also the sign of life, so it is not called while nothing happens.
	Report(progress *model.Progress)
}

// Corrupt is the problem to return when what Open gave for a segment or the bounds fails its checksum.
// The worker fills in the attempt that wrote it.
func Corrupt(index int32, cause error) *model.Problem {
	p := model.Problemf(model.Problem_CLASS_INPUT_LOST, "%v", cause)
	p.LostSource = &model.Claim{Task: index}
	return p
}
