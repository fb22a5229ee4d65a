package storage

import (
	"io"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAddedBlobs(t *testing.T) {
	onEverySite(t, func(s site) {
		first, second := BlobOf([]byte("first")), BlobOf([]byte("second"))
		backend := s.start("a", "", nil, first)
		changed := Blob{Digest: second.Digest, Open: first.Open}
		if s.output().Add(s.Context(), "a", []Blob{changed}) == nil {
			s.Error("a blob was stored under another's digest")
		}
		testkit.Check(s, s.output().Add(s.Context(), "a", []Blob{first, second, second}))
		content, err := backend.OpenBlob(s.Context(), second.Digest)
		testkit.Check(s, err)
		defer content.Close()
		text, err := io.ReadAll(content)
		testkit.Check(s, err)
		testkit.Equal(s.T, string(text), "second")

		s.start("b", "a", nil)
		testkit.Check(s, s.output().Release(s.Context(), "b"))
		if s.output().Add(s.Context(), "a", []Blob{second}) == nil {
			s.Error("a job that has lost its output stored a blob")
		}
		s.holds(map[string]string{})
	})
}
