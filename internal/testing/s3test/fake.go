package s3test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// A fake is gofakes3 in some dialect, with two behaviours of Amazon's that it lacks: it knows its access key, and a deletion
// wins over an upload that began before it. Like MinIO, it ignores If-Match on DELETE by default.
type fake struct {
	http.Handler
	Dialect
	mu sync.Mutex
	// begun is the id of the last upload, and deleted what that was when each path was last deleted.
	begun   int
	deleted map[string]int
	// partSizes holds the size of each part of each upload, if the dialect cares.
	partSizes map[int]map[int]int
	watcher   func(key string, size int64)
}

func newFake(dialect Dialect) *fake {
	return &fake{
		Handler: gofakes3.New(s3mem.New(), gofakes3.WithTimeSkewLimit(0)).Server(), Dialect: dialect,
		deleted: map[string]int{}, partSizes: map[int]map[int]int{},
	}
}

// authenticate refuses a request that lacks the access key, and returns false.
func (f *fake) authenticate(w http.ResponseWriter, r *http.Request) bool {
	credential := r.Header.Get("Authorization") + r.URL.Query().Get("X-Amz-Credential")
	switch {
	case credential == "" && f.Public && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		return true
	case credential == "":
		refuse(w, http.StatusForbidden, "AccessDenied", "Access Denied")
		return false
	case !strings.Contains(credential, AccessKey+"/"):
		refuse(w, http.StatusForbidden, "InvalidAccessKeyId", "The access key is unknown.")
		return false
	}
	return true
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !f.authenticate(w, r) {
		return
	}
	if r.Method == http.MethodGet && r.URL.Query().Has("uploads") && f.ListsUploadsByKey {
		f.listUploadsOfKey(w, r)
		return
	}
	if r.Method == http.MethodGet && r.URL.Query().Has("uploads") && r.URL.Query().Has("encoding-type") && f.FeignsEscaping {
		f.listUploadsAsIfEscaped(w, r)
		return
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		f.Handler.ServeHTTP(w, r)
		return
	}
	// A client that freezes must not hold the lock.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	f.mu.Lock()
	defer f.mu.Unlock()
	upload, _ := strconv.Atoi(r.URL.Query().Get("uploadId"))
	switch {
	case r.Method == http.MethodPost && r.URL.Query().Has("uploads"):
		f.begun++
	case r.Method == http.MethodPost && upload > 0 && upload <= f.deleted[r.URL.Path]:
		if f.as(http.MethodDelete, r.URL.RequestURI()).Code == http.StatusNoContent {
			_, _ = io.WriteString(w, "<CompleteMultipartUploadResult><Bucket>b</Bucket></CompleteMultipartUploadResult>")
			return
		}
	case r.Method == http.MethodPost && !hasEqualParts(f.partSizes[upload]):
		refuse(w, http.StatusBadRequest, "InvalidPart", "The parts differ in size.")
		return
	case r.Method == http.MethodPut && upload > 0 && r.Header.Get("X-Amz-Copy-Source") != "" && !f.CopiesNoParts:
		f.copyPart(w, r)
		return
	case r.Method == http.MethodPut && upload > 0 && f.NeedsEqualParts:
		if f.partSizes[upload] == nil {
			f.partSizes[upload] = map[int]int{}
		}
		number, _ := strconv.Atoi(r.URL.Query().Get("partNumber"))
		f.partSizes[upload][number] = len(body)
	case r.Method == http.MethodPut && upload == 0:
		if !f.adaptPut(w, r) {
			return
		}
	case r.Method == http.MethodDelete && upload == 0:
		match := r.Header.Get("If-Match")
		if f.MatchesOnDelete && match != "" && match != f.as(http.MethodHead, r.URL.EscapedPath()).Header().Get("ETag") {
			refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "The ETag differs.")
			return
		}
		f.deleted[r.URL.Path] = f.begun
	}
	if f.watcher != nil {
		defer f.report(r, f.as(http.MethodHead, r.URL.EscapedPath()))
	}
	f.Handler.ServeHTTP(w, r)
}

// Watch has gofakes3 report each change to an object, in order, with its new size or -1.
func (s *Server) Watch(watcher func(key string, size int64)) {
	f := s.fake
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watcher = watcher
}

func (f *fake) report(r *http.Request, before *httptest.ResponseRecorder) {
	after := f.as(http.MethodHead, r.URL.EscapedPath())
	if after.Header().Get("ETag") == before.Header().Get("ETag") {
		return
	}
	size, err := strconv.ParseInt(after.Header().Get("Content-Length"), 10, 64)
	if err != nil || after.Code != http.StatusOK {
		size = -1
	}
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	f.watcher(key, size)
}

// as makes a request of gofakes3 alone.
func (f *fake) as(method, uri string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	f.Handler.ServeHTTP(reply, httptest.NewRequest(method, uri, nil))
	return reply
}
