package cluster

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var (
	sortSize     = flag.String("size", "1GiB", "the input of TwoWorkersSort and SlowLink")
	megabits     = flag.Int("megabits", 1000, "the rate of each link in SlowLink")
	wideMaps     = flag.Int("maps", 2000, "the map tasks of WideShuffle")
	wideReducers = flag.Int("reducers", 500, "the reduce tasks of WideShuffle")
)

func BenchmarkTwoWorkersSort(b *testing.B) {
	size, err := humanize.ParseBytes(*sortSize)
	if err != nil {
		b.Fatal(err)
	}
	s := harness.New(b)
	s.StartProgram("go", "run", "-C", harness.Root(b), "./bench/gen", "tera", s.Path("in"), fmt.Sprint(size), "8", "1").Wait(0)
	c := s.StartCluster(1)
	c.StartWorker("--slots", "1")
	c.StartWorker("--slots", "1")
	c.AwaitWorkers(2)
	timed := func(on *harness.Sandbox, flags ...string) float64 {
		s.Bash("sync")
		began := time.Now()
		on.Sheaf(append([]string{"run", "sort", "-q", "-i", "in"}, flags...)...)
		return time.Since(began).Seconds()
	}
	var local, cluster float64
	for b.Loop() {
		local += timed(s, "-o", "local", "--slots", "2")
		cluster += timed(c.Client, "-o", "cluster")
		s.Bash("diff -rq local cluster; rm -r local cluster")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(local/float64(b.N), "local-s")
	b.ReportMetric(cluster/float64(b.N), "cluster-s")
	b.ReportMetric(cluster/local, "ratio")
}

var served = regexp.MustCompile(`served map output: requests=(\d+) bytes=(\d+)`)

// BenchmarkSlowLink sorts lines that compress, and lines that do not, on two workers whose links have a limited rate.
func BenchmarkSlowLink(b *testing.B) {
	size, err := humanize.ParseBytes(*sortSize)
	if err != nil {
		b.Fatal(err)
	}
	for _, kind := range []string{"logs", "tera"} {
		b.Run(kind, func(b *testing.B) {
			s := harness.New(b)
			s.StartProgram("go", "run", "-C", harness.Root(b), "./bench/gen", kind, s.Path("in"), fmt.Sprint(size), "8", "1").Wait(0)
			s.Sheaf("run", "sort", "-q", "-i", "in", "-o", "local")
			network := harness.NewNetwork(b, "client", "c1", "w1", "w2")
			network.LimitRate(*megabits)
			c := s.On(network.Host("client")).StartCluster(1)
			workers := []*harness.Process{c.StartWorkerOn("w1", "--slots", "1"), c.StartWorkerOn("w2", "--slots", "1")}
			c.AwaitWorkers(len(workers))
			for b.Loop() {
				c.Client.Sheaf("run", "sort", "-q", "-i", "in", "-o", "cluster", "--overwrite")
			}
			s.Bash("diff -rq local cluster")
			_, bytes := stopAndCount(b, workers)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
			// Each worker makes about half of the map output, and sends half of that.
			b.ReportMetric(float64(bytes)/float64(b.N)/(float64(size)/2), "sent/plain")
		})
	}
}

// stopAndCount returns what some workers have served. It fails if any of their attempts did.
func stopAndCount(b *testing.B, workers []*harness.Process) (requests, bytes int) {
	for _, w := range workers {
		w.Signal(syscall.SIGTERM)
		log := w.Wait(0).Stderr
		if strings.Contains(log, "did not succeed") {
			b.Fatal(log)
		}
		counts := served.FindStringSubmatch(log)
		requests += testkit.Must(strconv.Atoi(counts[1]))
		bytes += testkit.Must(strconv.Atoi(counts[2]))
	}
	return requests, bytes
}

// BenchmarkWideShuffle gives every map about one line for each reducer. They hash, so that no map fetches a sample.
func BenchmarkWideShuffle(b *testing.B) {
	const workers, lineBytes = 3, len("0123456789\n")
	s := harness.New(b)
	var input strings.Builder
	for i := range *wideMaps * *wideReducers {
		fmt.Fprintf(&input, "%010d\n", i)
	}
	s.Write("in", input.String())
	c := s.StartCluster(1)
	var running []*harness.Process
	for range workers {
		running = append(running, s.StartProgram("bash", "-c", `ulimit -n 1024; exec sheaf worker --slots 1 --cluster "$0"`, c.File("worker")))
	}
	c.AwaitWorkers(workers)
	for b.Loop() {
		c.Client.Sheaf("run", "wordcount", "-q", "-i", "in", "-o", "out", "--overwrite",
			"--split-size", fmt.Sprint(*wideReducers*lineBytes, "B"), "--reducers", fmt.Sprint(*wideReducers))
	}
	s.Bash("cut -f1 out/part-* | LC_ALL=C sort | cmp - in")
	requests, _ := stopAndCount(b, running)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
	b.ReportMetric(float64(c.Client.Status("status", "out").Stage("map").Tasks), "maps")
	b.ReportMetric(float64(requests)/float64(b.N), "requests")
	b.ReportMetric(float64(workers**wideReducers), "workers×reducers")
}
