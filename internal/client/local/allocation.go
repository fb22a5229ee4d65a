package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/slurm"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

// A process in a Slurm allocation also has a slurm.Hold on the job while it has the store open. Nobody else opens the
// store until the hold has ended, and a silent heartbeat is no reason to end it.

const (
	// holderTimeout is how long a holder may be too busy to answer, as when it opens or closes the store.
	holderTimeout = 10 * time.Second
	probeTimeout  = 3 * time.Second
	askSlurmEvery = time.Second
)

// awaitHolder connects to the allocation that runs the job, if one does. If the holder is gone, it returns its hold.
func (c *conn) awaitHolder(ctx context.Context) (abandoned *slurm.Hold, err error) {
	// An allocation would be wasted on watching another.
	mayWatch := c.machine.config.Allocation == nil
	deadline := time.Now().Add(holderTimeout)
	for warned := false; ; {
		hold, err := slurm.ReadHold(c.machine.dir(c.id))
		if hold == nil || c.diedHere() {
			return hold, err
		}
		if mayWatch && c.connectToHolder(ctx, hold) {
			return nil, nil
		}
		state, err := hold.State(ctx)
		switch {
		case err != nil:
			return nil, fmt.Errorf("job %s is held by Slurm job %s of cluster %q, and Slurm cannot be asked whether that is over: %w.\n"+
				"If it is over, remove %s", c.id, hold.Job, hold.Cluster, err, hold.Path())
		case state == slurm.Over:
			return hold, nil
		case state == slurm.Completing && !mayWatch:
			if !warned {
				c.machine.config.Warn(fmt.Sprintf("job %s waits until Slurm job %s has ended", c.id, hold.Job))
			}
			warned = true
		case !mayWatch || state != slurm.Running && state != slurm.Completing:
			return nil, fmt.Errorf("job %s is held by Slurm job %s, which is %s; wait for that, or end it with `scancel %[2]s`",
				c.id, hold.Job, state)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("job %s is held by Slurm job %s, which is %s but does not answer this host.\n"+
				"See its progress with `sheaf jobs`, run this command under `srun --jobid %[2]s --overlap -N1 -n1`, or end it with `scancel %[2]s`",
				c.id, hold.Job, state)
		}
		if err := pause(ctx, askSlurmEvery); err != nil {
			return nil, err
		}
	}
}

// diedHere reports whether the store's last process was on this machine, where locks can be trusted, and has died.
func (c *conn) diedHere() bool {
	last, _ := readHeartbeat(c.machine.heartbeatPath(c.id))
	if last.Kernel != c.machine.kernel {
		return false
	}
	lock, err := tryLock(c.path(storeLockFile))
	lock.Close()
	return err == nil
}

// connectToHolder reports whether the holder answers, and is not about to exit.
func (c *conn) connectToHolder(ctx context.Context, hold *slurm.Hold) bool {
	holder, err := hold.Dial()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	response, _ := holder.Watch(ctx, &model.WatchRequest{Job: c.id})
	if response.GetStatus().GetState() != model.State_STATE_RUNNING {
		holder.Close()
		return false
	}
	c.peer = holder
	return true
}

// endHold ends the hold of a process that is gone. If that was on another machine, its store lock goes too, since a
// file server may keep a dead client's locks until the client has restarted.
func (c *conn) endHold(hold *slurm.Hold, elsewhere bool) error {
	if err := hold.End(); err != nil || !elsewhere {
		return err
	}
	if err := os.Remove(c.path(storeLockFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// renewFiles replaces each file of a store with a copy. The copies have none of a dead machine's locks and, should that
// machine wake, get none of the writes to the files that it has open.
func renewFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		old, err := os.Open(path)
		if err != nil {
			return err
		}
		return wholefile.Write(path, func(file io.Writer) error {
			defer old.Close() // NFS would keep a file that is open under another name.
			_, err := io.Copy(file, old)
			return err
		})
	})
}

// heldByAllocation reports whether an allocation that may still run holds the job.
func (m *Machine) heldByAllocation(ctx context.Context, id string) bool {
	hold, _ := slurm.ReadHold(m.dir(id))
	if hold == nil {
		return false
	}
	state, _ := hold.State(ctx)
	return state != slurm.Over
}

// runOnAllocation is engine.run for a job whose workers are on the allocation's nodes.
func (e *engine) runOnAllocation(ctx context.Context, hold *slurm.Hold) error {
	config := e.machine.config
	if err := e.saveSnapshot(ctx); err != nil {
		return err
	}
	runWorkers := func(ctx context.Context) {
		err := config.Allocation.Run(ctx, slurm.Config{
			Job: e.id, Hold: hold, Service: e.service, Self: config.Self, Logger: e.logger.Named("slurm"), Warn: config.Warn,
		})
		if ctx.Err() == nil {
			e.partFailed("workers", err)
		}
	}
	e.stopRunning = background(runWorkers, e.saveSnapshots, e.markRunning, func(ctx context.Context) { e.machine.collect(ctx, e.logger) })
	return nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
