package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	defaultQuota  = 2 << 30
	maintainEvery = time.Second
	// compactTimeout bounds a compaction, which rewrites nothing but may delete millions of old values.
	compactTimeout = time.Minute
)

// Space returns the bytes that this member's records and their recent history take, and the most that they may.
func (s *Store) Space() (used, quota int64) {
	return s.etcd.Server.Backend().SizeInUse(), s.etcd.Server.Cfg.QuotaBackendBytes
}

func (s *Store) maintain(ctx context.Context) {
	tick := time.NewTicker(maintainEvery)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		case <-s.etcd.Server.StoppingNotify():
			return
		}
		s.promote(ctx)
		if err := errors.Join(s.disarmRemoved(ctx), s.reclaimSpace(ctx)); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot free space in the store", "error", err)
		}
	}
}

// reclaimSpace does what etcd leaves to its operator. etcd itself only drops history that is five minutes old.
func (s *Store) reclaimSpace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, compactTimeout)
	defer cancel()
	server := s.etcd.Server
	alarm := &clientv3.AlarmMember{MemberID: uint64(server.MemberID()), Alarm: etcdserverpb.AlarmType_NOSPACE}
	full := slices.ContainsFunc(server.Alarms(), func(a *etcdserverpb.AlarmMember) bool {
		return a.MemberID == alarm.MemberID && a.Alarm == alarm.Alarm
	})
	if used, quota := s.Space(); full || used > quota/2 && s.leadsRaft() && time.Now().UnixNano() > s.keepHistoryUntil.Load() {
		// A second's history is spared, since the leader's watch may not have read it yet.
		storeRevision := s.nextCompaction
		s.nextCompaction = server.KV().Rev()
		_, err := s.client.Compact(ctx, storeRevision, clientv3.WithCompactPhysical())
		if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
		server.Backend().ForceCommit() // Only a commit counts the pages that were freed.
	}
	if err := s.defragment(ctx, full); err != nil {
		return err
	}
	if _, quota := s.Space(); full && server.Backend().Size() < quota/16*15 {
		s.log.Info("the store has room again")
		_, err := s.client.AlarmDisarm(ctx, alarm)
		return err
	}
	return nil
}

// defragment gives free pages back to the file system, which stalls the member for a while. So a leader does it only
// near the quota, which counts free pages too, and hands over first if it can. Members take turns, unless the store is
// full and so has stalled anyway.
func (s *Store) defragment(ctx context.Context, full bool) error {
	used, quota := s.Space()
	size := s.etcd.Server.Backend().Size()
	nearQuota := size > quota/4*3
	if free := size - used; free < quota/16 || !nearQuota && (free < used || s.leadsRaft()) {
		s.fragmentedSince = time.Time{}
		return nil
	}
	if s.fragmentedSince.IsZero() {
		s.fragmentedSince = time.Now()
	}
	if !full {
		members := s.Members()
		index := slices.IndexFunc(members, func(m *model.Member) bool { return m.Name == s.Name() })
		if !hasTurn(index, len(members), s.leadsRaft(), quota, s.fragmentedSince, time.Now()) {
			return nil
		}
		s.HandOver(ctx)
	}
	s.fragmentedSince = time.Time{}
	began := time.Now()
	if err := s.etcd.Server.Defragment(); err != nil {
		return err
	}
	s.log.Info("defragmented the store", "before", size, "after", s.etcd.Server.Backend().Size(), "took", time.Since(began))
	return nil
}

// hasTurn goes by the clock, since a lock would need a write. A turn is long enough to copy a full store, and only its
// start may be used. The leader lets a round pass, so that it hands over once, to a member that is done.
func hasTurn(index, members int, leads bool, quota int64, since, now time.Time) bool {
	const start, bytesPerSecond = 2 * maintainEvery, 128 << 20
	turn := start + time.Duration(1+quota/bytesPerSecond)*time.Second
	round := time.Duration(members) * turn
	into := time.Duration(now.UnixNano())%round - time.Duration(index)*turn
	return members == 1 || into >= 0 && into < start && (!leads || now.Sub(since) >= round)
}
