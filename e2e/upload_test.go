package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// startBlindCluster starts a cluster whose one worker finds the sandbox's directory "private" empty.
func startBlindCluster(t *testing.T, s *harness.Sandbox, env ...string) *harness.Cluster {
	testkit.Check(t, os.Mkdir(s.Path("private"), 0o777))
	if err := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", s.Path("private")).Run(); err != nil {
		t.Skipf("hiding a directory needs `unshare -rm`: %v", err)
	}
	c := s.StartCluster(1)
	machine := harness.New(t)
	machine.Env = append(machine.Env, env...)
	machine.StartProgram("unshare", "-rm", "sh", "-c",
		`mount -t tmpfs tmpfs "$0" && exec sheaf worker --cluster "$1" --slots 1`, s.Path("private"), c.File("worker"))
	c.AwaitWorkers(1)
	return c
}

func omits(t *testing.T, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Fatalf("there is %q in:\n%s", unwanted, text)
	}
}

func TestUploadGivesWorkersWhatOnlyTheClientCanRead(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	c := startBlindCluster(t, s)
	run := func(exit int, args ...string) string { return c.StartClient(args...).Wait(exit).Stderr }
	s.Write("open/a", "a\n")
	s.Write("private/in/b", "b\n")
	s.Write("private/in/empty", "")

	t.Log("The failure names the flag, and adding it keeps the finished map.")
	job := func(more ...string) []string {
		return append([]string{"run", "-i", "open", "-i", "private/in", "-o", "out", "--split-size", "1B", "--no-split", "--max-attempts", "1",
			"--env", "LOG=" + s.Path("log"), "--mapper", `sed "s|^|$SHEAF_INPUT_FILE |" | tee -a "$LOG"`}, more...)
	}
	mentions(t, run(1, job("--reducer", "false")...), "private/in/b", "add --upload (on ")
	mentions(t, run(1, "retry", "out", "--upload"), "Uploading 4 B of input.", "upload: 100%", "exit status 1")
	want := s.Path("open/a") + " a\n" + s.Path("private/in/b") + " b\n"
	sameText(t, "what was mapped", s.Read("log"), want)

	t.Log("Neither a retry nor a fix uploads anything again, and the copies go with the clean-up.")
	omits(t, run(1, "retry", "out"), "Uploading")
	omits(t, run(0, job("--reducer", "cat", "--upload")...), "Uploading")
	sameText(t, "the result", sortedLines(s.Parts("out")...), want)

	t.Log("A command for each file gets it under its own name.")
	run(0, "each", `{ basename "$1"; cat "$1"; } >"$2.txt"`, "-i", "private/in", "-o", "each", "--upload")
	sameText(t, "the files", s.Read("each/b.txt")+s.Read("each/empty.txt"), "b\nb\nempty\n")

	t.Log("A joined table is uploaded too, and paths still give formats and partitions. Without a cluster the flag does nothing.")
	s.Write("private/sales/year=2026/sales.csv", "customer,amount\n1,5\n2,7\n")
	s.Write("private/customers.csv", "customer,name\n1,Ann\n2,Bo\n")
	s.Bash("gzip private/sales/*/sales.csv")
	join := []string{"run", "-i", "private/sales", "--join", "private/customers.csv", "--on", "customer", "--upload", "-o"}
	run(0, append(join, "joined")...)
	omits(t, s.Sheaf(append(join, "here")...).Stderr, "Uploading")
	mentions(t, s.Sheaf("cat", "joined").Stdout, "2,7,2026,Bo")
	sameText(t, "the join", s.Sheaf("cat", "joined").Stdout, s.Sheaf("cat", "here").Stdout)
}

func TestAnUploadThatIsStoppedGoesOnWithWhatIsMissing(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	c := startBlindCluster(t, s, bucket.Env()...)
	for i := range 3 {
		s.Write(fmt.Sprint("private/in", i), "word\n")
	}
	bucket.Write("more", "other\n")
	job := func(program string) []string {
		return []string{"run", program, "-i", "private", "-i", bucket.URL("more"), "-o", bucket.URL("out"), "--upload"}
	}
	stored := func() int { return strings.Count(strings.Join(bucket.List("out/"), "\n"), "/input-") }
	// allowed is how many more chunks the server takes.
	var allowed atomic.Int64
	bucket.Inject(s3test.Refuse(http.StatusServiceUnavailable, "SlowDown"), func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/input-") && allowed.Add(-1) < 0
	})
	uploadOneMore := func() *harness.Process {
		before := stored()
		allowed.Store(1)
		p := c.StartClient(job("sort")...)
		p.Await("one more file is there", func() bool { return stored() > before })
		awaitMention(p, "Uploading")
		return p
	}

	t.Log("While it uploads, the job holds its output, runs nothing, and says why.")
	first := uploadOneMore()
	mentions(t, c.StartClient(job("wordcount")...).Wait(2).Stderr, "a different job that is running")
	mentions(t, c.StartClient("status", bucket.URL("out")).Wait(0).Stdout, "its input is being uploaded")

	t.Log("After kill -9 the same command goes on, and stops when the job is cancelled.")
	first.Kill()
	first.Wait(harness.Killed)
	second := uploadOneMore()
	c.StartClient("cancel", bucket.URL("out")).Wait(0)
	mentions(t, second.Wait(1).Stderr, "Uploading 10 B of input; 5 B is there already.", "was cancelled")

	t.Log("After Ctrl-C a changed command goes on too.")
	third := c.StartClient(job("sort")...)
	awaitMention(third, "Uploading 5 B")
	third.CtrlC()
	mentions(t, third.Wait(130).Stderr, "run the same command to upload the rest")
	allowed.Store(1)
	mentions(t, c.StartClient(job("wordcount")...).Wait(0).Stderr, "Uploading 5 B of input; 10 B is there already.")
	sameText(t, "the counts", sortedLines(bucket.Parts("out")...), "other\t1\nword\t3\n")
	testkit.Equal(t, stored(), 0)
}

func TestAnIncrementalJobUploadsOnlyWhatItsTasksWillRead(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	c := startBlindCluster(t, s)
	count := func(exit int) string {
		return c.StartClient("run", "wordcount", "-i", "private", "-o", "out", "--incremental", "--upload", "--split-size", "1B", "--no-split").Wait(exit).Stderr
	}
	counts := func() string { return sortedLines(s.Sheaf("cat", "out").Stdout) }
	s.Write("private/1", "one word\n")
	mentions(t, count(0), "Uploading 9 B of input.")
	s.Write("private/2", "word\n")
	mentions(t, count(0), "Uploading 5 B of input.")
	sameText(t, "the counts", counts(), "one\t1\nword\t2\n")

	t.Log("Only a worker finds that a kept result is damaged. The same command then uploads the rest.")
	s.Bash(`find out/.sheaf-kept -type f ! -name index | while read -r kept; do printf XXXX | dd of="$kept" conv=notrunc status=none; done`)
	s.Write("private/3", "word\n")
	mentions(t, count(1), "Uploading 5 B of input.", "there is no copy of private/", "run the job's command again")
	mentions(t, count(0), "Uploading 14 B of input; 5 B is there already.")
	sameText(t, "the counts", counts(), "one\t1\nword\t3\n")
}
