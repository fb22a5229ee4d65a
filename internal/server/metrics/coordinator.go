package metrics

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

// A Member is a coordinator's etcd member, as package store provides it.
type Member interface {
	Name() string
	Leader() (*model.Member, <-chan struct{})
	Space() (used, quota int64)
	Full() error
	Diverged() error
}

// WatchCoordinator exports a coordinator's state, and counts changes of leader until ctx ends.
func (m *Monitor) WatchCoordinator(ctx context.Context, member Member, service modelconnect.CoordinatorServiceHandler) {
	leader := func() string {
		leader, _ := member.Leader()
		return leader.GetName()
	}
	leads := func() bool { return leader() == member.Name() }
	m.gauge("sheaf_has_leader", "1 if this coordinator leads or follows a leader.", func() float64 { return oneIf(leader() != "") })
	m.gauge("sheaf_is_leader", "1 if this coordinator leads.", func() float64 { return oneIf(leads()) })
	m.gauge("sheaf_store_used_bytes", "The size of the store's records and their recent history.", func() float64 {
		used, _ := member.Space()
		return float64(used)
	})
	m.gauge("sheaf_store_quota_bytes", "The size at which the store refuses writes.", func() float64 {
		_, quota := member.Space()
		return float64(quota)
	})
	m.gauge("sheaf_store_full", "1 while the store refuses writes.", func() float64 { return oneIf(member.Full() != nil) })
	m.gauge("sheaf_store_differs", "1 if this coordinator's state is not that of a majority.", func() float64 {
		return oneIf(member.Diverged() != nil)
	})
	m.registry.MustRegister(clusterCollector{service, leads})
	changes := m.add.NewCounter(prometheus.CounterOpts{Name: "sheaf_leader_changes_total", Help: "New leaders that this coordinator has seen."})
	m.unready.Store(new(func() error {
		if leader() == "" {
			return errors.New("no leader")
		}
		return nil
	}))

	for last := ""; ctx.Err() == nil; {
		leader, changed := member.Leader()
		if leader != nil && leader.Name != last {
			changes.Inc()
		}
		last = leader.GetName()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// WatchWrites returns what a coordinator calls after each write to the store. applied is nil if the write failed.
func (m *Monitor) WatchWrites() func(changes []model.Change, applied []bool, took time.Duration) {
	latency := m.add.NewHistogram(prometheus.HistogramOpts{
		Name: "sheaf_store_write_seconds", Help: "How long this coordinator's writes took, as leader.",
		Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
	})
	attempts := m.add.NewCounterVec(prometheus.CounterOpts{
		Name: "sheaf_attempts_total", Help: "Attempts that ended while this coordinator led.",
	}, []string{"outcome"})
	for class := range model.Problem_Class_name {
		attempts.WithLabelValues(outcomeLabel(model.Problem_Class(class)))
	}
	return func(changes []model.Change, applied []bool, took time.Duration) {
		latency.Observe(took.Seconds())
		for i, stored := range applied {
			for _, record := range changes[i].Put {
				// A winner is stored again when its file is lost.
				if o, ok := record.Value.(*model.Outcome); ok && stored && !o.Lost {
					attempts.WithLabelValues(outcomeLabel(o.Problem.GetClass())).Inc()
				}
			}
		}
	}
}

func outcomeLabel(class model.Problem_Class) string {
	name, known := model.Problem_Class_name[int32(class)]
	switch {
	case !known:
		return "failed"
	case class == model.Problem_CLASS_UNSPECIFIED:
		return "succeeded"
	case class == model.Problem_CLASS_OUTRUN:
		return "abandoned"
	}
	return strings.ToLower(strings.TrimPrefix(name, "CLASS_"))
}
