package follow

import (
	"context"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/client"
)

// upload copies the input for which the job waits. Only this command can, so even --detach waits for it.
func (f *Follower) upload(ctx context.Context) error {
	progress := f.Stderr.Upload()
	err := f.Job.Upload(ctx, func(p client.UploadProgress) {
		if !f.Quiet {
			progress.Update(p.Total, p.Earlier, p.Sent, time.Now())
		}
	})
	progress.Close()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return app.Exitf(app.ExitInterrupted, "interrupted; run the same command to upload the rest, and start job %s", f.Job.ID)
	}
	return &app.Exit{Status: app.ExitFailed, Err: fmt.Errorf("cannot upload the input: %w\nThe same command goes on with what is missing", err)}
}
