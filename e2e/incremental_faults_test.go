package e2e

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAShiftedPartThatIsEditedBeforeTheSealIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	command := []string{"run", "-i", "in", "-o", "out", "--incremental", "--reducers", "0", "--slots", "2", "--no-backups",
		"--mapper", `while [ -e "$GATE" ]; do sleep 0.02; done; cat`, "--env", "GATE=" + s.Path("gate")}
	s.Write("in/b", "b\n")
	s.Sheaf(command...)

	s.Write("in/a", "a\n")
	s.Write("gate", "")
	run := s.Start(command...)
	run.Await("the part is linked, and the new file's map waits", func() bool {
		_, err := os.Stat(s.Path("out/_sheaf"))
		return err == nil && s.Bash("find out/part-00000 -links 2").Stdout != "" && s.Status("status", "out", "--json").Stage("map").Done == 1
	})
	s.Bash("echo x 1<>out/part-00000")
	s.Remove("gate")
	run.Wait(0)
	sameText(t, "the result", s.Sheaf("cat", "out").Stdout, "a\nb\n")
}

func TestAFileThatChangesWhileACommitIsStoppedIsMadeAgain(t *testing.T) {
	for name, damaged := range map[string]string{"with its size": "x\n", "to another size": "xyz\n"} {
		t.Run(name, func(t *testing.T) {
			s, bucket := withBucket(t, s3test.New)
			command := []string{"run", "-i", bucket.URL("in"), "-o", bucket.URL("out"), "--incremental", "--mapper", "cat", "--reducers", "0"}
			bucket.Write("in/a", "a\n")
			s.Sheaf(command...)

			bucket.Write("in/b", "b\n")
			reached, killed := make(chan struct{}), make(chan struct{})
			arrive := sync.OnceFunc(func() { close(reached) })
			heal := bucket.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
				arrive()
				<-killed
				s3test.Fail(w, r, storage)
			}, func(r *http.Request) bool {
				return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && strings.HasSuffix(r.URL.Path, "/out/part-00001")
			})
			run := s.Start(command...)
			run.Await("the commit publishes the new part", func() bool {
				select {
				case <-reached:
					return true
				default:
					return false
				}
			})
			run.Kill()
			run.Wait(harness.Killed)
			close(killed)
			heal()

			bucket.Write("out/part-00000", damaged)
			s.Sheaf(command...)
			testkit.Equal(t, s.Sheaf("cat", bucket.URL("out")).Stdout, "a\nb\n")
		})
	}
}

func TestAJobThatCouldKeepNothingSaysSo(t *testing.T) {
	need(t, "unshare")
	t.Parallel()
	s := harness.New(t)
	if s.StartProgram("unshare", "-rm", "mount", "-t", "tmpfs", "none", s.Dir).ExitStatus() != 0 {
		t.Skip("needs a mount namespace")
	}
	s.Write("in", "a b\n")
	s.Sheaf("run", "wordcount", "-i", "in", "-o", "out", "--incremental")
	s.Write("in", "b c\n")
	// No file can be renamed into a directory that is another file system.
	said := s.Bash(`unshare -rm sh -ec 'mount -t tmpfs none out/.sheaf-kept; sheaf run wordcount -i in -o out --incremental --json'`)
	wantText(t, said.Stderr, "Reused 0 of ", "nothing is kept for the next run")
	wantText(t, said.Stdout, `"kept_bytes":0`)
	sameText(t, "the result", sortedLines(s.Sheaf("cat", "out").Stdout), "b\t1\nc\t1\n")
}
