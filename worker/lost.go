package worker

import (
	"context"
	"errors"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// addMissing adds to a problem the other local or shared files that are gone; fetch does the same for remote ones.
// Files tend to be lost together, and a reducer that reported only the first would have to run again for each.
func (a *attempt) addMissing(ctx context.Context, problem *model.Problem) {
	for _, winner := range a.sources {
		if ctx.Err() != nil {
			return
		}
		c := winner.Claim
		if c.TaskID() == problem.LostSource.TaskID() || a.isRemote(winner) {
			continue
		}
		source, err := a.storage.Shuffle.Open(ctx, c)
		a.stall.noteProgress()
		switch {
		case err == nil:
			source.Close()
		case errors.Is(err, fs.ErrNotExist):
			added := problem.AddLostSource(c)
			if !added {
				return
			}
		default:
			return
		}
	}
}
