package coord

import (
	"context"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/system/version"
)

// pingTimeout is how long a frozen coordinator may delay a status.
const pingTimeout = time.Second

func (s service) Ping(context.Context, *model.PingRequest) (*model.PingResponse, error) {
	leader, _ := s.store.Leader()
	used, quota := s.store.Space()
	reply := &model.PingResponse{
		Name: s.store.Name(), Version: version.String(), Leader: leader.GetName(), StoreBytes: used, StoreQuota: quota,
	}
	if s.config.Credentials != nil {
		reply.CertificateExpires = s.config.Credentials.Expires.Unix()
	}
	if full := s.store.Full(); full != nil {
		reply.Problem = full.Error()
	}
	if differs := s.store.Diverged(); differs != nil {
		reply.Problem = differs.Error()
		reply.Condition = "state differs"
	}
	return reply, nil
}

func (s service) ClusterStatus(ctx context.Context, _ *model.ClusterStatusRequest) (*model.ClusterStatusResponse, error) {
	status, err := query(ctx, s, func(_ *term, scheduler *sched.Scheduler) (*model.ClusterStatusResponse, error) {
		return &model.ClusterStatusResponse{Workers: scheduler.Workers(), DeadWorkers: scheduler.DeadWorkers(time.Now().UnixNano())}, nil
	})
	if err != nil {
		return nil, err
	}
	status.Leader = s.store.Name()
	status.Coordinators = s.pingAll(ctx, s.store.Members())
	return status, nil
}

func (s service) pingAll(ctx context.Context, members []*model.Member) (all []*model.CoordinatorStatus) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var pings sync.WaitGroup
	for _, member := range members {
		c := &model.CoordinatorStatus{Member: member}
		all = append(all, c)
		pings.Go(func() {
			var err error
			if member.Name == s.store.Name() {
				c.Ping, err = s.Ping(ctx, nil)
			} else {
				c.Ping, err = s.config.Ping(ctx, member.Address)
			}
			if err != nil {
				c.Problem = rpc.Message(err)
			}
		})
	}
	pings.Wait()
	return all
}
