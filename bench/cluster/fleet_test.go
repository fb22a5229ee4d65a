package cluster

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var fleetSize = flag.Int("workers", 1000, "the size of BenchmarkJoin and BenchmarkFleet")

// pastALease is longer than a worker's lease, with the time that a leader takes to notice its end.
const pastALease = 7 * time.Second

// depose signals the leader, and returns how long it took until another had answered every worker. It then waits
// until a lease that was not renewed would have ended, and brings the old leader back.
func (f *fleet) depose(signal syscall.Signal, exitStatus int) time.Duration {
	// The fence comes first: one that an election brought in after the leader was named might never be surpassed.
	f.mu.Lock()
	old := f.fence
	f.mu.Unlock()
	leader := f.Coordinator(f.Leader())
	start := time.Now()
	leader.Signal(signal)
	f.awaitAll("has heard from a new leader", func(m *observedWorker) bool { return m.fence > old })
	took := time.Since(start)
	f.awaitAll("has outlasted a lease", func(m *observedWorker) bool { return m.answeredAt.Sub(start) > took+pastALease })
	leader.Wait(exitStatus)
	f.StartCoordinators()
	return took
}

// freeze stops every coordinator until the workers have hung up, and returns how long it then took to answer them all.
func (f *fleet) freeze() time.Duration {
	signalAll := func(signal syscall.Signal) {
		for _, name := range f.Names {
			f.Coordinator(name).Signal(signal)
		}
	}
	signalAll(syscall.SIGSTOP)
	time.Sleep(2 * pastALease)
	start := time.Now()
	signalAll(syscall.SIGCONT)
	f.awaitAll("has been answered again", func(m *observedWorker) bool { return m.answeredAt.After(start) })
	took := time.Since(start)
	f.awaitAll("has outlasted a lease", func(m *observedWorker) bool { return m.answeredAt.Sub(start) > took+pastALease })
	return took
}

func (f *fleet) losses() (leases, claims int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lostLeases, f.lostClaims
}

func TestAFleetKeepsItsClaimsThroughChangesOfLeader(t *testing.T) {
	f := startFleet(t, 50)
	f.depose(syscall.SIGKILL, harness.Killed)
	f.depose(syscall.SIGTERM, 0)
	if leases, claims := f.losses(); leases+claims > 0 {
		t.Errorf("%d leases and %d claims were lost", leases, claims)
	}
}

// BenchmarkJoin starts all the workers at once, and counts the leases that end until all have outlasted one.
func BenchmarkJoin(b *testing.B) {
	var lost int
	var slowest time.Duration
	for b.Loop() {
		f := startFleet(b, *fleetSize)
		joined := time.Now()
		slowest = max(slowest, joined.Sub(f.began))
		f.awaitAll("has outlasted a lease", func(m *observedWorker) bool { return m.answeredAt.Sub(joined) > 2*pastALease })
		lost += f.endedLeases()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(lost), "lost-leases")
	b.ReportMetric(slowest.Seconds(), "join-s")
}

// endedLeases goes by the coordinators' logs, since a worker never hears of a lease that ends before its first reply.
func (f *fleet) endedLeases() (ended int) {
	for _, name := range f.Names {
		ended += strings.Count(f.Coordinator(name).Stderr(), "worker gone")
	}
	return ended
}

func BenchmarkFleet(b *testing.B) {
	f := startFleet(b, *fleetSize)
	var killed, stopped, frozen time.Duration
	var peak float64
	for b.Loop() {
		pauseBeforeFault()
		killed = max(killed, f.depose(syscall.SIGKILL, harness.Killed))
		_, resident := usage(b, f.Coordinator(f.Leader()))
		peak = max(peak, resident)
		stopped = max(stopped, f.depose(syscall.SIGTERM, 0))
		frozen = max(frozen, f.freeze())
	}
	const calm = 5 * time.Second
	leader := f.Coordinator(f.Leader())
	before, _ := usage(b, leader)
	time.Sleep(calm)
	after, resident := usage(b, leader)
	leases, claims := f.losses()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(leases), "lost-leases")
	b.ReportMetric(float64(claims), "lost-claims")
	b.ReportMetric(killed.Seconds(), "kill-9-s")
	b.ReportMetric(stopped.Seconds(), "SIGTERM-s")
	b.ReportMetric(frozen.Seconds(), "freeze-s")
	b.ReportMetric((after-before).Seconds()/calm.Seconds(), "leader-cores")
	b.ReportMetric(max(peak, resident), "leader-peak-MiB")
}

// usage returns a process's CPU time so far, and its largest resident set in MiB. It needs Linux.
func usage(b *testing.B, p *harness.Process) (cpu time.Duration, peak float64) {
	scan := func(file, after string, skip int, into ...any) {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.Pid(), file))
		testkit.Check(b, err)
		_, rest, _ := strings.Cut(string(text), after)
		_, err = fmt.Sscan(strings.Join(strings.Fields(rest)[skip:], " "), into...)
		testkit.Check(b, err)
	}
	var user, system int64 // in hundredths of a second
	scan("stat", ") ", 11, &user, &system)
	scan("status", "VmHWM:", 0, &peak)
	return time.Duration(user+system) * 10 * time.Millisecond, peak / 1024
}
