package s3test

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Sleep puts the server's clock forward, for a client that would otherwise wait.
func (s *Server) Sleep(_ context.Context, d time.Duration) error {
	s.ahead.Add(int64(d))
	if s.IsReal() { // A client that waits for such a server's own timers must not keep it busy.
		time.Sleep(d / 100)
	}
	return nil
}

// IsReal is false for a fake.
func (s *Server) IsReal() bool { return s.fake == nil }

// ResetClock undoes every Sleep. A real server refuses requests that are dated a quarter of an hour ahead.
func (s *Server) ResetClock() { s.ahead.Store(0) }

// IgnoresExpiry reports whether the server accepts a presigned request however late.
func (s *Server) IgnoresExpiry() bool { return s.dialect.IgnoresExpiry }

// applyClock dates a reply, and refuses a presigned request that has expired. A real server judges that itself, unless
// the clock has been put forward.
func (s *Server) applyClock(w http.ResponseWriter, r *http.Request) (valid bool) {
	ahead := time.Duration(s.ahead.Load())
	now := time.Now().Add(ahead)
	w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
	query := r.URL.Query()
	if !query.Has("X-Amz-Expires") || s.dialect.IgnoresExpiry || s.fake == nil && ahead == 0 {
		return true
	}
	// What is malformed parses as zero, and so has expired.
	signed, _ := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	seconds, _ := strconv.Atoi(query.Get("X-Amz-Expires"))
	if now.Sub(signed) > time.Duration(seconds)*time.Second {
		refuse(w, http.StatusForbidden, "AccessDenied", "Request has expired")
		return false
	}
	return true
}
