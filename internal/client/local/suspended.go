package local

import (
	"context"
	"os"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A suspended process keeps its locks and its socket, so a call to it would only time out. Its heartbeat tells sooner.

// silentAfter is how old the heartbeat of a process on this machine is when the process counts as not answering.
const silentAfter = 10 * heartbeatEvery

func markNotAnswering(status *model.Status) {
	status.NotAnswering = true
	status.Waiting = "its process is suspended, as by Ctrl-Z, or the machine is overloaded; " +
		"continue the process with `fg` or `kill -CONT`, or end it"
}

func (c *conn) notAnswering() error {
	last, err := readSnapshot(c.machine.dir(c.id))
	if err != nil {
		last = &model.Status{Id: c.id, State: model.State_STATE_RUNNING}
	}
	markNotAnswering(last)
	return &client.NotAnsweringError{Last: last}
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

// waitConnectLock says why it waits, if that takes long. The holder may be suspended, or be writing to a pager.
func (c *conn) waitConnectLock(ctx context.Context) (*os.File, error) {
	notice := time.AfterFunc(silentAfter, func() {
		c.machine.config.Warn("waiting for another sheaf command that has job " + c.id + " open; " +
			"if it is suspended, as by Ctrl-Z, continue or end it")
	})
	defer notice.Stop()
	return waitLock(ctx, c.path(connectLockFile))
}
