package e2e

import (
	"slices"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// An upload has its name from the start, so the empty table of a task that had no string must be aborted.
func TestAResultOfStringsOnS3(t *testing.T) {
	need(t, "python3")
	s, bucket := withBucket(t, s3test.New)
	s.Write("in/a.jsonl", `{"name": ""}`+"\n")
	s.Write("in/b.jsonl", `{"name": "b"}`+"\n")
	s.Write("job.py", `import sheaf

@sheaf.job
def names(rows: sheaf.Rows):
    return {"names": rows.flat_map(lambda row: row["name"].split())}
`)
	s.Sheaf("run", "job.py", "-i", "in", "--split-size", "14", "-o", bucket.URL("out"))
	testkit.Equal(t, s.Sheaf("cat", bucket.URL("out/names")).Stdout, "b\n")
	testkit.Equal(t, slices.Concat(bucket.List("out/names/"), bucket.Uploads("out/")), []string{"part-00001"})
}
