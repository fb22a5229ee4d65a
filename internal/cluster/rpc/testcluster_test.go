package rpc_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A testCluster is three real servers that are told who leads, so that a test can hold them in states that Raft passes through.
// The tests of package node have real coordinators.
type testCluster struct {
	t       testing.TB
	dir     string
	members []*model.Member
	servers []*fakeCoordinator
}

type fakeCoordinator struct {
	modelconnect.UnimplementedCoordinatorServiceHandler
	cluster *testCluster
	self    *model.Member
	stop    func()
	// asked counts the calls that reached this server, and held gets one value for each Watch that it holds.
	asked atomic.Int32
	held  chan struct{}

	mu      sync.Mutex
	leader  *model.Member
	changed chan struct{}
}

func newTestCluster(t testing.TB, log hclog.Logger) *testCluster {
	s := &testCluster{t: t, dir: newFiles(t)}
	for i := range 3 {
		listener := listen(t)
		a := &fakeCoordinator{cluster: s, held: make(chan struct{}, 1), changed: make(chan struct{})}
		a.self = &model.Member{Name: fmt.Sprint("c", i), Address: listener.address}
		server := rpc.NewServer(rpc.ServerConfig{Credentials: s.file(a.self.Name).Calls, Cluster: a, Service: a, Logger: log})
		go func() { _ = server.Serve(listener) }()
		a.stop = sync.OnceFunc(func() {
			server.Close()
			listener.Close()
		})
		t.Cleanup(a.stop)
		s.members = append(s.members, a.self)
		s.servers = append(s.servers, a)
	}
	return s
}

func newFiles(t testing.TB) string {
	dir := t.TempDir()
	testkit.Must(clusterfile.Init(dir, testkit.Must(clusterfile.ParseMembers([]string{"c0=127.0.0.1:1", "c1=127.0.0.1:3", "c2=127.0.0.1:5"})), clusterfile.DefaultTTL))
	return dir
}

func (s *testCluster) file(name string) *clusterfile.File {
	return testkit.Must(clusterfile.Load(filepath.Join(s.dir, name+".yaml")))
}

func (s *testCluster) client(members ...*model.Member) *rpc.ClusterClient {
	file := s.file("client")
	file.Coordinators = members
	client := rpc.NewClusterClient(file, nil)
	s.t.Cleanup(client.Close)
	return client
}

func (s *testCluster) lead(leader int) {
	for _, a := range s.servers {
		a.follow(s.members[leader])
	}
}

func (a *fakeCoordinator) follow(leader *model.Member) {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.changed)
	a.leader, a.changed = leader, make(chan struct{})
}

func (a *fakeCoordinator) Name() string             { return a.self.Name }
func (a *fakeCoordinator) Members() []*model.Member { return a.cluster.members }

func (a *fakeCoordinator) Leader() (*model.Member, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.asked.Add(1)
	return a.leader, a.changed
}

func (a *fakeCoordinator) Watch(ctx context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	if request.WaitMs > 0 {
		a.held <- struct{}{}
		select {
		case <-time.After(time.Duration(request.WaitMs) * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return &model.WatchResponse{Status: &model.Status{Id: a.self.Name}}, nil
}

// relay stands before a member, as a load balancer would, and drops all bytes once it is frozen.
func relay(t testing.TB, to *model.Member) (front *model.Member, frozen *atomic.Bool) {
	listener, frozen := listen(t), new(atomic.Bool)
	pipe := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			if frozen.Load() {
				return len(p), nil
			}
			return to.Write(p)
		}), from)
	}
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			if out, err := dial(t.Context(), "tcp", to.Address); err == nil {
				go pipe(in, out)
				go pipe(out, in)
			}
		}
	}()
	return &model.Member{Name: to.Name, Address: listener.address}, frozen
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func watch(t testing.TB, client modelconnect.CoordinatorServiceClient, wait time.Duration) (by string, err error) {
	reply, err := client.Watch(t.Context(), &model.WatchRequest{WaitMs: int32(wait.Milliseconds())})
	return reply.GetStatus().GetId(), err
}

func wantAnswer(t testing.TB, client modelconnect.CoordinatorServiceClient, want string) {
	t.Helper()
	if by, err := watch(t, client, 0); by != want {
		t.Fatalf("answered by %q (%v), want %s", by, err, want)
	}
}

func wantError(t testing.TB, err error, code connect.Code, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if connect.CodeOf(err) != code || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %v with %q", err, code, part)
		}
	}
}
