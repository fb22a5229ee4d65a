package store

import (
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"
)

const (
	// slowSync is how long a sync may take before the user is told.
	slowSync = 2 * time.Second
	// hungWrite is how long a write may take before the user is told, without waiting for its sync to end.
	hungWrite = 15 * time.Second
)

// A diskWatch warns that the store's disk is slow, at most once a minute.
type diskWatch struct {
	config    Config
	log       hclog.Logger
	sometimes rate.Sometimes
	// slowSyncs holds how long a recent sync took, if that was over a second.
	slowSyncs chan time.Duration
}

func newDiskWatch(config Config, log hclog.Logger) *diskWatch {
	return &diskWatch{
		config: config, log: log, sometimes: rate.Sometimes{Interval: time.Minute}, slowSyncs: make(chan time.Duration, 1),
	}
}

func (w *diskWatch) slow(what string, took time.Duration) {
	w.sometimes.Do(func() {
		message := fmt.Sprintf("the disk that holds %s is slow: %s %v, and every task waits for it",
			w.config.Dir, what, took.Round(100*time.Millisecond))
		w.log.Warn(message)
		if w.config.Warn != nil {
			w.config.Warn(message)
		}
	})
}

// synced is told of each sync of Raft's log that etcd has logged as slow.
func (w *diskWatch) synced(took time.Duration) {
	if took >= slowSync {
		w.slow("a sync took", took)
	}
	select {
	case w.slowSyncs <- took:
	default:
	}
}
