package s3test

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// background outlasts a test's own context, which ends before its clean-ups.
var background = context.Background()

// URL is how Sheaf names a key.
func (s *Server) URL(key string) string { return "s3://" + s.Bucket + "/" + key }

// Write makes an object.
func (s *Server) Write(key, text string) {
	s.t.Helper()
	_, err := s.direct.PutObject(background, s.Bucket, key, strings.NewReader(text), int64(len(text)), "", "",
		minio.PutObjectOptions{DisableContentSha256: true})
	testkit.Check(s.t, err)
}

// Read returns an object's text, if there is one.
func (s *Server) Read(key string) (text string, exists bool) {
	s.t.Helper()
	body, _, _, err := s.direct.GetObject(background, s.Bucket, key, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return "", false
	}
	testkit.Check(s.t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	testkit.Check(s.t, err)
	return string(data), true
}

// Remove deletes an object.
func (s *Server) Remove(key string) {
	s.t.Helper()
	testkit.Check(s.t, s.direct.RemoveObject(background, s.Bucket, key, minio.RemoveObjectOptions{}))
}

// List returns the keys that start with a prefix, without it.
func (s *Server) List(prefix string) (names []string) {
	s.t.Helper()
	for object := range s.direct.ListObjectsIter(background, s.Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		testkit.Check(s.t, object.Err)
		names = append(names, strings.TrimPrefix(object.Key, prefix))
	}
	return names
}

// Uploads returns the key of each unfinished upload under a prefix.
func (s *Server) Uploads(prefix string) (keys []string) {
	s.t.Helper()
	if !s.dialect.ListsUploadsByKey {
		return s.listUploads(prefix)
	}
	s.mu.Lock()
	begun := slices.Collect(maps.Keys(s.uploadKeys))
	s.mu.Unlock()
	for _, key := range begun {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, s.listUploads(key)...)
		}
	}
	slices.Sort(keys)
	return keys
}

func (s *Server) listUploads(prefix string) (keys []string) {
	s.t.Helper()
	page, err := s.direct.ListMultipartUploads(background, s.Bucket, prefix, "", "", "", 1000)
	if minio.ToErrorResponse(err).Code != minio.NoSuchUpload { // gofakes3, before a bucket's first upload
		testkit.Check(s.t, err)
	}
	for _, upload := range page.Uploads {
		keys = append(keys, upload.Key)
	}
	return keys
}

func (s *Server) recordUpload(r *http.Request) {
	if s.dialect.ListsUploadsByKey && r.Method == http.MethodPost && r.URL.Query().Has("uploads") {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, key, _ := strings.Cut(r.URL.Path[1:], "/")
		s.uploadKeys[key] = true
	}
}

// Contents returns the text of every object under a prefix, by the rest of its key.
func (s *Server) Contents(prefix string) map[string]string {
	s.t.Helper()
	texts := map[string]string{}
	for _, name := range s.List(prefix) {
		if text, exists := s.Read(prefix + name); exists {
			texts[name] = text
		}
	}
	return texts
}

// Parts returns the text of each part of an output. It fails unless the output is finished and holds nothing else,
// not even an unfinished upload.
func (s *Server) Parts(output string) (parts []string) {
	s.t.Helper()
	texts := s.Contents(output + "/")
	names := slices.Sorted(maps.Keys(texts))
	if text, finished := texts["_SUCCESS"]; !finished || text != "" {
		s.t.Fatalf("%s has no empty _SUCCESS: it holds %q", output, names)
	}
	if uploads := s.Uploads(output + "/"); len(uploads) > 0 {
		s.t.Fatalf("the finished output %s has the unfinished uploads %q", output, uploads)
	}
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, "part-"):
			parts = append(parts, texts[name])
		case name != "_SUCCESS":
			s.t.Fatalf("the finished output %s holds %s", output, name)
		}
	}
	return parts
}
