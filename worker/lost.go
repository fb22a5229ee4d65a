package worker

import (
	"context"
	"errors"
	"io/fs"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// addMissing names the other sources whose files are gone. Files tend to go together, and a reducer that stopped at
// the first would find them one a round. A fetch has already done the same for those that other workers hold.
func (a *attempt) addMissing(ctx context.Context, problem *model.Problem) {
	for _, winner := range a.sources {
		c := winner.Claim
		if c.TaskID() == problem.LostSource.TaskID() || a.isRemote(winner) {
			continue
		}
		source, err := a.storage.Shuffle.Open(ctx, c)
		a.stall.tick()
		if err == nil {
			source.Close()
		}
		if ctx.Err() != nil || err != nil && (!errors.Is(err, fs.ErrNotExist) || !problem.AddLostSource(c)) {
			return
		}
	}
}
