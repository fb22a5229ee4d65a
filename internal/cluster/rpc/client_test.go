package rpc_test

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var quiet = hclog.NewNullLogger()

func TestClientSkipsWhatIsDownAndThenGoesToTheLeader(t *testing.T) {
	unstalled(t, func(t testing.TB) {
		s := newStage(t, quiet)
		s.lead(2)
		s.actors[0].stop()
		client := s.client(s.members...)
		for calls, began := int32(0), time.Now(); s.actors[1].asked.Load() == calls; calls++ {
			if time.Since(began) > time.Minute {
				t.Fatalf("all %d calls went through the follower", calls)
			}
			wantAnswer(t, client, "c2")
		}
	})
}

func TestClientKeepsToTheAddressesOfItsFile(t *testing.T) {
	unstalled(t, func(t testing.TB) {
		s := newStage(t, quiet)
		s.lead(2)
		balancer, _ := relay(t, s.members[0])
		client := s.client(balancer)
		for range 3 {
			wantAnswer(t, client, "c2")
		}
		if n := s.actors[0].asked.Load(); n != 3 {
			t.Fatalf("%d of 3 calls went through the load balancer", n)
		}
	})
}

func TestClientLeavesAFrozenCoordinator(t *testing.T) {
	for _, when := range []string{"handshake", "connected", "deadline"} {
		t.Run(when, func(t *testing.T) {
			unstalled(t, func(t testing.TB) {
				s := newStage(t, quiet)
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
	unstalled(t, func(t testing.TB) {
		s := newStage(t, quiet)
		front, frozen := relay(t, s.members[0])
		s.actors[0].follow(front)
		s.actors[1].follow(s.members[0])
		frozen.Store(true)
		client := s.client(front, s.members[1])
		_, err := watch(t, client, 0)
		wantError(t, err, connect.CodeUnavailable, "gave no answer")
		wantAnswer(t, client, "c0")
		wantAnswer(t, client, "c0")
	})
}

func TestASlowHandshakeIsNotWasted(t *testing.T) {
	unstalled(t, func(t testing.TB) {
		s := newStage(t, hclog.NewNullLogger())
		s.lead(0)
		listener := listen(t)
		client := s.client(&model.Member{Name: "c0", Address: listener.Addr().String()})
		_, err := watch(t, client, 0)
		wantError(t, err, connect.CodeUnavailable, "gave no answer")

		// Only now is that first connection served, and no other ever is.
		in, out := testkit.Must(listener.Accept()), testkit.Must(net.Dial("tcp", s.members[0].Address))
		defer in.Close()
		defer out.Close()
		go func() { _, _ = io.Copy(in, out) }()
		go func() { _, _ = io.Copy(out, in) }()
		wantAnswer(t, client, "c0")
	})
}

func TestAHeldCallOutlastsThePings(t *testing.T) {
	unstalled(t, func(t testing.TB) {
		s := newStage(t, quiet)
		s.lead(1)
		if by, err := watch(t, s.client(s.members[0]), 3*rpc.QuietTimeout); by != "c1" {
			t.Fatalf("answered by %q: %v", by, err)
		}
	})
}

func TestAnotherClusterIsPermanentOnlyAtEveryAddress(t *testing.T) {
	unstalled(t, func(t testing.TB) {
		s := newStage(t, quiet)
		s.lead(0)
		s.dir = newFiles(t)
		client := s.client(s.members...)
		_, err := watch(t, client, 0)
		wantError(t, err, connect.CodeUnauthenticated, s.members[2].Address+" belongs to another cluster", "client.yaml")
		s.actors[1].stop()
		_, err = watch(t, client, 0)
		wantError(t, err, connect.CodeUnavailable, s.members[0].Address+" belongs to another cluster", s.members[1].Address+" refused the connection")
	})
}

func TestAWorkerCannotPassForACoordinator(t *testing.T) {
	unstalled(t, func(t testing.TB) {
		s := newStage(t, quiet)
		s.lead(0)
		listener := listen(t)
		server := rpc.NewServer(rpc.ServerConfig{Credentials: s.file("worker").Calls, Cluster: s.actors[0], Service: s.actors[0], Logger: quiet})
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
		_, err := watch(t, s.client(&model.Member{Address: listener.Addr().String()}), 0)
		wantError(t, err, connect.CodeUnauthenticated, "is not a coordinator")
	})
}
