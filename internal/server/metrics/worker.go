package metrics

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

// maxSilence is how long a worker stays ready without a reply. It is as long as a lease, and so outlasts an election.
const maxSilence = 5 * time.Second

// syncObserver learns how a worker is doing from its Syncs.
type syncObserver struct {
	modelconnect.CoordinatorServiceClient
	// lastReply is when a leader last answered, or else when the worker started.
	lastReply atomic.Pointer[time.Time]
	joined    atomic.Bool
	attempts  prometheus.Gauge
}

// WatchWorker exports the state of the worker that calls its coordinators through the client that it returns.
func (m *Monitor) WatchWorker(coordinators modelconnect.CoordinatorServiceClient, slots int, scratch string) modelconnect.CoordinatorServiceClient {
	c := &syncObserver{CoordinatorServiceClient: coordinators, attempts: m.add.NewGauge(prometheus.GaugeOpts{
		Name: "sheaf_worker_attempts", Help: "Attempts that run here, or wait for a slot.",
	})}
	c.lastReply.Store(new(time.Now()))
	m.gauge("sheaf_worker_slots", "How many attempts this worker runs at once.", func() float64 { return float64(slots) })
	m.gauge("sheaf_worker_silence_seconds", "The time since a leader last answered this worker, or since its start.",
		func() float64 { return c.silence().Seconds() })
	disk := func(blocks func(unix.Statfs_t) uint64) func() float64 {
		return func() float64 {
			var stat unix.Statfs_t
			if unix.Statfs(scratch, &stat) != nil {
				return math.NaN()
			}
			return float64(blocks(stat)) * float64(stat.Bsize)
		}
	}
	m.gauge("sheaf_worker_scratch_free_bytes", "The space that is left on the scratch directory's file system.",
		disk(func(stat unix.Statfs_t) uint64 { return stat.Bavail }))
	m.gauge("sheaf_worker_scratch_size_bytes", "The size of the scratch directory's file system.",
		disk(func(stat unix.Statfs_t) uint64 { return stat.Blocks }))
	m.unready.Store(new(c.unready))
	return c
}

func (c *syncObserver) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	c.attempts.Set(float64(len(request.Held)))
	response, err := c.CoordinatorServiceClient.Sync(ctx, request)
	if err == nil {
		c.lastReply.Store(new(time.Now()))
		c.joined.Store(response.Lease != 0 && !response.Expired)
	}
	return response, err
}

func (c *syncObserver) silence() time.Duration { return time.Since(*c.lastReply.Load()) }

func (c *syncObserver) unready() error {
	switch {
	case !c.joined.Load():
		return errors.New("not joined")
	case c.silence() > maxSilence:
		return errors.New("no leader answers")
	}
	return nil
}
