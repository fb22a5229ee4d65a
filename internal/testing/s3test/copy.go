package s3test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
)

// copyPart is UploadPartCopy, which gofakes3 lacks.
func (f *fake) copyPart(w http.ResponseWriter, r *http.Request) {
	read := httptest.NewRequest(http.MethodGet, "/"+strings.TrimPrefix(r.Header.Get("X-Amz-Copy-Source"), "/"), nil)
	if span := r.Header.Get("X-Amz-Copy-Source-Range"); span != "" {
		read.Header.Set("Range", span)
	}
	source := httptest.NewRecorder()
	f.Handler.ServeHTTP(source, read)
	match := r.Header.Get("X-Amz-Copy-Source-If-Match")
	switch {
	case source.Code == http.StatusNotFound:
		refuse(w, http.StatusNotFound, "NoSuchKey", "The source does not exist.")
		return
	case match != "" && !f.IgnoresCopyCondition && match != source.Header().Get("ETag"):
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "The ETag differs.")
		return
	}
	write := httptest.NewRequest(http.MethodPut, r.URL.RequestURI(), bytes.NewReader(source.Body.Bytes()))
	write.Header.Set("Content-Length", strconv.Itoa(source.Body.Len()))
	part := httptest.NewRecorder()
	f.Handler.ServeHTTP(part, write)
	w.WriteHeader(part.Code)
	if part.Code != http.StatusOK {
		_, _ = io.Copy(w, part.Body)
		return
	}
	_, _ = io.WriteString(w, "<CopyPartResult><ETag>"+part.Header().Get("ETag")+"</ETag></CopyPartResult>")
}
