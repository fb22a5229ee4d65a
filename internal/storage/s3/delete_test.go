package s3

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func passes(context.Context) error { return nil }

// No clock is moved here, so a real server judges the signatures itself.
func TestADeletionEndsWithItsLifetime(t *testing.T) {
	onEveryServer(t, func(t *testing.T, server *s3test.Server, c *Client) {
		if server.IgnoresExpiry() {
			t.Skip("deletions are fenced by their ETag")
		}
		const key = "odd/a b+c%20&é?#=~*"
		server.Write(key, "x")
		now, _, err := c.serverTime(t.Context(), server.URL(key))
		testkit.Check(t, err)
		wantError(t, c.deleteAsOf(t.Context(), server.URL(key), now.Add(-deletionWait)), "its signature has expired")
		testkit.Equal(t, server.List(""), []string{key})
		testkit.Check(t, c.DeleteIf(t.Context(), server.URL(key), passes))
		testkit.Equal(t, server.List(""), nil)
	})
}

func TestAnExpiredDeletionIsCheckedAgain(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	server.Write("a", "x")
	lost, checks := errors.New("lost"), 0
	err := connect(t, settingsOf(server)).DeleteIf(t.Context(), server.URL("a"), func(context.Context) error {
		checks++
		if checks > 1 {
			return lost
		}
		return server.Sleep(t.Context(), deletionWait)
	})
	if _, exists := server.Read("a"); !exists || !errors.Is(err, lost) {
		t.Errorf("got %v, and the object exists: %t", err, exists)
	}
}

func TestADeletionThatGotNoAnswerCannotLandLater(t *testing.T) {
	t.Parallel()
	server := s3test.New(t)
	server.Write("a", "old")
	delayed, first := make(chan func(), 1), once()
	server.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		late := httptest.NewRequest(r.Method, r.URL.String(), nil)
		delayed <- func() { storage.ServeHTTP(httptest.NewRecorder(), late) }
		s3test.CutRequest(w, r, storage)
	}, func(r *http.Request) bool { return r.Method == http.MethodDelete && first(r) })
	c := connect(t, settingsOf(server))
	c.settings.Sleep = server.Sleep
	testkit.Check(t, c.DeleteIf(t.Context(), server.URL("a"), passes))
	testkit.Equal(t, server.List(""), nil)
	server.Write("a", "new")
	(<-delayed)()
	testkit.Equal(t, server.Contents(""), map[string]string{"a": "new"})
}
