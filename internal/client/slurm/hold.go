package slurm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

// The names in a job's state directory, and in its hold.
const (
	holdDir     = "allocation.v1"
	endedPrefix = "allocation.ended-"
	holderFile  = "holder.json"
	clientFile  = "client.json"
)

// ErrTaken means that another process has just taken or ended a hold.
var ErrTaken = errors.New("another command has just taken the job")

// A Hold says that an allocation has a job's store open. It needs no file lock and no clock, since locks may not reach
// across a cluster, and Slurm may suspend an allocation for hours.
//
// It is a directory. A rename onto a directory that has files fails, and the file server decides that. So of all who
// rename theirs into place, one succeeds. Ending a hold renames it to a name that is its own and stays for good, so a
// process that is late to end one cannot remove the next.
type Hold struct {
	ID
	// Nonce tells one hold from another.
	Nonce string `json:"nonce"`
	// dir is the job's state directory.
	dir string
}

// Take holds the job whose state is in dir.
func (a *Allocation) Take(dir string) (*Hold, error) {
	h := &Hold{ID: a.ID, Nonce: rand.Text(), dir: dir}
	pending, err := os.MkdirTemp(dir, "allocation.new-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(pending)
	if err := writeJSON(filepath.Join(pending, holderFile), h); err != nil {
		return nil, err
	}
	err = os.Rename(pending, filepath.Join(dir, holdDir))
	if errors.Is(err, fs.ErrExist) {
		err = ErrTaken
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// ReadHold returns the hold on the job whose state is in dir, or nil.
func ReadHold(dir string) (*Hold, error) {
	wholefile.Revalidate(dir, filepath.Join(dir, holdDir))
	h := &Hold{dir: dir}
	err := readJSON(filepath.Join(dir, holdDir, holderFile), h)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// Path is where the hold is, until it ends.
func (h *Hold) Path() string { return filepath.Join(h.dir, holdDir) }

// End is for the holder, and for whoever knows that the holder is gone. It succeeds once.
func (h *Hold) End() error {
	ended := filepath.Join(h.dir, endedPrefix+h.Nonce)
	err := os.Rename(h.Path(), ended)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return ErrTaken
	}
	if err == nil {
		os.Remove(filepath.Join(ended, clientFile)) // If it stays, its key opens nothing.
	}
	return err
}

// Dial returns a client of the holder's coordinator. It fails until the holder serves that.
func (h *Hold) Dial() (*rpc.ClusterClient, error) {
	var key access
	if err := readJSON(filepath.Join(h.Path(), clientFile), &key); err != nil {
		return nil, err
	}
	return key.dial(nil)
}

// A State is what Slurm says of an allocation, such as SUSPENDED.
type State string

const (
	Running State = "RUNNING"
	// Completing means that Slurm is killing the allocation's processes.
	Completing State = "COMPLETING"
	// Over stands for all the ways in which an allocation may have ended.
	Over State = "OVER"
)

// State asks Slurm about the holder.
func (h *Hold) State(ctx context.Context) (State, error) {
	here, err := clusterName(ctx)
	if err != nil {
		return "", err
	}
	other := ""
	if h.Cluster != here { // Clusters may share their homes, and each numbers its own jobs.
		other = h.Cluster
	}
	job, err := showJob(ctx, other, h.Job)
	if errors.Is(err, errUnknownJob) {
		return Over, nil
	}
	return job.stateOf(h.ID), err
}

// stateOf takes a state that it does not know for one in which processes may run.
func (r record) stateOf(id ID) State {
	ends := []State{"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
	state := State(r.field("JobState"))
	requeued := r.restarts() > id.Restarts && state != Completing
	if requeued || slices.Contains(ends, state) {
		return Over
	}
	return state
}

func writeJSON(path string, value any) error {
	return wholefile.Write(path, func(file io.Writer) error { return json.NewEncoder(file).Encode(value) })
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}
