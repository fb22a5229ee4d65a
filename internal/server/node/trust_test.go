package node_test

import (
	"context"
	"crypto/tls"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/node"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestTrust(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startAll(node.RunCoordinator)
	t.Run("roles", func(t *testing.T) { testRoles(t, c) })
	t.Run("handshakes", func(t *testing.T) { testHandshakes(t, c) })
	t.Run("admin", func(t *testing.T) { testAdminRoles(t, c) })
	t.Run("revocation", func(t *testing.T) { testRevocation(t, c) })
}

func try[Request, Reply any](t *testing.T, call func(context.Context, Request) (Reply, error), request Request) error {
	_, err := testkit.Resend(t, call, request)
	return err
}

// Each role calls at all three addresses, and so both at the leader and through followers.
func testRoles(t *testing.T, c *cluster) {
	testkit.Must(testkit.Resend(t, c.client(c.file("client")).Submit, submission("job")))
	const client = "ReadJob Submit Watch ListJobs ListOutcomes Cancel Retry FinishUpload ClusterStatus Ping"
	for name, allowed := range map[string]string{"worker": "Sync ReadJob", "client": client, "admin": client, "c0": client + " Sync"} {
		for at := range c.members {
			s := c.client(c.file(name), at)
			results := map[string]error{
				"Sync":          try(t, s.Sync, &model.SyncRequest{}),
				"ReadJob":       try(t, s.ReadJob, &model.ReadJobRequest{Job: "job"}),
				"Submit":        try(t, s.Submit, submission("job")),
				"Watch":         try(t, s.Watch, &model.WatchRequest{Job: "job"}),
				"ListJobs":      try(t, s.ListJobs, &model.ListJobsRequest{}),
				"ListOutcomes":  try(t, s.ListOutcomes, &model.ListOutcomesRequest{Job: "job"}),
				"Cancel":        try(t, s.Cancel, &model.CancelRequest{Job: "none"}),
				"Retry":         try(t, s.Retry, &model.RetryRequest{Job: "none"}),
				"FinishUpload":  try(t, s.FinishUpload, &model.FinishUploadRequest{Job: "none"}),
				"ClusterStatus": try(t, s.ClusterStatus, &model.ClusterStatusRequest{}),
				"Ping":          try(t, s.Ping, &model.PingRequest{}),
			}
			if n := model.File_sheaf_v1_rpc_proto.Services().Get(0).Methods().Len(); n != len(results) {
				t.Fatalf("%d of %d calls are tested", len(results), n)
			}
			for call, err := range results {
				// Only the leader's service gives these codes.
				want := map[string]connect.Code{
					"Sync": connect.CodeInvalidArgument, "Cancel": connect.CodeNotFound, "Retry": connect.CodeNotFound, "FinishUpload": connect.CodeNotFound,
				}[call]
				if !slices.Contains(strings.Fields(allowed), call) {
					want = connect.CodePermissionDenied
				}
				if (err != nil || want != 0) && connect.CodeOf(err) != want {
					t.Errorf("%s calls %s at c%d: got %v, want code %d", name, call, at, err, want)
				}
			}
		}
	}
}

// issue returns a client's file that Load might refuse.
func (c *cluster) issue(expires time.Time) *clusterfile.File {
	file := c.file("client")
	file.Calls = testkit.Must(testkit.Must(clusterfile.LoadIssuer(c.dir)).Calls.Issue("visitor", pki.Client, expires))
	return file
}

// admission trusts the server, so that only the server can refuse. Both ports answer HTTP/2's first words, if only with an error.
func admission(address string, trust, show *pki.Credentials) error {
	config := trust.ClientTLS(pki.Coordinator)
	config.NextProtos = []string{"h2"}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if show == nil {
			return &tls.Certificate{}, nil
		}
		return &show.ClientTLS(pki.Coordinator).Certificates[0], nil
	}
	conn := testkit.Must(tls.Dial("tcp", address, config))
	defer conn.Close()
	_, _ = conn.Write([]byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")) // If this fails, the read says why.
	_, err := conn.Read(make([]byte, 1))
	return err
}

func testHandshakes(t *testing.T, c *cluster) {
	own, foreign := c.file("c1"), newCluster(t).file("c1")
	const stranger = "remote error: tls: unknown certificate authority"
	for name, k := range map[string]struct {
		show *pki.Credentials
		want string
	}{
		"a worker's":        {c.file("worker").Calls, "<nil>"},
		"none":              {nil, "remote error: tls: certificate required"},
		"another cluster's": {foreign.Calls, stranger},
		"Raft's":            {own.Raft, stranger},
		"an expired one":    {c.issue(time.Now().Add(-time.Minute)).Calls, "remote error: tls: expired certificate"},
	} {
		t.Run("calls with "+name, func(t *testing.T) { wantText(t, admission(c.members[0].Address, own.Calls, k.show), k.want) })
	}
	for name, k := range map[string]struct {
		show *pki.Credentials
		want string
	}{
		"Raft's":                    {own.Raft, "<nil>"},
		"none":                      {nil, "remote error: tls: certificate required"},
		"another cluster's":         {foreign.Raft, stranger},
		"a worker's":                {c.file("worker").Calls, stranger},
		"a coordinator's for calls": {own.Calls, stranger},
	} {
		t.Run("Raft with "+name, func(t *testing.T) { wantText(t, admission(raftAddress(c.members[0]), own.Raft, k.show), k.want) })
	}
}
