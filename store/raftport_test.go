package store

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func (c *testCluster) revoke(at int, name string) {
	before := time.Now().UnixNano()
	c.eventually(func(ctx context.Context) error { return c.store(at).RevokeCertificates(ctx, name, before) })
}

func (c *testCluster) raftAddress(i int) string {
	return testkit.Must(shiftPort(c.members[i].Address, +1))
}

func TestARevokedMemberStopsAndCannotStart(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	old := c.member(2)
	c.start(0, 1)
	c.startAs(2, old)
	c.put(2, "job")
	// Revoked only where the others look, so that c2 cannot learn of it from the store.
	for i := range 2 {
		c.store(i).mergeRevoked(map[string]int64{"c2": time.Now().UnixNano()})
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var err error
	for !errors.Is(err, ErrUnusable) && ctx.Err() == nil {
		err = c.store(2).Lead(ctx, func(ctx context.Context, _ *Term) error {
			<-ctx.Done()
			return nil
		})
	}
	if !strings.Contains(err.Error(), "c2 has been revoked") {
		t.Fatal(err)
	}

	c.stop(2)
	c.wipe(2)
	c.startAs(2, old)
	c.wantRefused(2, "c2 has been revoked")
}

// The test opens c2's stream of messages from c0, as c2 would.
func TestARevocationEndsCallsToTheRaftPort(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.startAll()
	server := c.store(0).etcd.Server
	path := "/raft/stream/message/" + c.store(2).etcd.Server.MemberID().String()
	c.stop(2)
	client := &http.Transport{TLSClientConfig: c.issue("c2").ClientTLS(pki.Coordinator)}
	defer client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	openStream := func() *http.Response {
		request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.raftAddress(0)+path, nil))
		request.Header.Set("X-Etcd-Cluster-ID", server.Cluster().ID().String())
		request.Header.Set("X-Raft-To", server.MemberID().String())
		request.Header.Set("X-Server-Version", "3.7.0")
		response := testkit.Must(client.RoundTrip(request))
		t.Cleanup(func() { response.Body.Close() })
		return response
	}
	stream := openStream()
	testkit.Equal(t, stream.StatusCode, http.StatusOK)

	c.revoke(1, "c2")
	_, err := io.Copy(io.Discard, stream.Body)
	if ctx.Err() != nil {
		t.Fatalf("the stream stayed open: %v", err)
	}
	testkit.Equal(t, openStream().StatusCode, http.StatusUnauthorized)
}

// A fakeMember listens where a member did, and keeps every stream open.
type fakeMember struct{ connections, requests, streams atomic.Int64 }

func (f *fakeMember) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.requests.Add(1)
	if !strings.HasPrefix(r.URL.Path, "/raft/stream/message") {
		http.NotFound(w, r)
		return
	}
	f.streams.Add(1)
	defer f.streams.Add(-1)
	w.Header().Set("X-Server-Version", "3.7.0")
	for r.Context().Err() == nil {
		_, _ = w.Write([]byte{0, 0, 0, 0, 0, 0, 0, 2, 8, 8}) // etcd's heartbeat on a stream: a length, and MsgHeartbeat.
		w.(http.Flusher).Flush()
		time.Sleep(20 * time.Millisecond)
	}
}

func TestNoMemberCallsTheHolderOfARevokedCertificate(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.startAll()
	c.stop(2)
	fake := &fakeMember{}
	server := &http.Server{Handler: fake, ErrorLog: c.store(0).log.StandardLogger(nil), ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			fake.connections.Add(1)
		}
	}}
	listener := testkit.Must(tls.Listen("tcp", c.raftAddress(2), c.issue("c2").ServerTLS()))
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	testkit.Await(t, "both others read a stream from it", func() bool { return fake.streams.Load() == 2 })

	c.revoke(0, "c2")
	testkit.Await(t, "the streams are closed", func() bool { return fake.streams.Load() == 0 })
	awaitDials := func() {
		enough := fake.connections.Load() + 20
		testkit.Await(t, "they have tried again", func() bool { return fake.connections.Load() > enough })
	}
	awaitDials() // Requests that were on their way have arrived.
	requests := fake.requests.Load()
	c.stop(1)
	c.start(1)
	c.put(1, "secret")
	awaitDials()
	testkit.Equal(t, fake.requests.Load(), requests)
}
