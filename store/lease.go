package store

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// forever is the TTL of every lease, so that etcd never expires one. The leader revokes them instead, since only it
// knows whether a silent worker had anyone to call.
const forever = 100 * 365 * 24 * time.Hour

// electionsPerRevoke is how many election time-outs the end of a lease may take: 2 s on an ordinary disk.
const electionsPerRevoke = 4

// Grant makes a lease, which lasts until it is revoked.
func (s *Store) Grant(ctx context.Context) (int64, error) {
	lease, err := s.client.Grant(ctx, int64(forever/time.Second))
	if err != nil {
		return 0, s.explainFull(err)
	}
	return int64(lease.ID), nil
}

// Leases lists the leases that this member knows of. During a term, that includes all that were granted before it.
func (s *Store) Leases(ctx context.Context) (leases []int64, err error) {
	reply, err := s.client.Leases(ctx)
	if err != nil {
		return nil, err
	}
	for _, lease := range reply.Leases {
		leases = append(leases, int64(lease.ID))
	}
	return leases, nil
}

// Revoke ends a lease, if it still exists, and so deletes a worker's record and claims. etcd cannot put a compare on
// that, so a quorum must first confirm that this term's fence is the newest. It works in a full store too.
func (t *Term) Revoke(ctx context.Context, lease int64) error {
	// The confirmation and the revocation share one time-out, so that a stale confirmation is never used.
	ctx, cancel := context.WithTimeout(ctx, electionsPerRevoke*t.store.etcd.Server.Cfg.ElectionTimeout())
	defer cancel()
	last, err := t.store.readLeader(ctx)
	if err != nil {
		return err
	}
	if last.fence() != t.Fence || !t.store.leadsRaft() {
		return errDeposed
	}
	_, err = t.store.client.Revoke(ctx, clientv3.LeaseID(lease))
	if !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return err
	}
	return nil
}
