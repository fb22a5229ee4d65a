package s3test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// A Fault answers a request instead of the storage.
type Fault func(w http.ResponseWriter, r *http.Request, storage http.Handler)

type rule struct {
	fault  Fault
	picks  func(*http.Request) bool
	struck int
}

// Inject has a fault strike the requests that picks chooses, until heal, which says how many those were. Several may
// be in force. picks is never called twice at once.
func (s *Server) Inject(fault Fault, picks func(*http.Request) bool) (heal func() (struck int)) {
	added := &rule{fault: fault, picks: picks}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[added] = true
	return func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.faults, added)
		return added.struck
	}
}

// ServeHTTP answers a request as the endpoint does, with any fault that is in force.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.faultFor(r)(w, r, s.storage) }

func (s *Server) faultFor(r *http.Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	for rule := range s.faults {
		if rule.picks(r) {
			rule.struck++
			return rule.fault
		}
	}
	return func(w http.ResponseWriter, r *http.Request, storage http.Handler) { storage.ServeHTTP(w, r) }
}

// Refuse answers with an error, and does nothing.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		refuse(w, status, code, "A test says so.")
	}
}

// Throttle asks the client to slow down.
var Throttle = Refuse(http.StatusServiceUnavailable, "SlowDown")

// Fail is an internal error, which for the completion of an upload comes inside a 200, as it may from Amazon.
func Fail(w http.ResponseWriter, r *http.Request, storage http.Handler) {
	status := http.StatusInternalServerError
	if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
		status = http.StatusOK
	}
	Refuse(status, "InternalError")(w, r, storage)
}

// CutRequest drops the connection, and does nothing.
func CutRequest(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// CutReply does what was asked, and drops the connection halfway through the reply's body, or before a reply with none.
func CutReply(w http.ResponseWriter, r *http.Request, storage http.Handler) {
	reply := httptest.NewRecorder()
	storage.ServeHTTP(reply, r)
	if body := reply.Body.Bytes(); len(body) > 0 && r.Method != http.MethodHead {
		maps.Copy(w.Header(), reply.Header())
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
	}
	panic(http.ErrAbortHandler)
}
