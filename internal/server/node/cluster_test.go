package node_test

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/node"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

func TestMain(m *testing.M) { testkit.MainInParallel(m) }

// A cluster has files for the coordinators c0, c1 and c2, and runs them in this process.
type cluster struct {
	t       *testing.T
	dir     string
	members []*model.Member
	log     hclog.Logger

	mu     sync.Mutex
	logged strings.Builder
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, dir: t.TempDir()}
	c.log = hclog.New(&hclog.LoggerOptions{Output: &c.logged, Mutex: &c.mu})
	base := harness.Ports(t)
	for i := range 3 {
		c.members = append(c.members, &model.Member{Name: fmt.Sprint("c", i), Address: harness.Loopback(base + 2*i)})
	}
	testkit.Must(clusterfile.Init(c.dir, c.members, clusterfile.DefaultTTL))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.logs())
		}
	})
	return c
}

func (c *cluster) logs() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logged.String()
}

func (c *cluster) file(name string) *clusterfile.File {
	return testkit.Must(clusterfile.Load(filepath.Join(c.dir, name+".yaml")))
}

func (c *cluster) config(i int) node.CoordinatorConfig {
	name := c.members[i].Name
	return node.CoordinatorConfig{File: c.file(name), DataDir: filepath.Join(c.dir, name), Logger: c.log.Named(name)}
}

// start returns once the coordinator answers.
func (c *cluster) start(i int, run func(context.Context, node.CoordinatorConfig) error) (stop func()) {
	stop = c.launch(i, run)
	testkit.Must(testkit.Resend(c.t, c.client(c.file("client"), i).Ping, &model.PingRequest{}))
	return stop
}

func (c *cluster) launch(i int, run func(context.Context, node.CoordinatorConfig) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx, c.config(i)); err != nil {
			c.t.Errorf("c%d: %v", i, err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.t.Cleanup(stop)
	return stop
}

func (c *cluster) startAll(run func(context.Context, node.CoordinatorConfig) error) (stops []func()) {
	for i := range c.members {
		stops = append(stops, c.launch(i, run))
	}
	for i := range c.members {
		c.leader(i)
	}
	return stops
}

// runToCrash has the parts of a coordinator, but stops with no word to the others.
func runToCrash(ctx context.Context, config node.CoordinatorConfig) error {
	f := config.File
	listener := testkit.Must(net.Listen("tcp", f.Member().Address))
	member := testkit.Must(store.Open(ctx, store.Config{Dir: config.DataDir, Logger: config.Logger, Cluster: &store.Cluster{
		ID: f.Cluster, Name: f.Name, Members: f.Coordinators, Listen: f.Member().Address, Credentials: f.Raft,
	}}))
	defer member.Close()
	coordinator := coord.New(coord.Config{Store: member, Logger: config.Logger})
	server := rpc.NewServer(rpc.ServerConfig{Credentials: f.Calls, Cluster: member, Service: coordinator.Service(), Logger: config.Logger})
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	return coordinator.Run(ctx)
}

// client knows only of the coordinator at, if that is given.
func (c *cluster) client(file *clusterfile.File, at ...int) *rpc.ClusterClient {
	own := *file
	for _, i := range at {
		own.Coordinators = c.members[i : i+1]
	}
	client := rpc.NewClusterClient(&own, nil)
	c.t.Cleanup(client.Close)
	return client
}

// leader waits until the coordinator at knows of one.
func (c *cluster) leader(at int) (leader int) {
	client := c.client(c.file("client"), at)
	testkit.Await(c.t, "a leader is known", func() bool {
		reply, _ := client.Ping(c.t.Context(), &model.PingRequest{})
		leader = slices.IndexFunc(c.members, func(m *model.Member) bool { return m.Name == reply.GetLeader() })
		return leader >= 0
	})
	return leader
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %v, want %q in it", got, part)
		}
	}
}
