package s3test

import (
	"github.com/minio/minio-go/v7"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// UseBucket moves to a new bucket of this name, for a test whose URLs must be the same each time.
func (s *Server) UseBucket(name string) {
	s.t.Helper()
	s.Bucket = name
	testkit.Check(s.t, s.direct.MakeBucket(background, name, minio.MakeBucketOptions{}))
}
