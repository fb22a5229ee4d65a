package rpc_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAChangeOfLeaderBreaksOffHeldCalls(t *testing.T) {
	for name, via := range map[string]int{"local": 0, "forwarded": 1} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T) {
				s := newTestCluster(t, quiet)
				s.lead(0)
				go func() {
					<-s.servers[0].held
					s.servers[via].follow(nil)
				}()
				_, err := watch(t, s.client(s.members[via]), time.Minute)
				wantError(t, err, connect.CodeUnavailable, "the leader has changed")
			})
		})
	}
}

func TestACallWaitsForTheNextLeader(t *testing.T) {
	for _, last := range []string{"unknown", "dead"} {
		t.Run(last, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T) {
				s := newTestCluster(t, quiet)
				if last == "dead" {
					s.lead(0)
					s.servers[0].stop()
				}
				go func() {
					for s.servers[1].asked.Load() == 0 && t.Context().Err() == nil {
						time.Sleep(time.Millisecond)
					}
					s.servers[2].follow(s.members[2])
					s.servers[1].follow(s.members[2])
				}()
				wantAnswer(t, s.client(s.members[1]), "c2")
			})
		})
	}
}

func TestACallIsForwardedOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.servers[0].follow(s.members[1])
		s.servers[1].follow(s.members[0])
		_, err := watch(t, s.client(s.members[0]), 0)
		wantError(t, err, connect.CodeUnavailable, "the leader has changed")
		if n := s.servers[0].asked.Load(); n != 1 {
			t.Fatalf("the call came by %d times", n)
		}
	})
}

func TestOnlyCoordinatorsCanSayThatACallWasForwarded(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(1)
		for name, want := range map[string]string{"client": "c1", "c2": ""} {
			transport := &http.Transport{TLSClientConfig: s.file(name).Calls.ClientTLS(pki.Coordinator), ForceAttemptHTTP2: true, DialContext: dial}
			defer transport.CloseIdleConnections()
			client := modelconnect.NewCoordinatorServiceClient(&http.Client{Transport: transport}, "https://"+s.members[0].Address)
			ctx, call := connect.NewClientContext(t.Context())
			call.RequestHeader().Set(rpc.ForwardedHeader, "c2")
			if reply, err := client.Watch(ctx, &model.WatchRequest{}); reply.GetStatus().GetId() != want {
				t.Fatalf("as %s: got %v, %v, want an answer by %q", name, reply, err, want)
			}
		}
	})
}

func TestAHugeRequestIsRefused(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		s := newTestCluster(t, quiet)
		s.lead(0)
		_, err := s.client(s.members[0]).Watch(t.Context(), &model.WatchRequest{Job: strings.Repeat("x", rpc.MaxRequest)})
		wantError(t, err, connect.CodeResourceExhausted, "larger than")
	})
}

func TestFailedHandshakesDoNotFloodTheLog(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var lines, warnings atomic.Int32
		s := newTestCluster(t, hclog.New(&hclog.LoggerOptions{Level: hclog.Debug, Output: writerFunc(func(p []byte) (int, error) {
			if !strings.Contains(string(p), "[DEBUG]") {
				warnings.Add(1)
			}
			lines.Add(1)
			return len(p), nil
		})}))
		s.dir = newFiles(t)
		client := s.client(s.members[0])
		for range 10 {
			_, err := watch(t, client, 0)
			wantError(t, err, connect.CodeUnauthenticated, "another cluster")
		}
		testkit.Await(t, "ten lines are logged", func() bool { return lines.Load() >= 10 })
		if n := warnings.Load(); n != 1 {
			t.Fatalf("%d warnings, want 1", n)
		}
	})
}
