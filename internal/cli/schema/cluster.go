package schema

import (
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Cluster is the output of `sheaf cluster status`.
type Cluster struct {
	Leader       string             `json:"leader"`
	Coordinators []coordinatorEntry `json:"coordinators"`
	Workers      []workerEntry      `json:"workers"`
	DeadWorkers  []deadWorkerEntry  `json:"dead_workers"`
	Warnings     []string           `json:"warnings,omitempty"`
}

type coordinatorEntry struct {
	Name       string `json:"name"`
	Address    string `json:"address"`
	State      string `json:"state"`
	Healthy    bool   `json:"healthy"`
	Version    string `json:"version"`
	StoreBytes int64  `json:"store_bytes"`
	StoreQuota int64  `json:"store_quota"`
	Problem    string `json:"problem,omitempty"`
}

type workerEntry struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	Slots    int32      `json:"slots"`
	Running  int32      `json:"running"`
	Draining bool       `json:"draining"`
	Version  string     `json:"version"`
	Platform string     `json:"platform"`
	Offers   *resources `json:"offers,omitempty"`
}

type deadWorkerEntry struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	DiedAt time.Time `json:"died_at"`
}

func NewCluster(s *model.ClusterStatusResponse) Cluster {
	j := Cluster{Leader: s.Leader, Coordinators: []coordinatorEntry{}, Workers: []workerEntry{}, DeadWorkers: []deadWorkerEntry{}}
	for _, c := range s.Coordinators {
		problem := display.CoordinatorProblem(c)
		j.Coordinators = append(j.Coordinators, coordinatorEntry{
			Name: c.Member.Name, Address: c.Member.Address, Healthy: problem == "", Problem: problem,
			State:   display.CoordinatorState(s, c),
			Version: c.Ping.GetVersion(), StoreBytes: c.Ping.GetStoreBytes(), StoreQuota: c.Ping.GetStoreQuota(),
		})
	}
	for _, w := range s.Workers {
		j.Workers = append(j.Workers, workerEntry{
			ID: w.Worker.Id, Name: w.Worker.Name, Slots: w.Worker.Slots, Running: w.Running, Draining: w.Draining,
			Version: w.Worker.Version, Platform: w.Worker.Platform, Offers: newResources(w.Worker.Offers),
		})
	}
	for _, w := range s.DeadWorkers {
		j.DeadWorkers = append(j.DeadWorkers, deadWorkerEntry{ID: w.Worker.Id, Name: w.Worker.Name, DiedAt: timeOf(w.DiedAt)})
	}
	return j
}
