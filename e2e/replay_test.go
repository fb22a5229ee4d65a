package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// The job's files are on S3, and what its steps hand over is on a worker.
func TestReplayALaterStepOfAClusterJob(t *testing.T) {
	t.Parallel()
	s, bucket := harness.New(t), s3test.New(t)
	s.Env = append(s.Env, bucket.Env()...)
	c := s.StartCluster(1)
	s.Start("worker", "--cluster", c.File("worker"), "--slots", "1") // from here, for the bucket's settings
	var input strings.Builder
	for n := range 2000 {
		fmt.Fprintf(&input, "%04d %040d\n", n+1, 0)
	}
	bucket.Write("in", input.String())
	s.Write("check", "! grep '^1900 '\n")
	s.Write("job.yaml", "steps:\n  - reducers: 1\n  - mapper: bash check\n    reducers: 0\n")
	out := bucket.URL("out")
	run := []string{"run", "-f", "job.yaml", "-i", bucket.URL("in"), "-o", out, "--split-size", "48KB", "--max-attempts", "1"}
	mentions(t, c.StartClient(run...).Wait(1).Stderr, "sheaf replay "+out+" map2/1")

	mentions(t, c.StartClient("replay", out, "map2/1", "--find").Wait(1).Stdout, "\nreduce/0:1900: 1900 0000")
	mentions(t, c.StartClient("cat", out).Wait(2).Stderr, "not a finished output")

	s.Write("check", "sed -n '/^1900 /s/ .*//p'\n")
	sameText(t, "the replay", c.StartClient("replay", out, "map2/1", "--current").Wait(0).Stdout, "1900\n")
	sameText(t, "the sample", c.StartClient(append(run, "--sample", "1MB")...).Wait(0).Stdout, "1900\n")
	c.StartClient(run...).Wait(0)
	sameText(t, "the output", c.StartClient("cat", out).Wait(0).Stdout, "1900\n")
}

func TestAGoJobNamesItsRecord(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	picky := filepath.Join(harness.Root(t), "e2e", "testdata", "picky")
	run := func(output string) string {
		return s.Start("run", picky, "-i", "in", "-o", output, "--header-lines", "1", "--split-size", "30B",
			"--max-attempts", "1", "--slots", "1").Wait(1).Stderr
	}
	const lines = "key n\r\na 1\r\nb 6\r\nc 1\r\nb 7\r\nc 1\r\nc 1\r\n"
	s.Write("in", lines+"alone\r\nd 1\r\n")
	mentions(t, run("out"), `index out of range [1] with length 1, at the line "alone" of in:8`)
	replay := s.Start("replay", "out", "map/1").Wait(1)
	mentions(t, replay.Stderr, "picky/main.go:")
	sameText(t, "what came before the panic", replay.Stdout, "c\t1\n")
	other := filepath.Join(harness.Root(t), "examples", "invertedindex")
	mentions(t, s.Sheaf("replay", "out", "map/1", "--program", other).Stdout, "alone\t")

	s.Write("in", lines)
	mentions(t, run("sums"), `unlucky, at the key "b"`)
	mentions(t, s.Start("replay", "sums", "reduce/0", "--find", "--save-input", "saved").Wait(1).Stdout, "\nkey: b\n")
	sameText(t, "the key's input", s.Read("saved"), "b\t13\n")
}
