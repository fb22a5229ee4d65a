package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// firstWarning lets an ordinary election pass in silence.
	firstWarning = 2 * time.Second
	warnEvery    = 10 * time.Second
)

type pinger func(ctx context.Context, address string) (*model.PingResponse, error)

// reportLeaders logs each new leader and, while there is none, why.
func reportLeaders(ctx context.Context, cluster rpc.Cluster, ping pinger, log hclog.Logger) {
	var last string
	for wait := firstWarning; ctx.Err() == nil; {
		leader, changed := cluster.Leader()
		var warn <-chan time.Time
		if leader == nil {
			warn = time.After(wait)
		} else {
			wait = firstWarning
			if leader.Name != last {
				log.Info("the cluster has a leader", "leader", leader.Name)
			}
		}
		last = leader.GetName()
		select {
		case <-warn:
			wait = warnEvery
			why := whyNoLeader(ctx, cluster, ping)
			if leader, _ := cluster.Leader(); leader == nil && ctx.Err() == nil {
				n := len(rpc.Voters(cluster))
				log.Warn(fmt.Sprintf("no leader: %d of %d coordinators are needed", rpc.Quorum(n), n), "cause", why)
			}
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func whyNoLeader(ctx context.Context, cluster rpc.Cluster, ping pinger) string {
	members := rpc.Voters(cluster)
	problems := make([]string, len(members))
	var pings sync.WaitGroup
	for i, m := range members {
		if m.Name == cluster.Name() {
			continue
		}
		pings.Go(func() {
			if _, err := ping(ctx, m.Address); err != nil {
				problems[i] = fmt.Sprintf("%s at %v", m.Name, err)
			}
		})
	}
	pings.Wait()
	problems = slices.DeleteFunc(problems, func(problem string) bool { return problem == "" })
	if len(members)-len(problems) >= rpc.Quorum(len(members)) {
		problems = append(problems, "enough coordinators answer calls, so check that they can reach each other's Raft port, the next up")
	}
	return strings.Join(problems, "; ")
}
