// Package cluster measures how soon a cluster of real processes gets over a death, and what it needs while idle.
package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestMain(m *testing.M) { harness.Main(m) }

func BenchmarkNewLeader(b *testing.B) {
	b.Run("kill-9", func(b *testing.B) { newLeader(b, syscall.SIGKILL, harness.Killed) })
	b.Run("SIGTERM", func(b *testing.B) { newLeader(b, syscall.SIGTERM, 0) })
}

// newLeader times from the signal until another leader answers a client that was connected, and resends as sheaf does.
func newLeader(b *testing.B, signal syscall.Signal, exitStatus int) {
	c := harness.New(b).StartCluster(3)
	c.StartWorker()
	c.AwaitWorkers(1)
	connection := c.Connect()
	whoLeads := func() string {
		status, err := client.Resend(b.Context(), testkit.Patience, func() (*model.ClusterStatusResponse, error) {
			return connection.ClusterStatus(b.Context(), &model.ClusterStatusRequest{})
		})
		if err != nil {
			b.Fatal(err)
		}
		return status.Leader
	}

	var times []time.Duration
	for b.Loop() {
		pauseBeforeFault()
		old := whoLeads()
		start := time.Now()
		c.Coordinator(old).Signal(signal)
		for whoLeads() == old {
			time.Sleep(time.Millisecond)
		}
		times = append(times, time.Since(start))
		c.Coordinator(old).Wait(exitStatus)
		c.StartCoordinators()
	}
	report(b, times)
}

// BenchmarkDeadWorkersTask times from kill -9 until the task's command starts on a spare worker.
func BenchmarkDeadWorkersTask(b *testing.B) {
	s := harness.New(b)
	c := s.StartCluster(3)
	s.Write("in", "x\n")
	busy := c.StartWorker("--slots", "1")

	var times []time.Duration
	for b.Loop() {
		// Each round has a job of its own, since a task that loses eight workers fails its job.
		out := fmt.Sprint("out", len(times))
		s.Write("starts", "")
		job := c.StartClient("run", "-i", "in", "-o", out, "--env", "STARTS="+s.Path("starts"), "--mapper", `echo >>"$STARTS"; sleep 600`)
		awaitStart := func(n int) {
			job.Await(fmt.Sprintf("the task has started %d times", n), func() bool { return len(s.Read("starts")) == n })
		}
		awaitStart(1)
		spare := c.StartWorker("--slots", "1")
		c.AwaitWorkers(2)
		pauseBeforeFault()
		start := time.Now()
		busy.Signal(syscall.SIGKILL)
		awaitStart(2)
		times, busy = append(times, time.Since(start)), spare
		c.StartClient("cancel", out).Wait(0)
	}
	report(b, times)
}

// BenchmarkIdleMemory reports the largest resident set of three coordinators, and of a worker, sampled once a second.
func BenchmarkIdleMemory(b *testing.B) {
	s := harness.New(b)
	c := s.StartCluster(3)
	w := c.StartWorker()
	c.AwaitWorkers(1)
	var coordinator, worker float64
	for b.Loop() {
		time.Sleep(time.Second)
		worker = max(worker, residentMiB(b, s, w))
		for _, name := range c.Names {
			coordinator = max(coordinator, residentMiB(b, s, c.Coordinator(name)))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(coordinator, "coordinator-MiB")
	b.ReportMetric(worker, "worker-MiB")
}

func residentMiB(b *testing.B, s *harness.Sandbox, p *harness.Process) float64 {
	kib, err := strconv.Atoi(strings.TrimSpace(s.Bash(fmt.Sprint("ps -o rss= -p ", p.Pid())).Stdout))
	if err != nil {
		b.Fatal(err)
	}
	return float64(kib) / 1024
}

// pauseBeforeFault lets start-up pass, and makes the fault strike anywhere between two heartbeats.
func pauseBeforeFault() { time.Sleep(time.Second + rand.N(time.Second)) }

func report(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	n := len(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((times[(n-1)/2]+times[n/2]).Seconds()*1000/2, "median-ms")
	b.ReportMetric(times[n-1].Seconds()*1000, "worst-ms")
}
