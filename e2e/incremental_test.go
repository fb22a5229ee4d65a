package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAnIncrementalJobOnS3(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	bucket.Write("in/b", "b b\n")
	bucket.Write("in/c", "c\n")
	for out, program := range map[string][]string{"counts": {"wordcount"}, "copies": {"--mapper", "cat", "--reducers", "0"}} {
		command := append([]string{"run", "-i", bucket.URL("in"), "-o", bucket.URL(out), "--incremental"}, program...)
		reused := func() int { return s.Status(command...).Stage("map").Reused }
		bucket.Write("in/b", "b b\n")
		testkit.Equal(t, reused(), 0)

		var writes atomic.Int32
		stop := bucket.Inject(s3test.Fail, func(r *http.Request) bool {
			if r.Method != http.MethodGet && r.Method != http.MethodHead {
				writes.Add(1)
			}
			return false
		})
		wantText(t, s.Sheaf(command...).Stderr, "Nothing to do")
		stop()
		testkit.Equal(t, writes.Load(), 0)

		bucket.Write("in/b", "a b\n")
		testkit.Equal(t, reused(), 1)
		want := map[string]string{"counts": "a\t1\nb\t1\nc\t1\n", "copies": "a b\nc\n"}[out]
		sameText(t, out, s.Sheaf("cat", bucket.URL(out)).Stdout, want)
	}
}

func TestAnIncrementalGoJobOnACluster(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Bash("go build -C " + harness.Root(t) + ` -buildvcs=false -o "$PWD/index" ./examples/invertedindex`)
	c := s.StartCluster(1)
	c.JoinWorkers(2)
	run := func(out string) harness.Status {
		return c.Client.Status("run", "./index", "-i", "in", "-o", out, "--incremental")
	}
	s.Write("in/b", "one two\n")
	s.Write("in/c", "two three\n")
	run("out")
	s.Write("in/a", "three four\n")
	changed := run("out")
	testkit.Equal(t, changed.Stage("map").Reused, 2)
	testkit.Equal(t, run("out").ID, changed.ID)
	run("fresh")
	got := s.Sheaf("cat", "out").Stdout
	sameText(t, "the result", got, s.Sheaf("cat", "fresh").Stdout)
	testkit.Equal(t, strings.Count(got, "\n"), 4)
}
