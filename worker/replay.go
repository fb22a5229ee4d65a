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

// Replayer returns a function that carries out claims of a job that no leader has made, just as a worker would, but with a new
// child each time. It serves `sheaf replay`, one call at a time. Of the coordinator it calls only ReadJob, and
// config.Scratch is the caller's to remove.
func Replayer(config Config, id string) func(context.Context, *model.Claim, *model.Replay, io.Writer) *model.Outcome {
	config.Logger = hclog.NewNullLogger()
	j := &jobCache{id: id, dir: filepath.Join(config.Scratch, "job"), config: &config, shuffleDir: exchange.OpenShuffleDir(config.Scratch)}
	children := newChildPool(1)
	return func(ctx context.Context, claim *model.Claim, probe *model.Replay, stderr io.Writer) *model.Outcome {
		defer children.closeIdle(func(*process) bool { return true })
		ctx, kill := context.WithCancelCause(ctx)
		defer kill(nil)
		a := &attempt{config: &config, children: children, job: j, claim: claim, kill: kill, started: time.Now(), replay: probe, echo: stderr}
		return a.run(ctx)
	}
}
