package exchange

import (
	"crypto/tls"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestWhoMayFetch(t *testing.T) {
	w := newTestCluster(t)
	w.runMaps(1, 100, w.startWorker())
	for _, role := range []pki.Role{pki.Worker, pki.Client, pki.Admin} {
		w.fetcher = w.fetcherFor(w.issue(role))
		w.succeeds()
	}
	refused := func(f *Fetcher, says string) {
		t.Helper()
		w.fetcher, f.unreachableTimeout, f.readTimeout = f, 0, time.Hour
		w.fails(lost, "[0]", says)
	}
	refused(w.fetcherFor(w.issue(pki.Coordinator)), "has the role coordinator, which may not call Fetch")

	stranger := testkit.Must(testkit.Must(pki.NewAuthority("other", "calls", time.Now().Add(time.Hour))).Issue("someone", pki.Worker, time.Now().Add(time.Hour)))
	refused(w.fetcherFor(stranger), "belongs to another cluster")
	expired := testkit.Must(w.authority.Issue("someone", pki.Worker, time.Now().Add(-time.Minute)))
	// These trust the worker. Whether they see its alert or only the end of the connection is a matter of timing.
	for _, shown := range [][]tls.Certificate{nil, stranger.ClientTLS(pki.Worker).Certificates, expired.ClientTLS(pki.Worker).Certificates} {
		f := w.fetcherFor(w.issue(pki.Worker))
		f.transport.TLSClientConfig.Certificates = shown
		refused(f, "cannot fetch")
	}
}

func TestARequestNamesNoPath(t *testing.T) {
	w := newTestCluster(t)
	h := w.startWorker()
	w.runMaps(1, 100, h)
	caller := &transfer{fetch: &fetch{Fetcher: w.fetcher}, address: h.at.Address}
	for says, requests := range map[string][]*model.FetchRequest{
		"must name a job": {
			{Job: "job/../job", Attempts: []string{"1-0"}},
			{Job: "job", Attempts: []string{"../job/1-0"}},
			{Job: "job", Attempts: []string{"1-0"}, Partition: -1},
			{Job: "job", Attempts: []string{"1-0"}, Skip: -1},
		},
		"the limit is 10000": {{Job: "job", Attempts: slices.Repeat([]string{"1-0"}, maxAttempts+1)}},
	} {
		for _, request := range requests {
			request.ShuffleDir = h.ID
			if _, err := caller.post(t.Context(), request); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%.80v: got %v, want %q", request, err, says)
			}
		}
	}
}

func TestAdvertisedAddresses(t *testing.T) {
	for given, want := range map[string]string{
		"host-1.example": "host-1.example:9", "host:7072": "host:7072", "10.0.0.1": "10.0.0.1:9",
		"::1": "[::1]:9", "[::1]": "[::1]:9", "[::1]:7072": "[::1]:7072",
		":7072": "", "0.0.0.0:7072": "", "host:0": "", "host:70000": "", "host:": "", "https://host": "", "a b": "",
	} {
		if got, err := advertised(given, 9); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", given, got, err, want)
		}
	}
}

func TestAMachineThatIsItsOwnCoordinatorGoesByThatName(t *testing.T) {
	if host, err := ownHost(t.Context(), []string{"localhost:7070"}); host != "localhost" {
		t.Errorf("got %q, %v", host, err)
	}
}
