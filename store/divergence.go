package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Replicas are compared in two ways. etcd's leader compares the hashes that each compaction leaves, and raises an alarm
// that stops all writes. It skips a member that has not reached the compaction's revision, though, and one that has
// diverged may never do so, since its transactions fail where the others' succeed. So members also compare revisions.

const (
	compareEvery = 5 * time.Second
	// noMember is whom etcd's alarm names if no majority has the same hash.
	noMember = 0
)

// divergence holds the members whose revisions have been seen to differ from this one's. That never heals.
type divergence struct {
	mu   sync.Mutex
	from []types.ID
}

func (s *Store) watchForDivergence(ctx context.Context) {
	tick := time.NewTicker(compareEvery)
	defer tick.Stop()
	for logged := false; ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		s.compareStoreRevisions(ctx)
		err := s.Diverged()
		if err != nil && !logged {
			s.log.Error("the coordinators' copies of the state differ", "error", err)
		}
		logged = err != nil
	}
}

// compareStoreRevisions needs no pause in the writes: a peer's linearizable read lies between two reads of this member's.
func (s *Store) compareStoreRevisions(ctx context.Context) {
	before := s.etcd.Server.KV().Rev()
	answers := s.peers.askOthers(ctx, s.Members())
	after := s.peers.ownReport(ctx)
	s.divergence.mu.Lock()
	defer s.divergence.mu.Unlock()
	for _, a := range answers {
		if a.err != nil || !a.Current || !after.Current || slices.Contains(s.divergence.from, a.ID) {
			continue
		}
		if a.StoreRevision < before || a.StoreRevision > after.StoreRevision {
			s.divergence.from = append(s.divergence.from, a.ID)
		}
	}
}

// Diverged says that this member's copy of the state is not that of a majority, and what to do, if that is so.
func (s *Store) Diverged() error {
	server := s.etcd.Server
	replace := "; replace it: run `sheaf cluster remove " + s.Name() + "`, empty its data directory, and run `sheaf cluster add`"
	var blamed []types.ID
	for _, alarm := range server.Alarms() {
		if alarm.Alarm == etcdserverpb.AlarmType_CORRUPT {
			blamed = append(blamed, types.ID(alarm.MemberID))
		}
	}
	switch {
	case slices.Contains(blamed, server.MemberID()):
		return fmt.Errorf("the state on %s differs from that on most coordinators, and nothing is stored until it is gone%s", s.Name(), replace)
	case slices.Equal(blamed, []types.ID{noMember}):
		// etcd raises this if a member was down or slow, and keeps it even after a later check has named the one that differs.
		return fmt.Errorf("the coordinators' copies of the state differ, and no majority agrees, so nothing is stored; " +
			"start any that is down and replace the one that differs, or restore a backup")
	}

	s.divergence.mu.Lock()
	defer s.divergence.mu.Unlock()
	members := server.Cluster().Members()
	var others []string
	for _, m := range members {
		if slices.Contains(s.divergence.from, m.ID) {
			others = append(others, m.Name)
		}
	}
	if len(members)-len(others) > len(members)/2 || len(others) == 0 {
		return nil
	}
	slices.Sort(others)
	return fmt.Errorf("the state on %s differs from that on %s%s", s.Name(), strings.Join(others, " and "), replace)
}

// disarmUnattributed ends the alarm that names no member, which no removal would. etcd raises it again if need be.
func (s *Store) disarmUnattributed(ctx context.Context) error {
	for _, alarm := range s.etcd.Server.Alarms() {
		if alarm.MemberID == noMember {
			_, err := s.client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
			return err
		}
	}
	return nil
}
