package e2e

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func proxyVariables(address string) (variables []string) {
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"} {
		variables = append(variables, name+"="+address, strings.ToLower(name)+"="+address)
	}
	return variables
}

// Go never takes a proxy to loopback, so each process has a host of its own. There the proxy's port is closed.
func TestAClustersOwnTrafficTakesNoProxy(t *testing.T) {
	t.Parallel()
	network := harness.NewNetwork(t, "c1", "c2", "c3", "w1", "w2", "client")
	c := harness.New(t).On(network.Host("client")).InitCluster(3)
	c.AddEnv(proxyVariables("http://127.0.0.1:9")...)
	c.StartCoordinators()
	c.StartWorkerOn("w1", "--slots", "1")
	c.StartWorkerOn("w2", "--slots", "1")
	c.AwaitWorkers(2)
	c.Client.Write("in/a", "a\n")
	c.Client.Write("in/b", "b\n")
	// Each map waits for the other, so the reducer has to fetch from the other worker.
	meet := fmt.Sprintf(`read -r x; cd %q; touch "$x"; until [ "$(ls | wc -l)" = 2 ]; do sleep 0.01; done; echo "$x"`, t.TempDir())
	c.Client.Sheaf("run", "-i", "in", "-o", "out", "--split-size", "2B", "--mapper", meet, "--reducers", "1")
	testkit.Equal(t, c.Client.Parts("out"), []string{"a\nb\n"})
}

func TestS3TakesTheProxy(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(bucket.Endpoint))))
	defer proxy.Close()
	// Nothing listens at the endpoint. In capitals, Go does not take its name for one that needs no proxy.
	s.Env = append(s.Env, "AWS_ENDPOINT_URL=http://"+net.JoinHostPort("LOCALHOST", fmt.Sprint(harness.Ports(t))))
	s.Env = append(s.Env, proxyVariables(proxy.URL)...)
	bucket.Write("in", "a a\n")
	s.Sheaf("run", "wordcount", "-i", bucket.URL("in"), "-o", bucket.URL("out"))
	testkit.Equal(t, bucket.Parts("out"), []string{"a\t2\n"})
}

// slowSync is longer than a worker waits for any call.
const slowSync = 2100 * time.Millisecond

func raftLog(pattern string) string {
	return testkit.Must(filepath.Glob(filepath.Join(pattern, "member", "wal", "*.wal")))[0]
}

func TestALocalJobGoesOnWithSlowSyncsAndSaysSo(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Env = append(s.Env, "XDG_STATE_HOME="+s.Path("state"))
	s.Write("in", "a\n")
	s.Write("signs/hold", "")
	wait := fmt.Sprintf(`cd %q; touch began; while ls | grep -q hold; do sleep 0.01; done; cat`, s.Path("signs"))
	run := s.Start("run", "-q", "-i", "in", "-o", "out", "--reducers", "0", "--mapper", wait)
	run.Await("the map runs", func() bool { return len(s.List("signs")) == 2 })
	stop := s.SlowSyncs(run, raftLog(s.Path("state/sheaf/*/store")), slowSync)
	s.Remove("signs/hold")
	run.Await("the result is published", func() bool { return s.List("out")[0] == "_SUCCESS" })
	stop()
	wantText(t, run.Wait(0).Stderr, "Warning: the disk that holds", "is slow: a sync took")
	testkit.Equal(t, s.Parts("out"), []string{"a\n"})
}

func TestAWorkerJoinsACoordinatorWithSlowSyncs(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	defer c.Client.SlowSyncs(c.Coordinator("c1"), raftLog(c.DataDir("c1")), slowSync)()
	worker := c.StartWorker()
	worker.Await("it has joined", func() bool { return strings.Contains(worker.Stderr(), "joined") })
	wantText(t, c.Coordinator("c1").Stderr(), "is slow: a sync took")
}

func TestALeaderIsElectedOnDisksThatHaveBecomeSlow(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(3)
	leader := c.Leader()
	others := slices.DeleteFunc(slices.Clone(c.Names), func(name string) bool { return name == leader })
	for _, name := range others {
		// That is longer than the longest election on an ordinary disk.
		defer c.Client.SlowSyncs(c.Coordinator(name), raftLog(c.DataDir(name)), 1200*time.Millisecond)()
	}
	logs := func() string { return c.Coordinator(others[0]).Stderr() + c.Coordinator(others[1]).Stderr() }
	fences := strings.Count(logs(), "leading: fence")
	c.Kill(leader)
	testkit.Await(t, "another has stored its fence", func() bool { return strings.Count(logs(), "leading: fence") > fences })
}

func TestARunFitsInALimitedAddressSpace(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || harness.Race() {
		t.Skip("only Linux enforces the limit, and the race detector needs terabytes")
	}
	s := harness.New(t)
	s.Write("in", "b a b\n")
	testkit.Equal(t, s.Bash("ulimit -v $((2 << 20)); sheaf run wordcount -i in --memory 1GiB").Stdout, "a\t1\nb\t2\n")
}

// The limit is half of 256 MiB, so that less input exceeds it.
func TestJobsFitInACgroupAndGiveTheSameBytes(t *testing.T) {
	t.Parallel()
	if harness.Race() {
		t.Skip("the race detector multiplies the memory")
	}
	enter := harness.MemoryCgroup(t, 128<<20)
	s := harness.New(t)
	// Sorting takes 32 bytes a record, besides the record.
	s.Bash("seq 4000000 >in")
	for name, job := range map[string]string{
		"sort": "sort",
		// Its counts show how many records it was given at once.
		"combiner": `--combiner 'awk "END { print NR }"'`,
	} {
		run := "sheaf run " + job + " -i in --split-size 64MiB --max-attempts 1 -o " + name
		s.Bash(run + "-free")
		s.Bash(enter + "; " + run + "-limited")
		s.Bash(fmt.Sprintf("diff -rq %s-free %[1]s-limited", name))
	}
	wantText(t, s.Bash(enter+"; sheaf worker --help").Stdout, "tasks at once (default 1)")
}
