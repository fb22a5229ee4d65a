package inputfile

import (
	"net/http"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestRefusedListingNamesTheInputAsTyped(t *testing.T) {
	server := serve(t)
	server.Inject(s3test.Refuse(http.StatusForbidden, "AccessDenied"), func(*http.Request) bool { return true })
	for _, input := range []string{server.URL("a.gz"), server.URL("logs/*.gz"), "s3://" + server.Bucket} {
		_, err := List(t.Context(), []string{input}, "")
		storagetest.WantError(t, err, "cannot list "+input+": AccessDenied")
	}
}

func TestMain(m *testing.M) { storagetest.Main(m) }

func serve(t *testing.T) *s3test.Server { return storagetest.Bucket(t, s3test.New(t)).Server }

func TestMarkersOfDirectoriesAreNotFiles(t *testing.T) {
	t.Parallel()
	s := storagetest.Bucket(t, s3test.New(t)) // SeaweedFS has real directories, and cleans its keys.
	for _, key := range []string{"in", "in/", "in/a/", "in/a_$folder$", "out/"} {
		s.Write(key, "")
	}
	s.Write("in/a//b", "x")
	files, err := List(t.Context(), []string{s.At("in"), s.Root}, "")
	testkit.Check(t, err)
	testkit.Equal(t, []string{files[0].Path, files[len(files)-1].Path}, []string{s.At("in/a//b"), s.At("in")})
	testkit.Equal(t, len(files), 2)
	state, err := s.Out().Inspect(t.Context())
	testkit.Check(t, err)
	testkit.Equal(t, state, storage.OutputState{})
}

func TestNamedObjectsAreLookedUpSideBySide(t *testing.T) {
	t.Parallel()
	server := serve(t)
	server.Write("a", "a")
	server.Write("b", "b")
	meet := make(chan bool)
	server.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		select {
		case meet <- true:
		case <-meet:
		case <-r.Context().Done():
		}
		storage.ServeHTTP(w, r)
	}, func(*http.Request) bool { return true })
	files, err := List(t.Context(), []string{server.URL("b"), server.URL("a")}, "")
	testkit.Check(t, err)
	testkit.Equal(t, []string{files[0].Path, files[1].Path}, []string{server.URL("b"), server.URL("a")})
}
