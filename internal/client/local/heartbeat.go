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
// has a job's store open also keeps a heartbeat in the job's runner file, and removes the file when it is done.

const heartbeatEvery = 500 * time.Millisecond

// runnerSilence is how long another machine's file must stay the same before its process is taken for dead.
var runnerSilence = 10 * heartbeatEvery

// A runner is the content of that file.
type runner struct {
	// Kernel is the same for processes that are sure to see each other's locks, whatever their hosts are called.
	Kernel string `json:"kernel"`
	Host   string `json:"host"`
	Beat   int64  `json:"beat"`
}

func kernelID(host string) string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Only Linux has it.
	return cmp.Or(strings.TrimSpace(string(boot)), host)
}

// readRunner returns the zero runner for a file that is half written.
func readRunner(path string) (runner, error) {
	var r runner
	data, err := os.ReadFile(path)
	_ = json.Unmarshal(data, &r)
	return r, err
}

// write does not truncate, so that a kill leaves the file whole. The text never gets shorter.
func (r runner) write(path string, flags int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}

func (s *Machine) runnerPath(id string) string { return filepath.Join(s.dir(id), runnerFile) }

// checkNotElsewhere fails if another machine runs the job. If one has left its file behind, that takes runnerSilence
// to find out, and the file's content is returned.
func (s *Machine) checkNotElsewhere(ctx context.Context, id string) (silent *runner, err error) {
	first, err := readRunner(s.runnerPath(id))
	if errors.Is(err, fs.ErrNotExist) || first.Kernel == s.kernel || rpc.Listening(filepath.Join(s.dir(id), socketFile)) {
		return nil, nil
	}
	for deadline := time.Now().Add(runnerSilence); err == nil && time.Now().Before(deadline); {
		select {
		case <-time.After(heartbeatEvery / 5):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		var now runner
		now, err = readRunner(s.runnerPath(id))
		if err == nil && now != first {
			return nil, runsElsewhere(id, now)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &first, err
}

func runsElsewhere(id string, r runner) error {
	return fmt.Errorf("job %s is running on host %q, which shares this state directory; follow or stop it there", id, r.Host)
}

// startHeartbeat needs the job's lock. It replaces the file of a dead process: one of this machine, or the silent one.
func (s *Machine) startHeartbeat(id string, silent *runner) (stop func(), err error) {
	path := s.runnerPath(id)
	self := runner{Kernel: s.kernel, Host: s.host}
	if last, err := readRunner(path); err == nil {
		if last.Kernel != s.kernel && (silent == nil || last != *silent) {
			return nil, runsElsewhere(id, last)
		}
		os.Remove(path) // If it stays, the next step fails.
	}
	if err := self.write(path, os.O_CREATE|os.O_EXCL); err != nil {
		return nil, stateError(err)
	}
	var heart crew
	heart.start(func(ctx context.Context) {
		ticker := time.NewTicker(heartbeatEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				os.Remove(path)
				return
			case <-ticker.C:
			}
			if now, _ := readRunner(path); now.Kernel != "" && now.Kernel != self.Kernel {
				// This process was suspended and taken for dead. Even closing the store would write to it.
				s.config.Fatal(runsElsewhere(id, now))
				return
			}
			self.Beat++
			_ = self.write(path, 0) // The store reports a disk that fails.
		}
	})
	return heart.stop, nil
}
