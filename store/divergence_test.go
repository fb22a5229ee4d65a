package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/lease"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// wantOnlyC2Differs runs a check until it has an effect.
func (c *testCluster) wantOnlyC2Differs(check func(*Store), says string) {
	c.t.Helper()
	testkit.Await(c.t, "c2 is found to differ", func() bool {
		for i := range c.members {
			check(c.store(i))
		}
		return strings.Contains(fmt.Sprint(c.store(2).Diverged()), says)
	})
	for i := range 2 {
		c.wantKey(i, "started") // A linearizable read, after which it knows all that c2 does.
	}
	testkit.Check(c.t, c.store(0).Diverged())
	testkit.Check(c.t, c.store(1).Diverged())
}

func TestAReplicaWithOtherRevisionsIsNamed(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.startAll()
	compare := func(s *Store) { s.compareStoreRevisions(t.Context()) }
	writes := make(chan struct{})
	go func() {
		defer close(writes)
		for range 50 {
			_, _ = c.store(0).client.Put(t.Context(), "busy", "")
		}
	}()
	for range 20 {
		compare(c.store(2))
	}
	<-writes
	testkit.Equal(t, len(c.store(2).divergence.from), 0)

	c.store(2).etcd.Server.KV().Put([]byte("only here"), nil, lease.NoLease)
	c.wantOnlyC2Differs(compare, "the state on c2 differs from that on c0 and c1; replace it")
}

// divergeAndCompact gives c2 another value than the rest, stops these members, and has the others hash their history.
func (c *testCluster) divergeAndCompact(stopped ...int) {
	c.t.Helper()
	for i, value := range []string{"right", "right", "wrong"} {
		c.wantKey(i, "started")
		c.store(i).etcd.Server.KV().Put([]byte("key"), []byte(value), lease.NoLease)
	}
	c.stop(stopped...)
	var written *clientv3.PutResponse
	c.eventually(func(ctx context.Context) (err error) {
		written, err = c.store(0).client.Put(ctx, "later", "")
		return err
	})
	// A retry must not compact a second time. A member that replays two compactions in a row may keep no hash of the second.
	c.eventually(func(ctx context.Context) error {
		_, err := c.store(0).client.Compact(ctx, written.Header.Revision, clientv3.WithCompactPhysical())
		if errors.Is(err, rpctypes.ErrCompacted) {
			return nil
		}
		return err
	})
}

// compareHashes does what etcd does once a minute.
func compareHashes(s *Store) {
	if s.leadsRaft() {
		s.etcd.Server.CorruptionChecker().CompactHashCheck()
	}
}

// wantWritesOnlyWithoutC2 needs all members up.
func (c *testCluster) wantWritesOnlyWithoutC2() {
	c.t.Helper()
	c.wantOnlyC2Differs(compareHashes, "the state on c2 differs from that on most coordinators")
	if _, err := c.store(2).client.Put(c.t.Context(), "refused", ""); err == nil {
		c.t.Error("a write was stored")
	}

	c.stop(2)
	c.eventually(func(ctx context.Context) error { return c.leader(0, 1).RemoveMember(ctx, "c2") })
	c.put(0, "accepted")
}

func TestAReplicaWithOtherValuesStopsWritesUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.startAll()
	testkit.Equal(t, c.store(0).etcd.Server.FeatureEnabled(features.CompactHashCheck), true)
	c.divergeAndCompact()
	c.wantWritesOnlyWithoutC2()
}

func TestAReplicaWithOtherValuesIsNamedOnceAMajorityAgrees(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.startAll()
	c.divergeAndCompact(1)
	testkit.Await(t, "c0 and c2 disagree", func() bool {
		compareHashes(c.leader(0, 2))
		return strings.Contains(fmt.Sprint(c.store(0).Diverged()), "no majority agrees")
	})
	c.start(1)
	c.wantWritesOnlyWithoutC2()
}
