package s3

import (
	"math/rand/v2"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestALargeObjectIsCopiedInParts(t *testing.T) {
	onEveryServer(t, func(t *testing.T, server *s3test.Server, c *Client) {
		c.copyPartSize = 5 << 20
		data := make([]byte, c.copyPartSize+3)
		testkit.Must(rand.NewChaCha8([32]byte{}).Read(data))
		server.Write("a b+%", string(data))
		upload := testkit.Must(c.Begin(t.Context(), server.URL("copy"), ""))
		testkit.Check(t, c.Copy(t.Context(), upload, testkit.Must(c.Stat(t.Context(), server.URL("a b+%")))))
		testkit.Equal(t, len(upload.ETags), 2)
		testkit.Check(t, c.Complete(t.Context(), upload))
		copied, _ := server.Read("copy")
		testkit.Equal(t, copied == string(data), true)
	})
}
