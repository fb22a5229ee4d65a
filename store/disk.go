package store

import (
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"
)

const (
	// slowSync is how long a sync may take before the user is told.
	slowSync = 2 * time.Second
	// hungWrite is how long a write may take before the user is told, without waiting for its sync to end.
	hungWrite = 15 * time.Second
)

// A diskWatch says that the store's disk is slow, at most once a minute.
type diskWatch struct {
	dir       string
	warn      func(message string)
	sometimes rate.Sometimes
	// slowSyncs holds how long a recent sync took, if that was over a second.
	slowSyncs chan time.Duration
}

func newDiskWatch(config Config, log hclog.Logger) *diskWatch {
	warn := func(message string) {
		log.Warn(message)
		if config.Warn != nil {
			config.Warn(message)
		}
	}
	return &diskWatch{
		dir: config.Dir, warn: warn, sometimes: rate.Sometimes{Interval: time.Minute}, slowSyncs: make(chan time.Duration, 1),
	}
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
		if field.Key == "took" {
			c.watch.synced(time.Duration(field.Integer))
		}
	}
	return nil
}

func (w *diskWatch) synced(took time.Duration) {
	if took >= slowSync {
		w.slow("a sync took", took)
	}
	select {
	case w.slowSyncs <- took:
	default:
	}
}
