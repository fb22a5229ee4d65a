// Package s3test gives a test a bucket on a server that can be told to fail.
package s3test

import (
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	awscredentials "github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// The only credentials that the servers take. scripts/with-s3-servers has them too.
const (
	AccessKey = "SHEAFTESTACCESSKEY"
	SecretKey = "sheaf-test-secret-key"
	Region    = "us-east-1"
)

// A Server has one bucket. Its own methods reach that directly, from any namespace and past any fault.
type Server struct {
	Bucket string
	// Endpoint is where it listens.
	Endpoint string

	t       testing.TB
	dialect Dialect
	// fake is nil for a real server.
	fake *fake
	// storage is the fake or a proxy, behind the server's clock.
	storage http.Handler
	direct  *minio.Core
	// ahead is how far the clock has been put forward.
	ahead atomic.Int64

	mu     sync.Mutex
	faults map[*rule]bool
	// uploadKeys holds each key to which an upload has begun, if the server cannot list them.
	uploadKeys map[string]bool
}

// New serves gofakes3 on loopback until the test ends.
func New(t testing.TB) *Server { return Serve(t, loopback(t)) }

// Serve serves gofakes3 on a listener until the test ends.
func Serve(t testing.TB, listener net.Listener) *Server { return serveFake(t, listener, Dialect{}) }

func serveFake(t testing.TB, listener net.Listener, dialect Dialect) *Server {
	s := &Server{t: t, dialect: dialect, fake: newFake(dialect)}
	s.start(listener, s.fake)
	return s
}

// SeaweedFS is a proxy for the server of scripts/with-s3-servers. Without that, the test is skipped.
func SeaweedFS(t testing.TB) *Server {
	return serveProxy(t, os.Getenv("SHEAF_TEST_SEAWEEDFS"), Dialect{FeignsEscaping: true})
}

// OpenSeaweedFS is like SeaweedFS, for the server that has no authentication.
func OpenSeaweedFS(t testing.TB) *Server {
	return serveProxy(t, os.Getenv("SHEAF_TEST_OPEN_SEAWEEDFS"), LikeOpenSeaweedFS)
}

// MinIO is a proxy for the server of scripts/with-s3-servers. Without that, the test is skipped.
func MinIO(t testing.TB) *Server { return serveProxy(t, os.Getenv("SHEAF_TEST_MINIO"), LikeMinIO) }

func serveProxy(t testing.TB, port string, dialect Dialect) *Server {
	if port == "" {
		t.Skip("needs scripts/with-s3-servers")
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port})
	proxy.Transport = &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(reply *http.Response) error {
		reply.Header.Del("Date") // applyClock has set it.
		return nil
	}
	s := &Server{t: t, dialect: dialect}
	s.start(loopback(t), proxy)
	// Each bucket holds some of SeaweedFS's few volumes.
	t.Cleanup(func() {
		_ = s.direct.RemoveBucketWithOptions(background, s.Bucket, minio.RemoveBucketOptions{ForceDelete: true})
	})
	return s
}

// Kinds are the servers on which a test of S3 should pass.
var Kinds = map[string]func(testing.TB) *Server{
	"gofakes3": New, "like-minio": LikeMinIO.Serve, "seaweedfs": SeaweedFS, "minio": MinIO,
	"like-open-seaweedfs": LikeOpenSeaweedFS.Serve, "open-seaweedfs": OpenSeaweedFS,
}

func loopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	return listener
}

func (s *Server) start(listener net.Listener, storage http.Handler) {
	t := s.t
	s.Bucket = "test-" + strings.ToLower(rand.Text()[:12])
	s.Endpoint = "http://" + listener.Addr().String()
	s.faults = map[*rule]bool{}
	s.uploadKeys = map[string]bool{}
	s.storage = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.recordUpload(r)
		if s.applyClock(w, r) {
			storage.ServeHTTP(w, r)
		}
	})
	server := &http.Server{Handler: s}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { server.Close() })
	var err error
	s.direct, err = minio.NewCore(listener.Addr().String(), &minio.Options{
		Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: Region, Transport: s,
	})
	testkit.Check(t, err)
	testkit.Check(t, s.direct.MakeBucket(background, s.Bucket, minio.MakeBucketOptions{}))
}

// Env is all that a process needs to use the server, and keeps it from looking for settings anywhere else.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_ENDPOINT_URL_S3=", "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_CA_BUNDLE=",
	}
}

// Credentials are the ones that the servers take.
var Credentials = awscredentials.NewStaticCredentialsProvider(AccessKey, SecretKey, "")

// RoundTrip answers a request with no connection and no fault.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Body == nil {
		r.Body = http.NoBody
	} else if r.ContentLength == 0 {
		r.ContentLength = -1 // Which is how a server says that it is not known.
	}
	r.Header.Set("Content-Length", strconv.FormatInt(r.ContentLength, 10))
	defer r.Body.Close()
	reply := httptest.NewRecorder()
	s.storage.ServeHTTP(reply, r)
	// gofakes3 writes some names in lower case, which a connection would correct.
	result := reply.Result()
	for name, values := range reply.Header() {
		result.Header[http.CanonicalHeaderKey(name)] = values
	}
	if s.dialect.FeignsEscaping && r.URL.Query().Has("uploads") {
		result.Body = io.NopCloser(strings.NewReader(strings.Replace(reply.Body.String(), escapedMark, "", 1)))
	}
	return result, nil
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code><Message>"+message+"</Message></Error>")
}

// UseBucket moves to a new bucket of this name, for a test whose URLs must be the same each time.
func (s *Server) UseBucket(name string) {
	s.t.Helper()
	s.Bucket = name
	testkit.Check(s.t, s.direct.MakeBucket(background, name, minio.MakeBucketOptions{}))
}
