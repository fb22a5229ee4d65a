package s3

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// oneObject returns an object of eight bytes.
func oneObject(t *testing.T, server *s3test.Server) (*Client, Object) {
	server.Write("a", "01234567")
	c := connect(t, settingsOf(server))
	c.retryFor = 100 * time.Millisecond
	object, err := c.Stat(t.Context(), server.URL("a"))
	testkit.Check(t, err)
	return c, object
}

func TestAReadOfAnotherSizeThanListedFails(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "0123", "01234567", "0123456789"} {
		for _, saysSize := range []bool{true, false} {
			server := s3test.New(t)
			c, object := oneObject(t, server)
			// As when a server decompresses what it stores, the ETag is the same and Range is ignored.
			server.Inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.Header().Set("ETag", object.ETag)
				w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
				if !saysSize {
					_ = http.NewResponseController(w).Flush()
				}
				fmt.Fprint(w, text)
			}, always)
			for _, offset := range []int64{0, 6} {
				got, err := io.ReadAll(c.Read(t.Context(), object, offset, 100))
				if len(text) == 8 {
					testkit.Check(t, err)
					testkit.Equal(t, string(got), text[offset:])
				} else if !errors.Is(err, ErrSize) || errors.Is(err, io.EOF) {
					t.Errorf("%q from %d, with a size %t: got %q and %v", text, offset, saysSize, got, err)
				}
			}
		}
	}
}

func TestAClosedConnectionIsNotTheEnd(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	c, object := oneObject(t, server)
	server.Inject(s3test.CutRequest, always)
	if _, err := io.ReadAll(c.Read(t.Context(), object, 0, 8)); !errors.Is(err, ErrUnanswered) || errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestAMalformedExpiresIsIgnored(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	server.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		w.Header().Set("Expires", "0")
		storage.ServeHTTP(w, r)
	}, always)
	c, object := oneObject(t, server)
	got, err := io.ReadAll(c.Read(t.Context(), object, 0, 8))
	testkit.Check(t, err)
	testkit.Equal(t, string(got), "01234567")
}

func TestAnUnreadableObjectNamesTheCause(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	c, object := oneObject(t, server)
	for _, refusal := range []struct {
		status              int
		code, message, want string
	}{
		{403, "InvalidObjectState", "Not valid for the storage class", "archived"},
		{403, "AccessDenied", "Anonymous users cannot use Requester Pays buckets", "it is in a requester-pays bucket"},
		{403, "AccessDenied", "Access Denied", "or it is a requester-pays bucket"},
		{403, "AccessDenied", "The user may not perform: kms:Decrypt", "its KMS key"},
		{400, "KMS.DisabledException", "The key is disabled", "its KMS key"},
	} {
		heal := server.Inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(refusal.status)
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", refusal.code, refusal.message)
		}, always)
		_, err := io.ReadAll(c.Read(t.Context(), object, 0, 8))
		wantError(t, err, object.URL, refusal.want)
		testkit.Equal(t, heal(), 1)
	}
}

func TestEachBucketHasItsRegion(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	regions := map[string]string{"west": "eu-west-1", "south": "ap-south-1"}
	for bucket := range regions {
		server.UseBucket(bucket)
		server.Write("a", bucket)
	}
	regionOf := func(r *http.Request) string { return regions[strings.Split(r.URL.Path, "/")[1]] }
	heal := server.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", regionOf(r))
		s3test.Refuse(http.StatusMovedPermanently, "PermanentRedirect")(w, r, storage)
	}, func(r *http.Request) bool {
		return !strings.Contains(r.Header.Get("Authorization")+r.URL.Query().Get("X-Amz-Credential"), "/"+regionOf(r)+"/")
	})
	c := connect(t, settingsOf(server))
	for _, bucket := range []string{"west", "south", "west", "south"} {
		object, err := c.Stat(t.Context(), join(bucket, "a"))
		testkit.Check(t, err)
		got, err := io.ReadAll(c.Read(t.Context(), object, 0, 8))
		testkit.Check(t, errors.Join(err, c.Probe(t.Context(), join(bucket, "probe"))))
		testkit.Equal(t, string(got), bucket)
	}
	testkit.Equal(t, heal(), len(regions))
}
