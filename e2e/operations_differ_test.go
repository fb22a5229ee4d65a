package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestStatusShowsACopyThatDiffers(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(3)
	c.Coordinator("c3").Signal(syscall.SIGTERM)
	c.Coordinator("c3").Wait(0)
	db := backend.NewDefaultBackend(zap.NewNop(), filepath.Join(c.DataDir("c3"), "member/snap/db"))
	kv := mvcc.NewStore(zap.NewNop(), db, &lease.FakeLessor{}, mvcc.StoreConfig{})
	for range 100 { // more than the others will write
		kv.Put([]byte("only here"), nil, lease.NoLease)
	}
	testkit.Check(t, kv.Close())
	testkit.Check(t, db.Close())

	metrics := harness.Loopback(harness.Ports(t))
	c3 := c.StartCoordinator("c3", "--metrics-addr", metrics)
	c3.Await("it logs that it differs", func() bool { return strings.Contains(c3.Stderr(), "copies of the state differ") })
	if _, body := probe(metrics, "/metrics"); !strings.Contains(body, "\nsheaf_store_differs 1\n") {
		t.Errorf("its metrics do not show it:\n%s", body)
	}
	c.Await("only the others are healthy", func(status harness.ClusterStatus) bool {
		return strings.Join(status.Healthy(), " ") == "c1 c2"
	})
	c3.Await("the status says why", func() bool {
		status := c.Client.Start("cluster", "status")
		status.ExitStatus()
		return strings.Contains(status.Stdout(), "state differs") && strings.Contains(status.Stdout(), "sheaf cluster remove c3")
	})
}
