// Package child holds both ends of the protocol between a worker and the process in which it runs the user's code. The
// worker starts a Process and sends it tasks over a Unix socket. The child calls Serve, and asks for each file that it
// reads or writes, which the worker opens and passes as a descriptor. Small segments come together in one file.
// So a child never knows about storage, coordinators or credentials, and its crash costs only one attempt.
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
	// Open returns a range of an input file, a segment of map output, or the bounds of the partitions. It also
	// returns how many bytes there are to read.
	Open(request *model.Open) (io.ReadCloser, int64, error)
	// Create returns the one file that the attempt writes, from start to end. The worker syncs it if need be.
	// asLines is as in model.Open.
	Create(asLines bool) (io.WriteCloser, error)
	// Report says how far the attempt has come. The worker kills an attempt that stops reporting, or whose reports
	// all have Idle set.
	Report(progress *model.Progress)
}

// Corrupt returns the problem to report when a segment or the bounds fail their checksum. index is the one that was
// passed to Open, and the worker replaces it with the attempt that wrote the file.
func Corrupt(index int32, cause error) *model.Problem {
	p := model.Problemf(model.Problem_CLASS_INPUT_LOST, "%v", cause)
	p.LostSource = &model.Claim{Task: index}
	return p
}
