package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// Each process has a network namespace and a home of its own, and no job names a path.
func TestMachinesThatShareOnlyS3(t *testing.T) {
	t.Parallel()
	workerNames := []string{"w1", "w2", "w3"}
	hosts := slices.Concat([]string{"c1", "c2", "c3", "s3", "client"}, workerNames)
	network := harness.NewNetwork(t, hosts...)
	var listener net.Listener
	if err := network.Host("s3").Do(func() (err error) {
		listener, err = net.Listen("tcp", network.Host("s3").IP+":9000")
		return err
	}); err != nil {
		t.Fatal(err)
	}
	bucket := s3test.Serve(t, listener)
	machine := func(name string) *harness.Sandbox {
		s := harness.New(t).On(network.Host(name))
		s.Env = append(s.Env, bucket.Env()...)
		return s
	}
	c := machine("client").StartCluster(3)
	workers := map[string]keeper{}
	for _, name := range workerNames {
		s := machine(name)
		workers[name] = keeper{s.Start("worker", "--cluster", c.File("worker"), "--slots", "1", "--scratch", s.Dir), s.Dir}
	}
	c.AwaitWorkers(len(workers))

	var input strings.Builder
	for random := rand.New(rand.NewPCG(1, 2)); input.Len() < 3<<20; {
		fmt.Fprintf(&input, "%016x %080d\n", random.Uint64(), input.Len())
	}
	sort := func(in, out string) []string {
		return []string{"run", "sort", "-i", in, "-o", out, "--split-size", "256KiB", "--reducers", "8", "--no-backups", "--json"}
	}
	laptop := harness.New(t)
	laptop.Write("in", input.String())
	laptop.Sheaf(sort("in", "out")...)
	bucket.Write("in", input.String())
	finish := func(run *harness.Process, output string) (maps harness.Stage) {
		t.Helper()
		var status harness.Status
		if err := json.Unmarshal([]byte(run.Wait(0).Stdout), &status); err != nil {
			t.Fatal(err)
		}
		sameText(t, output, strings.Join(bucket.Parts(output), "--\n"), strings.Join(laptop.Parts("out"), "--\n"))
		return status.Stage("map")
	}
	finish(c.StartClient(sort(bucket.URL("in"), bucket.URL("calm"))...), "calm")
	for _, w := range workers {
		w.Await("the first job's files are deleted", func() bool { return len(w.files()) == 0 })
	}

	// S3 holds the first three reducers back, so five have yet to fetch when a worker goes.
	var held atomic.Int64
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	bucket.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		held.Add(1)
		<-gate
		storage.ServeHTTP(w, r)
	}, func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/part-")
	})
	run := c.StartClient(sort(bucket.URL("in"), bucket.URL("storm"))...)
	run.Await("each worker is in a reducer", func() bool { return held.Load() >= int64(len(workers)) })

	victim := slices.MaxFunc(workerNames, func(a, b string) int { return len(workers[a].files()) - len(workers[b].files()) })
	had := len(workers[victim].files())
	unanswered := network.Drop(100, harness.Flow{From: workerNames, To: []string{victim}})
	network.Drop(100, harness.Flow{From: []string{victim}, To: hosts})
	workers[victim].Kill()
	workers[victim].Wait(harness.Killed)
	if err := os.RemoveAll(workers[victim].scratch); err != nil {
		t.Fatal(err)
	}
	open()
	// One of its files may be the sample's.
	if maps := finish(run, "storm"); maps.Attempts-maps.Tasks < had-1 || had < 2 {
		t.Errorf("the worker had %d files, and the maps ended as %+v", had, maps)
	}
	if unanswered() == 0 {
		t.Error("nobody tried to fetch from it")
	}
}
