// Package local is the client.Deployment without a cluster. It runs a job's store, coordinator and worker inside this
// process, and uses file locks to keep two processes from running one job. It decides nothing about outputs.
//
// Each job has a directory with two locks. The process that has the job's store open holds the store lock. A process
// that wants to reach the job first takes the connect lock, and keeps it until it has either found a process that
// serves the job on its socket, or begun to serve it itself. A process that only reads a job never serves it, so it
// keeps the connect lock until it is done. Thus each process waits for one lock at a time, and none polls.
//
// In a Slurm allocation the workers are on its nodes, and locks are not relied on (allocation.go).
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/slurm"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/worker"
)

// The files in a job's directory.
const (
	connectLockFile = "gate"
	storeLockFile   = "lock"
	socketFile      = "socket"
	logFile         = "log"
	heartbeatFile   = "runner.v1"
	lastRunFile     = "last-run.v1"
	originFile      = "origin.v1"
	snapshotFile    = "status.v1"
	storeDir        = "store"
	scratchDir      = "scratch"
)

// Config says how this process runs tasks.
type Config struct {
	// Slots is how many tasks run at once.
	Slots int
	// Offers, if set, is what the user says that this machine has.
	Offers *model.Resources
	// Self is the path of the sheaf executable.
	Self string
	// Fatal ends the process when a store cannot go on. What it has stored is kept, as after a kill.
	Fatal func(error)
	// Warn, if set, tells the user of a slow disk, a long wait for another process, or what becomes of an allocation.
	Warn func(message string)
	// State, if set, takes the place of $XDG_STATE_HOME.
	State string
	// Allocation, if set, runs the tasks, and Slots is not used.
	Allocation *slurm.Allocation
}

// A Machine is this user's jobs on this machine.
type Machine struct {
	config Config
	root   string
	host   string
	// kernel is what this process writes as heartbeat.Kernel.
	kernel string
}

// New returns the jobs whose state is under $XDG_STATE_HOME. It creates nothing until a job needs it.
func New(config Config) (*Machine, error) {
	state := cmp.Or(config.State, os.Getenv("XDG_STATE_HOME"))
	if !filepath.IsAbs(state) { // the XDG specification has a relative path ignored
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("no place for jobs' state: %w; set XDG_STATE_HOME to an absolute path", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	if config.Warn == nil {
		config.Warn = func(string) {}
	}
	root, err := filepath.Abs(filepath.Join(state, "sheaf"))
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	return &Machine{config: config, root: root, host: host, kernel: kernelID(host)}, nil
}

func (m *Machine) dir(id string) string { return filepath.Join(m.root, id) }

// NewOwner implements client.Deployment.
func (m *Machine) NewOwner(id string) *model.Owner {
	return &model.Owner{Format: model.SpecFormat, Job: id, Host: m.host, StateDir: m.dir(id), InAllocation: m.config.Allocation != nil}
}

// CheckOwner implements client.Deployment.
func (m *Machine) CheckOwner(owner *model.Owner) error {
	switch {
	case owner.Cluster != "":
		return fmt.Errorf("its state is on cluster %q; give that cluster's client file to --cluster", owner.Cluster)
	case owner.Host != m.host && missing(m.dir(owner.Job)):
		return fmt.Errorf("its state is on host %q, in %s; resume it there", owner.Host, owner.StateDir)
	case owner.Host != m.host && isCopy(m.dir(owner.Job)):
		return fmt.Errorf("its state is on host %q, and %s is a copy; resume it there or, if it will never run there again, "+
			"with `sheaf retry %s`", owner.Host, m.dir(owner.Job), owner.Job)
	case !missing(m.dir(owner.Job)) || missing(owner.StateDir):
		return nil
	}
	return fmt.Errorf("its state is in %s; run the command as that directory's user, with XDG_STATE_HOME=%s",
		owner.StateDir, filepath.Dir(filepath.Dir(owner.StateDir)))
}

// Create implements client.Deployment. The store opens and the first children start in the background, while the caller
// takes the output.
func (m *Machine) Create(_ context.Context, id string, spec *model.Spec) (client.Conn, error) {
	c := &conn{machine: m, id: id}
	if err := c.create(); err != nil {
		c.Release()
		return nil, stateError(err)
	}
	if m.config.Allocation == nil {
		c.engine.spares = worker.StartSpares(c.engine.workerConfig(spec), spec)
	}
	return c, nil
}

// Open implements client.Deployment.
func (m *Machine) Open(id string) client.Conn { return &conn{machine: m, id: id, openedAt: time.Now()} }

// Target implements client.Deployment.
func (*Machine) Target(context.Context, plan.Request) (plan.Target, error) { return plan.Target{}, nil }

func stateError(err error) error {
	return fmt.Errorf("cannot keep the job's state: %w (XDG_STATE_HOME says where it goes)", err)
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// A job's origin file holds the inode number of the job's directory, which is the same under any host name and on any
// client of a file server, but not in a copy. No lock or heartbeat keeps a copy and its original from both running.

func inodeOf(dir string) string {
	var stat syscall.Stat_t
	_ = syscall.Stat(dir, &stat) // No directory has the number 0.
	return fmt.Sprintln(stat.Ino)
}

func isCopy(dir string) bool {
	origin, _ := os.ReadFile(filepath.Join(dir, originFile)) // A directory without the file counts as the original.
	return len(origin) > 0 && string(origin) != inodeOf(dir)
}
