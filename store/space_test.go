package store

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestMembersDefragmentInTurnAndTheLeaderLast(t *testing.T) {
	t.Parallel()
	const leader = 1
	for offset := range 60 {
		since := time.Unix(1_000_000+int64(offset), 0)
		var order []int
		var last time.Time
		for now := since; len(order) < 3 && now.Sub(since) < 3*time.Minute; now = now.Add(maintainEvery) {
			for index := range 3 {
				if slices.Contains(order, index) || !hasTurn(index, 3, index == leader, defaultQuota, since, now) {
					continue
				}
				if now.Sub(last) < 15*time.Second {
					t.Fatalf("member %d begins %v after another", index, now.Sub(last))
				}
				order, last = append(order, index), now
			}
		}
		if len(order) != 3 || order[2] != leader {
			t.Fatalf("the order is %v", order)
		}
	}
}

func TestHistoryIsCompactedOnceTheStoreHasGrown(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	first := putRaw(t, s, "key", "first")
	readFirst := func() error {
		_, err := s.client.Get(t.Context(), "key", clientv3.WithRev(first))
		return err
	}
	// The test does the maintenance itself.
	s.stop()
	s.background.Wait()
	maintainTwice := func() {
		s.etcd.Server.Backend().ForceCommit()
		testkit.Check(t, s.reclaimSpace(t.Context()))
		testkit.Check(t, s.reclaimSpace(t.Context()))
	}
	putRaw(t, s, "key", "second")
	maintainTwice()
	testkit.Check(t, readFirst())
	large := strings.Repeat("x", 1<<20)
	for range compactAfterGrowth/len(large) + 1 {
		putRaw(t, s, "key", large)
	}
	maintainTwice()
	if err := readFirst(); !errors.Is(err, rpctypes.ErrCompacted) {
		t.Errorf("reading an old revision gave %v", err)
	}
}
