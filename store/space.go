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
	// compactAfterGrowth is the least growth for which history is compacted before its time, while there is space.
	compactAfterGrowth = 32 << 20
)

// Space returns the bytes that this member's records and their recent history take, and the most that they may.
func (s *Store) Space() (used, quota int64) {
	return s.etcd.Server.Backend().SizeInUse(), s.etcd.Server.Cfg.QuotaBackendBytes
}

// maintain does what etcd leaves to its operator: it promotes learners, ends alarms and frees space.
func (s *Store) maintain(ctx context.Context) {
	// The alarm of a member that has been removed would stop all writes for ever.
	ofRemoved := func(alarm *etcdserverpb.AlarmMember) bool {
		return s.leadsRaft() && s.etcd.Server.IsIDRemoved(alarm.MemberID)
	}
	s.every(ctx, maintainEvery, func() {
		s.promote(ctx)
		err := errors.Join(s.disarm(ctx, ofRemoved), s.reclaimSpace(ctx))
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot free space in the store", "error", err)
		}
	})
}

// reclaimSpace compacts a store that grows fast or is short of space, and defragments it. etcd itself only compacts history
// that is five minutes old.
func (s *Store) reclaimSpace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, compactTimeout)
	defer cancel()
	server := s.etcd.Server
	full := slices.Contains(s.alarmed(etcdserverpb.AlarmType_NOSPACE), server.MemberID())
	used, quota := s.Space()
	backupRuns := time.Now().UnixNano() <= s.keepHistoryUntil.Load()
	// The last second's history is kept, since the leader's watch may not have read it yet.
	storeRevision := s.nextCompaction
	s.nextCompaction = server.KV().Rev()
	if s.leastUsed == 0 || used < s.leastUsed || !s.leadsRaft() {
		s.leastUsed = used
	}
	// Each ended claim stays in etcd's index, and so in memory. A compaction visits every key, so it waits for growth.
	hasGrown := used-s.leastUsed > max(compactAfterGrowth, s.leastUsed/4)
	if full || (hasGrown || used > quota/2) && s.leadsRaft() && !backupRuns {
		_, err := s.client.Compact(ctx, storeRevision, clientv3.WithCompactPhysical())
		if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
		server.Backend().ForceCommit() // Only a commit counts the pages that were freed.
		s.leastUsed, _ = s.Space()
	}
	if err := s.defragment(ctx, full); err != nil {
		return err
	}
	if full && server.Backend().Size() < quota/16*15 {
		s.log.Info("the store has room again")
		_, err := s.client.AlarmDisarm(ctx, &clientv3.AlarmMember{MemberID: uint64(server.MemberID()), Alarm: etcdserverpb.AlarmType_NOSPACE})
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
	free := size - used
	if free < quota/16 || !nearQuota && (free < used || s.leadsRaft()) {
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

// hasTurn reports whether the member at this index may defragment now. Turns follow the clock, since a lock would need
// a write. A turn is long enough to copy a full store, and a member may begin only at its start. The leader waits one
// whole round, so that it hands over only once, to a member that has finished.
func hasTurn(index, members int, leads bool, quota int64, since, now time.Time) bool {
	const start = 2 * maintainEvery
	const bytesPerSecond = 128 << 20
	turn := start + time.Duration(1+quota/bytesPerSecond)*time.Second
	round := time.Duration(members) * turn
	into := time.Duration(now.UnixNano())%round - time.Duration(index)*turn
	return members == 1 || into >= 0 && into < start && (!leads || now.Sub(since) >= round)
}
