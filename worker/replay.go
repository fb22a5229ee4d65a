package worker

import (
	"context"
	"io"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Replayer returns a function that runs one claim of a job for `sheaf replay`. It works as a worker does, but the claim
// comes from no leader, and each call starts a new child. Calls must not overlap. Of the coordinator it uses only
// ReadJob. The caller removes config.Scratch.
func Replayer(config Config, id string) func(context.Context, *model.Claim, *model.Replay, io.Writer) *model.Outcome {
	config.Logger = hclog.NewNullLogger()
	j := &jobCache{id: id, dir: filepath.Join(config.Scratch, "job"), config: &config, shuffleDir: exchange.OpenShuffleDir(config.Scratch)}
	children := newChildPool(capacity{slots: 1})
	return func(ctx context.Context, claim *model.Claim, replay *model.Replay, stderr io.Writer) *model.Outcome {
		defer children.closeIdle(anyProcess)
		ctx, kill := context.WithCancelCause(ctx)
		defer kill(nil)
		a := &attempt{config: &config, children: children, job: j, claim: claim, kill: kill, started: time.Now(), replay: replay, echo: stderr}
		return a.run(ctx)
	}
}
