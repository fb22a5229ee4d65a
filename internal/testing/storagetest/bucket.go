package storagetest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/storage/s3commit"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// buckets holds the server of each bucket that a test has made, by the bucket's name.
var buckets sync.Map

// Main runs a package's tests with the process's shared S3 client set to an endpoint on loopback, which hands each
// request to the server of its bucket. So no test can reach any other server.
func Main(m *testing.M) {
	minio.DefaultRetryUnit = time.Millisecond // minio-go pauses after a failure, even if it will not try again.
	debug.SetGCPercent(800)                   // The many small requests leave much garbage and little else.
	router := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, ok := buckets.Load(strings.Split(r.URL.Path, "/")[1])
		if !ok {
			http.Error(w, "no test has made this bucket", http.StatusBadRequest)
			return
		}
		server.(*s3test.Server).ServeHTTP(w, r)
	}))
	defer router.Close()
	for _, variable := range (&s3test.Server{Endpoint: router.URL}).Env() {
		name, value, _ := strings.Cut(variable, "=")
		testkit.Must(0, os.Setenv(name, value))
	}
	m.Run()
}

// Settings are those of a client that puts the server's clock forward where it would wait.
func Settings(server *s3test.Server) s3.Settings {
	return s3.Settings{
		Endpoint: server.Endpoint, Region: s3test.Region, Credentials: s3test.Credentials,
		Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}, Concurrency: 32, Sleep: server.Sleep,
	}
}

// Bucket makes a Site of a server's bucket.
func Bucket(t *testing.T, server *s3test.Server) Site {
	buckets.Store(server.Bucket, server)
	t.Cleanup(func() { buckets.Delete(server.Bucket) })
	client := testkit.Must(s3.New(Settings(server)))
	return Site{
		T: t, Root: "s3://" + server.Bucket, Server: server, Client: client,
		OutputAt: func(url string) storage.Output { return s3commit.New(client, url) },
	}
}

// OnEveryBucket runs a test on each kind of server.
func OnEveryBucket(t *testing.T, test func(Site)) {
	t.Parallel()
	for kind, serve := range s3test.Kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(Bucket(t, serve(t)))
		})
	}
}
