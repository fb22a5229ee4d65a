package e2e

import (
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
)

var loggedAddress = regexp.MustCompile(`joined.* address=(127\.0\.0\.1:\d+)`)

// fetchFrom returns a function that sends a worker an empty request for map output, and returns the answer.
func fetchFrom(t *testing.T, clusterFile string, worker *harness.Process) func() string {
	t.Helper()
	file, err := clusterfile.Load(clusterFile)
	if err != nil {
		t.Fatal(err)
	}
	worker.Await("it has joined", func() bool { return loggedAddress.MatchString(worker.Stderr()) })
	url := "https://" + loggedAddress.FindStringSubmatch(worker.Stderr())[1] + rpc.FetchProcedure
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: file.Calls.ClientTLS(pki.Worker)}}
	t.Cleanup(client.CloseIdleConnections)
	return func() string {
		reply, err := client.Post(url, "", nil)
		if err != nil {
			return err.Error()
		}
		defer reply.Body.Close()
		text, _ := io.ReadAll(reply.Body)
		return string(text)
	}
}
