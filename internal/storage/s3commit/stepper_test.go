package s3commit_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/storage/s3commit"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

type Site = storagetest.Site

const recordName = "_sheaf/owner.json"

func TestMain(m *testing.M) { storagetest.Main(m) }

// A stepper is the network and the clock of a client that makes one request at a time. It calls before ahead of each
// request, when that has been signed, and ahead of each wait. Until before returns, the client is as good as frozen.
type stepper struct {
	server    *s3test.Server
	transport http.RoundTripper
	before    func(op, key string)
}

func (s *stepper) client() *s3.Client {
	settings := storagetest.Settings(s.server)
	settings.Concurrency = 1
	settings.Transport = s
	settings.Sleep = func(ctx context.Context, d time.Duration) error {
		s.before("wait", "")
		return s.server.Sleep(ctx, d)
	}
	return testkit.Must(s3.New(settings))
}

func (s *stepper) RoundTrip(r *http.Request) (*http.Response, error) {
	s.before(operationOf(r), strings.TrimPrefix(r.URL.Path, "/"+s.server.Bucket+"/")+r.URL.Query().Get("prefix"))
	// A frozen process has no timer that could end its request.
	return s.transport.RoundTrip(r.WithContext(context.WithoutCancel(r.Context())))
}

func operationOf(r *http.Request) string {
	if r.Header.Get("X-Amz-Copy-Source") != "" {
		return "copy a part"
	}
	request := r.Method
	for _, parameter := range []string{"uploads", "uploadId", "list-type"} {
		if r.URL.Query().Has(parameter) {
			request += " " + parameter
		}
	}
	return map[string]string{
		"HEAD": "stat", "GET": "read", "PUT": "write", "DELETE": "delete", "GET list-type": "list",
		"POST uploads": "begin", "PUT uploadId": "send a part", "GET uploadId": "list parts",
		"POST uploadId": "complete", "DELETE uploadId": "abort", "GET uploads": "list uploads",
	}[request]
}

// stepped returns the site's output as another process has it, which calls before as a stepper does.
func stepped(s Site, before func(op, key string)) storage.Output {
	steps := &stepper{server: s.Server, transport: storagetest.Settings(s.Server).Transport, before: before}
	return s3commit.New(steps.client(), s.At("out"))
}
