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
)

// Two checks find a replica whose data has diverged. etcd's leader compares the hashes that each compaction leaves,
// and raises an alarm that stops all writes. But it skips a member that has not reached the compaction's etcd revision, and
// a diverged member may never reach it, since its transactions fail where the others' succeed. So the members also
// compare their etcd revisions with each other.

const (
	compareEvery = 5 * time.Second
	// noMember is the member id in etcd's alarm when no majority has the same hash.
	noMember = 0
)

// divergence holds the members whose etcd revisions have been seen to differ from this one's. None is ever taken off.
type divergence struct {
	mu   sync.Mutex
	from []types.ID
}

func (s *Store) watchForDivergence(ctx context.Context) {
	logged := false
	s.every(ctx, compareEvery, func() {
		s.compareStoreRevisions(ctx)
		err := s.Diverged()
		if err != nil && !logged {
			s.log.Error("the coordinators' copies of the state differ", "error", err)
		}
		logged = err != nil
	})
}

// compareStoreRevisions works while writes go on: the etcd revision that a healthy peer reports must lie between this
// member's revisions before and after the question.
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

// Diverged returns an error, with advice, if this member's copy of the state differs from the majority's.
func (s *Store) Diverged() error {
	server := s.etcd.Server
	replace := "; replace it: run `sheaf cluster remove " + s.Name() + "`, empty its data directory, and run `sheaf cluster add`"
	blamed := s.alarmed(etcdserverpb.AlarmType_CORRUPT)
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
