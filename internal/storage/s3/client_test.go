package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), s3test.SecretKey) {
			t.Errorf("got %v, want an error with %q and no secret", err, text)
		}
	}
}

func settingsOf(server *s3test.Server) Settings {
	return Settings{
		Endpoint: server.Endpoint, Region: s3test.Region, Credentials: s3test.Credentials,
		Transport: &http.Transport{DisableCompression: true}, Concurrency: concurrency, Sleep: sleep,
	}
}

func connect(t *testing.T, settings Settings) *Client {
	c, err := New(settings)
	testkit.Check(t, err)
	return c
}

func onEveryServer(t *testing.T, test func(*testing.T, *s3test.Server, *Client)) {
	t.Parallel()
	for name, serve := range s3test.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serve(t)
			test(t, server, connect(t, settingsOf(server)))
		})
	}
}

func always(*http.Request) bool { return true }

func once() func(*http.Request) bool {
	var done atomic.Bool
	return func(*http.Request) bool { return !done.Swap(true) }
}

func TestListingsComeInPages(t *testing.T) {
	onEveryServer(t, func(t *testing.T, server *s3test.Server, c *Client) {
		c.pageSize = 2
		for i := range 5 {
			server.Write(fmt.Sprint("in/a+ ", i), "x")
			_, err := c.Begin(t.Context(), server.URL("out/a"), "")
			testkit.Check(t, err)
		}
		objects, err := c.List(t.Context(), server.URL("in/"), "")
		testkit.Check(t, err)
		uploads, err := c.Uploads(t.Context(), server.URL("out/a"))
		testkit.Check(t, err)
		if len(objects) != 5 || objects[4].URL != server.URL("in/a+ 4") || len(uploads) != 5 {
			t.Errorf("got %v and %d uploads, want five of each", objects, len(uploads))
		}
	})
}

func TestAnEmptyPageIsNotTheLast(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	server.Write("in/a", "x")
	server.Inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		// The token is "in/" in base64.
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>aW4v</NextContinuationToken></ListBucketResult>")
	}, once())
	objects, err := connect(t, settingsOf(server)).List(t.Context(), server.URL("in/"), "")
	testkit.Check(t, err)
	if len(objects) != 1 {
		t.Errorf("got %v", objects)
	}
}

func TestConditionsAreHonoured(t *testing.T) {
	onEveryServer(t, func(t *testing.T, server *s3test.Server, c *Client) {
		url := server.URL("a")
		first, err := c.Swap(t.Context(), url, "", []byte("1"))
		testkit.Check(t, err)
		_, err = c.Swap(t.Context(), url, first, []byte("2"))
		testkit.Check(t, err)
		for _, stale := range []string{"", first} {
			if _, err := c.Swap(t.Context(), url, stale, []byte("3")); !errors.Is(err, ErrChanged) {
				t.Errorf("a write over %q: %v", stale, err)
			}
		}
		if text, _ := server.Read("a"); text != "2" {
			t.Errorf("the object holds %q", text)
		}
	})
}

func TestAReadResumesOnlyInTheSameVersion(t *testing.T) {
	onEveryServer(t, func(t *testing.T, server *s3test.Server, c *Client) {
		server.Write("a", "01234567")
		object, err := c.Stat(t.Context(), server.URL("a"))
		testkit.Check(t, err)
		server.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
			defer server.Write("a", "abcdefgh")
			s3test.CutReply(w, r, storage)
		}, once())
		if got, err := io.ReadAll(c.Read(t.Context(), object, 0, 8)); string(got) != "0123" || !errors.Is(err, ErrChanged) {
			t.Errorf("got %q and %v", got, err)
		}
	})
}

func TestALargeUploadGoesInParts(t *testing.T) {
	onEveryServer(t, func(t *testing.T, server *s3test.Server, c *Client) {
		data := make([]byte, 2*firstPartSize)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		upload, err := c.Begin(t.Context(), server.URL("a"), "")
		testkit.Check(t, err)
		server.Inject(s3test.CutRequest, once())
		w := c.Write(t.Context(), upload)
		defer w.Close()
		_, err = w.Write(data)
		testkit.Check(t, errors.Join(err, w.Finish()))
		if _, visible := server.Read("a"); visible || len(upload.ETags) != 2 {
			t.Fatalf("it is visible (%t), or has not 2 parts but %d", visible, len(upload.ETags))
		}
		testkit.Check(t, errors.Join(c.Complete(t.Context(), upload), c.Complete(t.Context(), upload), c.Confirm(t.Context(), upload)))
		if got, _ := server.Read("a"); !bytes.Equal([]byte(got), data) {
			t.Error("the object differs")
		}
	})
}

