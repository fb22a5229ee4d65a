package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// confineClusterScript gives scripts/cluster a directory and ports of the test's own, and takes it down at the end.
func confineClusterScript(t *testing.T, s *harness.Sandbox) (dir string, port int) {
	dir, port = filepath.Join(t.TempDir(), "it's $here"), harness.Ports(t)
	s.Env = append(s.Env, "SHEAF_CLUSTER_DIR="+dir, fmt.Sprint("SHEAF_CLUSTER_PORT=", port))
	down := exec.Command(script(t, "cluster"), "down")
	down.Env = s.Env
	t.Cleanup(func() { _ = down.Run() }) // there may be no cluster
	return dir, port
}

func script(t *testing.T, name string) string { return filepath.Join(harness.Root(t), "scripts", name) }

// pidsIn reads the files in which the scripts note their processes.
func pidsIn(t *testing.T, dir string) []int {
	t.Helper()
	s := harness.New(t)
	return livePids(t, s.StartProgram("find", dir, "-name", "*.pid", "-exec", "cut", "-d", " ", "-f1", "{}", "+").Wait(0).Stdout)
}

func TestClusterScript(t *testing.T) {
	t.Parallel()
	need(t, "ps")
	s := harness.New(t)
	dir, port := confineClusterScript(t, s)
	cluster := func(status int, args ...string) harness.Result {
		t.Helper()
		return s.StartProgram(script(t, "cluster"), args...).Wait(status)
	}

	squatter, err := net.Listen("tcp", harness.Loopback(port+2))
	testkit.Check(t, err)
	if said := cluster(1, "up", "0").Stderr; !strings.Contains(said, "c2 ended") || !strings.Contains(said, squatter.Addr().String()) {
		t.Errorf("it does not name the port in use:\n%s", said)
	}
	testkit.Check(t, harness.Unshared(squatter.Close))
	if said := cluster(1, "status").Stderr; !strings.Contains(said, "is down") {
		t.Errorf("a failed start leaves something running:\n%s", said)
	}

	exports := cluster(0, "up", "2", "--slots", "1").Stdout
	pids := pidsIn(t, dir)
	cluster(0, "up", "2")
	if again := pidsIn(t, dir); len(pids) != 5 || !slices.Equal(again, pids) {
		t.Errorf("the processes were %v, and after a second up are %v; want the same five", pids, again)
	}
	if status := clusterStatus(t, s, 0, script(t, "cluster"), "status", "--json").Stdout; strings.Count(status, `"slots":1,`) != 2 {
		t.Errorf("it does not list two workers of one slot: %s", status)
	}
	s.Write("in", "a\n")
	id := strings.TrimSpace(s.Bash(exports + "sheaf run wordcount -i in -o out --detach").Stdout)
	s.Bash(exports + "sheaf wait " + id)

	cluster(0, "down")
	if slices.ContainsFunc(pids, harness.Alive) {
		t.Errorf("some of %v are still running", pids)
	}

	// A stranger has come by the ids of two of them.
	stranger := s.StartProgram("sleep", "1000")
	s.Bash(fmt.Sprintf(`cd "$SHEAF_CLUSTER_DIR"
		for file in c1.pid w1.pid; do read -r _ tag <$file; echo %d "$tag" >$file; done`, stranger.Pid()))
	cluster(0, "down")
	cluster(0, "up", "1")
	if jobs := s.Bash(exports + "sheaf jobs").Stdout; !strings.Contains(jobs, id) {
		t.Errorf("job %s was not kept:\n%s", id, jobs)
	}
	if stranger.Ended() {
		t.Error("it stopped a process that was not its own")
	}
}
