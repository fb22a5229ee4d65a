package store

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"
)

const (
	// slowSync is how long a sync may take before the user is told.
	slowSync = 2 * time.Second
	// hungWrite is how long a write may take before the user is told, without waiting for its sync to end.
	hungWrite = 15 * time.Second

	// usualElection is Raft's election time-out on an ordinary disk, and longestElection the most that etcd allows.
	usualElection, longestElection = 500 * time.Millisecond, 50 * time.Second
	// syncsPerElection allows for the candidate's sync, the voter's, and one that each may be waiting for already.
	syncsPerElection = 4
)

// A diskWatch says that the store's disk is slow, at most once a minute.
type diskWatch struct {
	dir       string
	warn      func(message string)
	sometimes rate.Sometimes
}

func newDiskWatch(config Config, log hclog.Logger) *diskWatch {
	warn := func(message string) {
		log.Warn(message)
		if config.Warn != nil {
			config.Warn(message)
		}
	}
	return &diskWatch{dir: config.Dir, warn: warn, sometimes: rate.Sometimes{Interval: time.Minute}}
}

func (w *diskWatch) slow(what string, took time.Duration) {
	w.sometimes.Do(func() {
		w.warn(fmt.Sprintf("the disk that holds %s is slow: %s %v, and every task waits for it",
			w.dir, what, took.Round(100*time.Millisecond)))
	})
}

// fromEtcdLog passes on the slow syncs of Raft's log, which etcd reports in no other way.
func (w *diskWatch) fromEtcdLog() zap.Option {
	return zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewTee(core, slowSyncCore{zapcore.NewNopCore(), w})
	})
}

type slowSyncCore struct {
	zapcore.Core
	watch *diskWatch
}

func (c slowSyncCore) Enabled(level zapcore.Level) bool  { return level == zapcore.WarnLevel }
func (c slowSyncCore) With([]zapcore.Field) zapcore.Core { return c }

func (c slowSyncCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message != "slow fdatasync" {
		return checked
	}
	return checked.AddCore(entry, c)
}

func (c slowSyncCore) Write(_ zapcore.Entry, fields []zapcore.Field) error {
	for _, field := range fields {
		if took := time.Duration(field.Integer); field.Key == "took" && took >= slowSync {
			c.watch.slow("a sync took", took)
		}
	}
	return nil
}

// electionTimeout fits the disk of a data directory. A vote is synced before it is sent, so with a time-out that is
// shorter than a sync no election ever ends. etcd cannot change it later.
func (w *diskWatch) electionTimeout() time.Duration {
	// The quickest of a few, so that one hiccup does not slow every change of leader from now on.
	timeout := longestElection
	for try := 0; try < 3 && timeout > usualElection; try++ {
		took := timeSync(filepath.Join(w.dir, "sync-probe"))
		if took >= slowSync {
			w.slow("a sync took", took)
		}
		timeout = min(timeout, syncsPerElection*took)
	}
	return max(timeout, usualElection)
}

// timeSync leaves it to etcd to report a disk that fails.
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
