package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
)

// A state directory may be shared by machines whose locks do not reach each other, as on NFS with nolock. So whoever
// has a job's store open also keeps rewriting the job's heartbeat file, and removes the file when it is done.

const heartbeatEvery = 500 * time.Millisecond

// heartbeatTimeout is how long another machine's file must stay the same before its process is taken for dead.
var heartbeatTimeout = 10 * heartbeatEvery

// A heartbeat is the content of that file.
type heartbeat struct {
	// Kernel is the same for processes that are sure to see each other's locks, whatever their hosts are called.
	Kernel string `json:"kernel"`
	Host   string `json:"host"`
	Beat   int64  `json:"beat"`
	// At is when it was written, in Unix nanoseconds. Only processes on the same kernel may go by it.
	At int64 `json:"at"`
}

func kernelID(host string) string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Only Linux has it.
	return cmp.Or(strings.TrimSpace(string(boot)), host)
}

// readHeartbeat returns the zero heartbeat for a file that is half written.
func readHeartbeat(path string) (heartbeat, error) {
	var h heartbeat
	data, err := os.ReadFile(path)
	_ = json.Unmarshal(data, &h)
	return h, err
}

// write does not truncate, so that a kill leaves the file whole. The text never gets shorter.
func (h heartbeat) write(path string, flags int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	h.At = time.Now().UnixNano()
	return errors.Join(json.NewEncoder(file).Encode(h), file.Close())
}

func (m *Machine) heartbeatPath(id string) string { return filepath.Join(m.dir(id), heartbeatFile) }

// checkNotElsewhere fails if another machine runs the job. If one has left its file behind, that takes heartbeatTimeout
// to find out, and the file's content is returned.
func (m *Machine) checkNotElsewhere(ctx context.Context, id string) (stale *heartbeat, err error) {
	first, err := readHeartbeat(m.heartbeatPath(id))
	if errors.Is(err, fs.ErrNotExist) || first.Kernel == m.kernel || rpc.Listening(filepath.Join(m.dir(id), socketFile)) {
		return nil, nil
	}
	for deadline := time.Now().Add(heartbeatTimeout); err == nil && time.Now().Before(deadline); {
		select {
		case <-time.After(heartbeatEvery / 5):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		var now heartbeat
		now, err = readHeartbeat(m.heartbeatPath(id))
		if err == nil && now != first {
			return nil, runsElsewhere(id, now)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &first, err
}

var errElsewhere = errors.New("shares this state directory")

func runsElsewhere(id string, h heartbeat) error {
	return fmt.Errorf("job %s is running on host %q, which %w; follow or stop it there", id, h.Host, errElsewhere)
}

// startHeartbeat needs the store lock. It replaces the file of a dead process: one of this machine, or the stale one.
func (m *Machine) startHeartbeat(id string, stale *heartbeat) (stop func(), err error) {
	path := m.heartbeatPath(id)
	self := heartbeat{Kernel: m.kernel, Host: m.host}
	if last, err := readHeartbeat(path); err == nil {
		if last.Kernel != m.kernel && (stale == nil || last != *stale) {
			return nil, runsElsewhere(id, last)
		}
		os.Remove(path) // If it stays, the next step fails.
	}
	err = self.write(path, os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		rival, _ := readHeartbeat(path)
		return nil, runsElsewhere(id, rival)
	}
	if err != nil {
		return nil, stateError(err)
	}
	return background(func(ctx context.Context) {
		ticker := time.NewTicker(heartbeatEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				os.Remove(path)
				return
			case <-ticker.C:
			}
			if now, _ := readHeartbeat(path); now.Kernel != "" && now.Kernel != self.Kernel {
				// This process was suspended and taken for dead. Even closing the store would write to it.
				m.config.Fatal(runsElsewhere(id, now))
				return
			}
			self.Beat++
			_ = self.write(path, 0) // The store reports a disk that fails.
		}
	}), nil
}
