package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// leaderTimeout is how long Status waits for a leader before it checks for a quorum.
	leaderTimeout = time.Second
	pingTimeout   = 2 * time.Second
)

// Status returns the cluster as its leader sees it. If no leader answers, the error comes with a status
// that holds what each coordinator says of itself.
func (c *Cluster) Status(ctx context.Context) (*model.ClusterStatusResponse, error) {
	ask := func(timeout time.Duration) (*model.ClusterStatusResponse, error) {
		return client.Resend(ctx, timeout, func() (*model.ClusterStatusResponse, error) {
			return client.Try(ctx, c.conn, client.Service.ClusterStatus, &model.ClusterStatusRequest{})
		})
	}
	status, err := ask(leaderTimeout)
	if !client.Unavailable(err) {
		return status, err
	}
	pinged, up := c.pingAll(ctx)
	all := len(pinged.Coordinators)
	if needed := rpc.Quorum(all); up < needed {
		return pinged, fmt.Errorf("the cluster has no leader: %d of %d coordinators can be reached from here, and it needs %d.\n"+
			"Start the others with `sheaf coordinator`, or check the network. Jobs go on once there are enough", up, all, needed)
	}
	for _, coordinator := range pinged.Coordinators {
		if problem := coordinator.Ping.GetProblem(); problem != "" {
			return pinged, errors.New(problem)
		}
	}
	if status, err = ask(client.RetryTimeout / 2); !client.Unavailable(err) {
		return status, err
	}
	return pinged, fmt.Errorf("%v.\n%d of %d coordinators are up, which is enough: "+
		"see their logs, and check that they can reach each other's Raft port, the next up", rpc.Message(err), up, all)
}

func (c *Cluster) pingAll(ctx context.Context) (status *model.ClusterStatusResponse, up int) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	status = &model.ClusterStatusResponse{}
	var pings sync.WaitGroup
	for _, member := range c.file.Coordinators {
		coordinator := &model.CoordinatorStatus{Member: member}
		status.Coordinators = append(status.Coordinators, coordinator)
		pings.Go(func() {
			var err error
			if coordinator.Ping, err = c.coordinators.PingAt(ctx, member.Address); err != nil {
				coordinator.Ping = nil
				coordinator.Problem = rpc.Message(err)
			}
		})
	}
	pings.Wait()
	for _, coordinator := range status.Coordinators {
		if coordinator.Ping != nil {
			up++
		}
	}
	return status, up
}

// Target implements client.Deployment. It calls the cluster only if there is a Go package to build for the workers.
func (c *Cluster) Target(ctx context.Context, request plan.Request) (plan.Target, error) {
	if !request.BuildsPackage() {
		return plan.Target{OnCluster: true}, nil
	}
	status, err := client.Call(ctx, c.conn, client.Service.ClusterStatus, &model.ClusterStatusRequest{})
	return plan.Target{OnCluster: true, Platform: commonestPlatform(status.GetWorkers())}, err
}

// commonestPlatform returns the platform with the most slots. This machine's wins a tie, as when there are no workers.
func commonestPlatform(workers []*model.WorkerStatus) string {
	slots := map[string]int32{}
	for _, w := range workers {
		if !w.Draining {
			slots[w.Worker.Platform] += w.Worker.Slots
		}
	}
	best := plan.ThisPlatform
	for _, platform := range slices.Sorted(maps.Keys(slots)) {
		if slots[platform] > slots[best] {
			best = platform
		}
	}
	return best
}
