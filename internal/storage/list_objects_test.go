package storage

import (
	"net/http"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

func TestRefusedListingNamesTheInputAsTyped(t *testing.T) {
	server := serve(t, "gofakes3")
	server.Inject(s3test.Refuse(http.StatusForbidden, "AccessDenied"), func(*http.Request) bool { return true })
	for _, input := range []string{server.URL("a.gz"), server.URL("logs/*.gz"), "s3://" + server.Bucket} {
		_, err := List(t.Context(), []string{input}, "")
		wantError(t, err, "cannot list "+input+": AccessDenied")
	}
}
