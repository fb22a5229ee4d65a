package cluster

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var soakJobs = flag.Int("jobs", 2000, "jobs in BenchmarkSoak")

// A footprint is the most that any process of the cluster holds, between jobs.
type footprint struct {
	CoordinatorMiB, WorkerMiB, StoreMiB float64
	Descriptors, ScratchFiles           int
}

// BenchmarkSoak runs small jobs, four at a time, and fails if what the cluster holds keeps growing. It needs Linux.
// The store keeps each job for a week, space allowing, so a small quota stands in for a busy week.
func BenchmarkSoak(b *testing.B) {
	const rounds, clients, quotaMiB = 5, 4, 16
	s := harness.New(b)
	c := s.InitCluster(3)
	for _, name := range c.Names {
		c.StartCoordinator(name, "--store-quota", fmt.Sprint(quotaMiB, "MiB"))
	}
	workers := []*harness.Process{c.StartWorker("--scratch", s.Path("scratch")), c.StartWorker("--scratch", s.Path("scratch"))}
	c.AwaitWorkers(len(workers))
	s.Write("in", "oats rye\nrye\n")
	connection := c.Connect()

	measure := func() (f footprint) {
		testkit.Await(b, "the scratch is empty", func() bool {
			return !strings.Contains(s.Bash("find scratch -name 'job-*' 2>/dev/null || :").Stdout, "job-")
		})
		f.ScratchFiles = strings.Count(s.Bash("find scratch").Stdout, "\n")
		processes := slices.Clone(workers)
		for _, w := range workers {
			f.WorkerMiB = max(f.WorkerMiB, residentMiB(b, s, w))
		}
		for _, name := range c.Names {
			processes = append(processes, c.Coordinator(name))
			f.CoordinatorMiB = max(f.CoordinatorMiB, residentMiB(b, s, c.Coordinator(name)))
		}
		for _, p := range processes {
			open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.Pid()))
			if err != nil {
				b.Fatal(err)
			}
			f.Descriptors = max(f.Descriptors, len(open))
		}
		testkit.Await(b, "a coordinator answers", func() bool {
			ping, err := connection.Ping(b.Context(), &model.PingRequest{})
			f.StoreMiB = float64(ping.GetStoreBytes()) / (1 << 20)
			return err == nil
		})
		return f
	}
	var history []footprint
	for range rounds {
		c.Client.Bash(fmt.Sprintf(`seq %d | xargs -P %d -I N sheaf run wordcount -i in -o out/N --quiet
			test "$(cat out/*/part-* | grep -c 'rye.2')" = %[1]d; rm -r out`, *soakJobs/rounds, clients))
		history = append(history, measure())
		b.Logf("after %d jobs: %+v", len(history)**soakJobs/rounds, history[len(history)-1])
	}
	early, last := history[1], history[rounds-1]
	if last.CoordinatorMiB > 2*early.CoordinatorMiB || last.WorkerMiB > 1.5*early.WorkerMiB || last.StoreMiB > quotaMiB*3/4 ||
		last.Descriptors > early.Descriptors+20 || last.ScratchFiles > early.ScratchFiles {
		b.Error("something keeps growing")
	}
	b.ReportMetric(0, "ns/op")
}
