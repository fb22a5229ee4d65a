package rpc_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var quiet = hclog.NewNullLogger()

func TestClientSkipsWhatIsDownAndThenGoesToTheLeader(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(2)
		s.servers[0].stop()
		client := s.client(s.members...)
		for range 5 {
			wantAnswer(t, client, "c2")
			synctest.Wait() // The client connects to the leader in the background.
		}
		// The first reply names the leader, and the second finds it connected.
		if n := s.servers[1].asked.Load(); n != 2 {
			t.Fatalf("%d of 5 calls went through the follower, want 2", n)
		}
	})
}

func TestClientKeepsToTheAddressesOfItsFile(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(2)
		balancer, _ := relay(t, s.members[0])
		client := s.client(balancer)
		for range 3 {
			wantAnswer(t, client, "c2")
		}
		if n := s.servers[0].asked.Load(); n != 3 {
			t.Fatalf("%d of 3 calls went through the load balancer", n)
		}
	})
}

func TestClientLeavesAFrozenCoordinator(t *testing.T) {
	for _, when := range []string{"handshake", "connected", "deadline"} {
		t.Run(when, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T) {
				s := newTestCluster(t, quiet)
				s.lead(1)
				front, frozen := relay(t, s.members[0])
				client := s.client(front, s.members[2])
				if when != "handshake" {
					wantAnswer(t, client, "c1")
				}
				frozen.Store(true)
				ctx := t.Context()
				if when == "deadline" {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, 50*time.Millisecond)
					defer cancel()
				}
				_, err := client.Watch(ctx, &model.WatchRequest{})
				wantError(t, err, connect.CodeUnavailable, front.Address+" gave no answer")
				wantAnswer(t, client, "c1")
			})
		})
	}
}

func TestClientStaysWithAFollowerIfItCannotReachTheLeader(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		front, frozen := relay(t, s.members[0])
		s.servers[0].follow(front)
		s.servers[1].follow(s.members[0])
		frozen.Store(true)
		client := s.client(front, s.members[1])
		_, err := watch(t, client, 0)
		wantError(t, err, connect.CodeUnavailable, "gave no answer")
		wantAnswer(t, client, "c0")
		wantAnswer(t, client, "c0")
	})
}

func TestASlowHandshakeIsNotWasted(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, hclog.NewNullLogger())
		s.lead(0)
		listener := listen(t)
		client := s.client(&model.Member{Name: "c0", Address: listener.address})
		_, err := watch(t, client, 0)
		wantError(t, err, connect.CodeUnavailable, "gave no answer")

		// Only now is that first connection served, and no other ever is.
		in, out := testkit.Must(listener.Accept()), testkit.Must(dial(t.Context(), "tcp", s.members[0].Address))
		defer in.Close()
		defer out.Close()
		go func() { _, _ = io.Copy(in, out) }()
		go func() { _, _ = io.Copy(out, in) }()
		wantAnswer(t, client, "c0")
	})
}

func TestAHeldCallOutlastsThePings(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(1)
		if by, err := watch(t, s.client(s.members[0]), 3*rpc.QuietTimeout); by != "c1" {
			t.Fatalf("answered by %q: %v", by, err)
		}
	})
}

func TestAnotherClusterIsPermanentOnlyAtEveryAddress(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(0)
		s.dir = newFiles(t)
		client := s.client(s.members...)
		_, err := watch(t, client, 0)
		wantError(t, err, connect.CodeUnauthenticated, s.members[2].Address+" belongs to another cluster", "client.yaml")
		s.servers[1].stop()
		_, err = watch(t, client, 0)
		wantError(t, err, connect.CodeUnavailable, s.members[0].Address+" belongs to another cluster", s.members[1].Address+" refused the connection")
	})
}

func TestAWorkerCannotPassForACoordinator(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(0)
		listener := listen(t)
		server := rpc.NewServer(rpc.ServerConfig{Credentials: s.file("worker").Calls, Cluster: s.servers[0], Service: s.servers[0], Logger: quiet})
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
		_, err := watch(t, s.client(&model.Member{Address: listener.address}), 0)
		wantError(t, err, connect.CodeUnauthenticated, "is not a coordinator")
	})
}

func TestAConnectionDoesNotOutliveItsCertificate(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(0)
		file := s.file("client")
		file.Coordinators = s.members
		authority := testkit.Must(clusterfile.LoadIssuer(s.dir)).Calls
		file.Calls = testkit.Must(authority.Issue("visitor", pki.Client, time.Now().Add(10*time.Second)))
		connected := rpc.NewClusterClient(file, nil)
		defer connected.Close()
		wantAnswer(t, connected, "c0")

		time.Sleep(11 * time.Second)
		_, err := watch(t, connected, 0)
		wantError(t, err, connect.CodeUnauthenticated, "the certificate of visitor expired at")
		later := rpc.NewClusterClient(file, nil)
		defer later.Close()
		_, err = watch(t, later, 0)
		wantError(t, err, connect.CodeUnauthenticated, "refuses our certificate (expired certificate)", file.Path)
	})
}
