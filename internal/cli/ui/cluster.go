package ui

import (
	"context"
	"net/http"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

type clusterView struct {
	Leader, Problem      string
	Coordinators         []coordinatorView `json:",omitempty"`
	Workers, DeadWorkers []workerView      `json:",omitempty"`
}

type coordinatorView struct {
	Name, Address, Version, State, Problem string
	StoreBytes, StoreQuota                 int64
}

type workerView struct {
	Name, Version, Platform, Offers, State string
	Slots, Running                         int32
	DiedAt                                 float64 `json:",omitempty"`
}

// cluster answers null for local jobs.
func (d *Dashboard) cluster(ctx context.Context, _ *http.Request) (any, error) {
	if d.Cluster == nil {
		return nil, nil
	}
	status, err := d.Cluster(ctx)
	v := clusterView{Leader: status.GetLeader()}
	if err != nil {
		v.Problem = explain(ctx, err)
	}
	for _, c := range status.GetCoordinators() {
		v.Coordinators = append(v.Coordinators, viewCoordinator(status, c))
	}
	for _, w := range status.GetWorkers() {
		worker := viewWorker(w.Worker, "up")
		worker.Running = w.Running
		if w.Draining {
			worker.State = "draining"
		}
		v.Workers = append(v.Workers, worker)
	}
	for _, w := range status.GetDeadWorkers() {
		worker := viewWorker(w.Worker, "dead")
		worker.DiedAt = milliseconds(w.DiedAt)
		v.DeadWorkers = append(v.DeadWorkers, worker)
	}
	return v, nil
}

func viewCoordinator(status *model.ClusterStatusResponse, c *model.CoordinatorStatus) coordinatorView {
	v := coordinatorView{
		Name: c.Member.Name, Address: c.Member.Address, Version: c.Ping.GetVersion(),
		State: display.CoordinatorState(status, c), Problem: c.Ping.GetProblem(),
		StoreBytes: c.Ping.GetStoreBytes(), StoreQuota: c.Ping.GetStoreQuota(),
	}
	if c.Ping == nil {
		v.State = "down"
		v.Problem = c.Problem
	}
	return v
}

func viewWorker(w *model.Worker, state string) workerView {
	return workerView{
		Name: terminal.Escape(w.Name), Version: terminal.Escape(w.Version), Platform: terminal.Escape(w.Platform),
		Offers: viewResources(w.Offers), State: state, Slots: w.Slots,
	}
}
