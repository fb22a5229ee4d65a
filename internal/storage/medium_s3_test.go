package storage

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// clients holds the client of each bucket that a test has made. No test reaches any other.
var clients sync.Map

func TestMain(m *testing.M) {
	minio.DefaultRetryUnit = time.Millisecond // minio-go pauses after a failure, even if it will not try again.
	clientFor = func(url string) (*s3.Client, error) {
		if client, ok := clients.Load(strings.Split(url, "/")[2]); ok {
			return client.(*s3.Client), nil
		}
		return nil, fmt.Errorf("no test has made the bucket of %s", url)
	}
	os.Exit(m.Run())
}

// clientOf moves the server's clock where it would wait.
func clientOf(t *testing.T, server *s3test.Server, transport http.RoundTripper) *s3.Client {
	client, err := s3.New(s3.Settings{Endpoint: server.Endpoint, Region: s3test.Region, Credentials: s3test.Credentials, Transport: transport})
	testkit.Check(t, err)
	return client.WithSleep(server.Sleep)
}

// serve makes a bucket, which is reached over loopback.
func serve(t *testing.T, kind string) *s3test.Server { return reach(t, s3test.Kinds[kind](t)) }

func reach(t *testing.T, server *s3test.Server) *s3test.Server {
	clients.Store(server.Bucket, clientOf(t, server, &http.Transport{DisableCompression: true}))
	return server
}

// openPrefix makes all the outputs of one test in one bucket.
func openPrefix(kind string) func(*testing.T) (medium, func()) {
	type bucket struct {
		server *s3test.Server
		client *s3.Client
	}
	var buckets sync.Map
	var outputs atomic.Int64
	return func(t *testing.T) (medium, func()) {
		if _, ok := buckets.Load(t); !ok {
			server := s3test.Kinds[kind](t)
			client := clientOf(t, server, server)
			testkit.Check(t, client.Probe(t.Context(), server.URL("probe"))) // So that no process is stopped in that.
			buckets.Store(t, bucket{server, client})
		}
		loaded, _ := buckets.Load(t)
		server, client := loaded.(bucket).server, loaded.(bucket).client
		server.ResetClock()
		key := fmt.Sprint("out", outputs.Add(1))
		m := &onS3{t: t, server: server, key: key + "/", prefix: prefix{client, server.URL(key)}, texts: map[string]string{}}
		return m, func() {
			for _, name := range server.List(m.key) {
				server.Remove(m.key + name)
			}
		}
	}
}

type onS3 struct {
	prefix
	t      *testing.T
	server *s3test.Server
	key    string
	// texts and holders are as of the last operation that may have changed them, and touched names the objects since.
	texts   map[string]string
	holders []string
	touched []string
}

func (m *onS3) connect(pause func(string)) access {
	return s3Access{prefix{url: m.url, client: m.client.Stepped(func(op, url string) {
		// Nobody else can tell that a part has been sent.
		if op != "send a part of" {
			pause(op + " " + m.nameOf(url))
		}
		if op == "write" || op == "complete" || op == "delete" {
			m.touched = append(m.touched, m.nameOf(url))
		}
	})}}
}

func (m *onS3) fencesParts() bool { return false }

func (m *onS3) look() {
	for _, name := range m.touched {
		if jobFile.MatchString(name) {
			continue
		}
		if name == markerName+"/"+ownerName {
			// A job that is taking the output has it only when it has shut out the one before. A record that MinIO
			// has let a late write bring back has no blobs, and gives nobody the output.
			r, err := m.record(context.Background())
			testkit.Check(m.t, err)
			if r.Owner == nil {
				m.holders = nil
			} else if r.Phase == model.Owner_PHASE_RUNNING && len(m.server.List(m.key+markerName+"/"+r.Job+"/"+blobsName+"/")) > 0 {
				m.holders = []string{r.Job}
			}
			continue
		}
		text, exists := m.server.Read(m.key + name)
		// A tombstone counts as deleted. One that stays is litter.
		m.texts[name] = text
		if !exists || strings.HasPrefix(text, "Sheaf is deleting") {
			delete(m.texts, name)
		}
	}
	m.touched = nil
}

func (m *onS3) result() map[string]string {
	m.look()
	return maps.Clone(m.texts)
}

func (m *onS3) owners() []string {
	m.look()
	return m.holders
}

func (m *onS3) litter() []string {
	result := m.result()
	return append(m.server.Uploads(m.key), slices.DeleteFunc(m.server.List(m.key), func(name string) bool {
		_, ok := result[name]
		return ok
	})...)
}

type s3Access struct{ prefix prefix }

func (a s3Access) inspect() (OutputState, error) { return a.prefix.Inspect(context.Background()) }

func (a s3Access) take(job, replace string) error {
	return a.prefix.Take(context.Background(), &model.Owner{Job: job}, replace, []Blob{BlobOf([]byte(job))})
}

func (a s3Access) attach(job string) oldBackend { return prefixJob{prefix: a.prefix, id: job} }
