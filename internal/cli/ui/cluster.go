package ui

import (
	"context"
	"net/http"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

type clusterView struct {
	Leader, Problem string
	Coordinators    []coordinatorView `json:",omitempty"`
	Workers         []workerView      `json:",omitempty"`
}

type coordinatorView struct {
	Name, Address, Version, Problem string
	StoreBytes, StoreQuota          int64
}

type workerView struct {
	Name, Version, Platform string
	Slots, Running          int32
	Draining                bool
}

// cluster answers null for local jobs.
func (d *Dashboard) cluster(ctx context.Context, _ *http.Request) (any, error) {
	if d.Cluster == nil {
		return nil, nil
	}
	status, err := d.Cluster(ctx)
	v := clusterView{Leader: status.GetLeader()}
	if err != nil {
		v.Problem = err.Error()
	}
	for _, c := range status.GetCoordinators() {
		v.Coordinators = append(v.Coordinators, coordinatorView{
			Name: c.Member.Name, Address: c.Member.Address, Version: c.Ping.GetVersion(), Problem: display.CoordinatorProblem(c),
			StoreBytes: c.Ping.GetStoreBytes(), StoreQuota: c.Ping.GetStoreQuota(),
		})
	}
	for _, w := range status.GetWorkers() {
		v.Workers = append(v.Workers, workerView{
			Name: terminal.Escape(w.Worker.Name), Version: terminal.Escape(w.Worker.Version), Platform: terminal.Escape(w.Worker.Platform),
			Slots: w.Worker.Slots, Running: w.Running, Draining: w.Draining,
		})
	}
	return v, nil
}