func TestPartsAreWithinTheLimits(t *testing.T) {
	c := &Client{firstPartSize: firstPartSize}
	var total int64
	for i := range maxParts {
		size := int64(c.partSize(i))
		if size < 5<<20 || size > 5<<30 || size > max(WriterMemory, total/125) || size != firstPartSize && total < 62<<30 {
			t.Fatalf("part %d has %d bytes, after %d", i, size, total)
		}
		total += size
	}
	if total < 5<<40 {
		t.Errorf("all the parts hold %d bytes", total)
	}
}

func TestOverAThousandPartsSuitR2(t *testing.T) {
	t.Parallel()
	server := s3test.LikeR2.Serve(t)
	settings := settingsOf(server)
	settings.Transport = server
	c := connect(t, settings)
	c.firstPartSize = 16
	upload, err := c.Begin(t.Context(), server.URL("a"), "")
	testkit.Check(t, err)
	w := c.Write(t.Context(), upload)
	defer w.Close()
	_, err = w.Write(make([]byte, 1010*c.firstPartSize))
	testkit.Check(t, errors.Join(err, w.Finish()))
	testkit.Check(t, c.Complete(t.Context(), upload))
	testkit.Equal(t, len(upload.ETags), 1010)
}

func TestRefusalsNameTheObjectAndTheCause(t *testing.T) {
	onEveryServer(t, func(t *testing.T, server *s3test.Server, c *Client) {
		url := server.URL("in")
		list := func(c *Client, url string) error {
			_, err := c.List(t.Context(), url+"/", "")
			if errors.Is(err, ErrUnanswered) {
				t.Errorf("it was tried again: %v", err)
			}
			return err
		}
		wantError(t, list(c, "s3://no-such-bucket/in"), "s3://no-such-bucket/in: ", "the bucket does not exist at "+server.Endpoint)
		if !server.IgnoresExpiry() { // Such a server has no authentication.
			stranger := settingsOf(server)
			stranger.Credentials = credentials.NewStaticCredentialsProvider("WRONG", s3test.SecretKey, "")
			wantError(t, list(connect(t, stranger), url), url, "InvalidAccessKeyId", "from StaticCredentials")
		}
		server.Inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			http.Error(w, "a page that echoes "+s3test.SecretKey, http.StatusBadRequest)
		}, once())
		wantError(t, list(c, url), url, "400 Bad Request")
	})
}

func TestRetriesEnd(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	var notes atomic.Int64
	server.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		if !testkit.Eventually(func() bool { return notes.Load() > 0 }) {
			t.Error("it did not say that it was waiting")
		}
		s3test.Throttle(w, r, storage)
	}, always)
	c := connect(t, settingsOf(server))
	c.retryFor = 300 * time.Millisecond
	_, _, err := c.ReadAll(WhileWaiting(t.Context(), func() { notes.Add(1) }), server.URL("a"))
	wantError(t, err, server.URL("a"), "gave up after", "SlowDown")
}

func TestAnAddressThatNeverAnsweredIsSoonGivenUp(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	unreached := settingsOf(server)
	unreached.Transport = refusing{}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := connect(t, unreached).Stat(t.Context(), server.URL("a"))
		wantError(t, err, server.Endpoint, "nobody listens")
		if took := time.Since(began); took > 10*time.Second {
			t.Errorf("it kept trying for %v", took)
		}
	})
}

type refusing struct{}

func (refusing) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: errors.New("nobody listens")}
}

func TestSilenceEndsARequest(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}))
	defer server.Close()
	client := http.Client{Transport: &transport{RoundTripper: server.Client().Transport, idleTimeout: 100 * time.Millisecond}}
	for _, path := range []string{"/header", "/body"} {
		reply, err := client.Get(server.URL + path)
		if err == nil {
			_, err = io.ReadAll(reply.Body)
			reply.Body.Close()
		}
		wantError(t, err, "was silent")
	}
}
