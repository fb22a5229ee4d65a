package store

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/embed"
)

// A vote is synced before it is sent, so with a time-out that is shorter than a sync no election ever ends.
const (
	// usualElection is Raft's election time-out on an ordinary disk.
	usualElection = 500 * time.Millisecond
	// longestElection is the most that etcd allows.
	longestElection = 50 * time.Second
	// syncsPerElection allows for the candidate's sync, the voter's, and one that each may be waiting for already.
	syncsPerElection = 4
	ticksPerElection = 10
)

func setElectionTimeout(c *embed.Config, timeout time.Duration) {
	c.ElectionMs = uint(timeout.Milliseconds())
	c.TickMs = c.ElectionMs / ticksPerElection
}

// electionTimeout measures the disk, and returns a time-out that suits it. etcd derives its limit on a write from it.
func (w *diskWatch) electionTimeout() time.Duration {
	// The quickest of three syncs counts, so that one slow sync does not slow every later change of leader.
	timeout := longestElection
	for try := 0; try < 3 && timeout > usualElection; try++ {
		took := timeSync(filepath.Join(w.config.Dir, "sync-probe"))
		if took >= slowSync {
			w.slow("a sync took", took)
		}
		timeout = min(timeout, syncsPerElection*took)
	}
	return max(timeout, usualElection)
}

// timeSync measures one sync. It ignores errors, since etcd will report a disk that fails.
func timeSync(path string) time.Duration {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0
	}
	defer os.Remove(path)
	defer file.Close()
	_, _ = file.WriteString("sync")
	began := time.Now()
	_ = fileutil.Fdatasync(file)
	return time.Since(began)
}

// adaptElectionTimeout handles a disk that has become slow since the start. After a slow sync during an election, it
// slows Raft's clock until there is a leader. etcd has no setting for that, so this resets etcd's ticker.
func (s *Store) adaptElectionTimeout(ctx context.Context) {
	server := s.etcd.Server
	ticker := unexportedField[time.Ticker](server, "r", "ticker")
	usual := server.Cfg.ElectionTimeout()
	elected := server.LeaderChangedNotify()
	for {
		select {
		case took := <-s.disk.slowSyncs:
			if server.Leader() == 0 {
				ticker.Reset(min(max(syncsPerElection*took, usual), longestElection) / ticksPerElection)
			}
		case <-elected:
			elected = server.LeaderChangedNotify()
			ticker.Reset(usual / ticksPerElection)
		case <-ctx.Done():
			return
		}
	}
}
