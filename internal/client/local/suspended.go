package local

import (
	"context"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
)

// A suspended process keeps its locks and its socket, so a call to it would wait in vain. Its heartbeat shows that at once.

// silentAfter is how old the heartbeat of a process on this machine is when the process counts as not answering.
const silentAfter = 10 * heartbeatEvery

const whyNotAnswering = "its process is suspended, as by Ctrl-Z, or the machine is overloaded; " +
	"continue the process with `fg` or `kill -CONT`, or end it"

func notAnswering(id string) error {
	return fmt.Errorf("job %s is %w: %s", id, client.ErrNotAnswering, whyNotAnswering)
}

// isSilent reports whether the job's process is on this machine, and has stopped writing its heartbeat.
func (m *Machine) isSilent(id string) bool {
	h, _ := readHeartbeat(m.heartbeatPath(id)) // Without a file, nothing is known.
	return h.Kernel == m.kernel && h.At != 0 && time.Since(time.Unix(0, h.At)) > silentAfter
}

// untilSilent returns a context that ends once the job's process is found to be silent.
func (m *Machine) untilSilent(ctx context.Context, id string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for pause(ctx, heartbeatEvery) == nil {
			if m.isSilent(id) {
				cancel()
			}
		}
	}()
	return ctx, cancel
}
