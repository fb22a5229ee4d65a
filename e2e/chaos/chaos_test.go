//go:build linux

package chaos

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	runs      = flag.Uint64("runs", 1, "how many seeds to run")
	keep      = flag.Bool("keep", false, "keep the logs and data of runs that pass too")
)

func TestMain(m *testing.M) {
	harness.OwnMounts()
	harness.Main(m)
}

func TestChaos(t *testing.T) {
	t.Parallel()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	sum := &totals{began: time.Now(), dealt: map[string]int{}, struck: map[string]int{}}
	t.Cleanup(func() {
		sum.print()
		if ctx.Err() != nil {
			t.Error("interrupted")
		}
		stop()
	})
	possible := slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool {
		if f.needs != nil && f.needs() != nil {
			fmt.Printf("left out: %s: %v\n", f.name, f.needs())
			return true
		}
		return false
	})
	for i := range *runs {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			r := &run{t: t, ctx: ctx, seed: seed, began: time.Now()}
			r.stopIfInterrupted()
			t.Cleanup(func() { sum.add(r) })
			r.setUp()
			r.storm(possible)
			r.settle()
			r.judge()
		})
	}
}

// totals sums up the runs.
type totals struct {
	mu            sync.Mutex
	began         time.Time
	dealt, struck map[string]int
	passed, jobs  int
	failed        []uint64
	seen          sights
}

func (s *totals) add(r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.t.Failed() {
		s.failed = append(s.failed, r.seed)
		fmt.Printf("seed %d: FAILED; its logs and data are in %s; repeat it with scripts/chaos --seed %[1]d\n", r.seed, r.kept)
		return
	} else if r.t.Skipped() {
		return
	}
	s.passed++
	s.jobs += len(r.jobs)
	s.seen.add(r.seen)
	for _, b := range r.blows {
		s.dealt[b.name]++
		if b.struck {
			s.struck[b.name]++
		}
	}
	fmt.Printf("seed %d: passed in %.0f s; %d jobs; %d of %d faults struck\n",
		r.seed, time.Since(r.began).Seconds(), len(r.jobs), r.struck(), len(r.blows))
	if r.kept != "" {
		fmt.Printf("seed %d: its logs and data are in %s\n", r.seed, r.kept)
	}
}

func (s *totals) print() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFAULT\tDEALT\tSTRUCK\tEVIDENCE")
	var dealt, struck int
	for _, f := range faults {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", f.name, s.dealt[f.name], s.struck[f.name], f.proof.says)
		dealt, struck = dealt+s.dealt[f.name], struck+s.struck[f.name]
	}
	fmt.Fprintf(table, "all\t%d\t%d\t\n", dealt, struck)
	table.Flush()
	fmt.Printf("\n%d of %d seeds passed in %.0f s, with %d jobs.\n%v\n", s.passed, *runs, time.Since(s.began).Seconds(), s.jobs, s.seen)
	if len(s.failed) > 0 {
		fmt.Println("Seeds that failed:", slices.Sorted(slices.Values(s.failed)))
	}
}

// sights counts what an audit has seen, to show which of the hard paths a run took.
type sights struct{ revisions, terms, attempts, lost, voids, refused, failedJobs, outlived, joinsStruck, reused, pythonReruns int }

func (s *sights) add(t sights) {
	*s = sights{s.revisions + t.revisions, s.terms + t.terms, s.attempts + t.attempts, s.lost + t.lost, s.voids + t.voids,
		s.refused + t.refused, s.failedJobs + t.failedJobs, s.outlived + t.outlived, s.joinsStruck + t.joinsStruck,
		s.reused + t.reused, s.pythonReruns + t.pythonReruns}
}

func (s sights) String() string {
	return fmt.Sprintf("Audited %d revisions: %d terms, %d attempts, %d winners lost, %d voids, %d writes refused for an old fence, "+
		"%d jobs that failed and were run again, %d attempts that won under a later leader, %d attempts of joins cut short, "+
		"%d results reused, %d Python tasks run again.",
		s.revisions, s.terms, s.attempts, s.lost, s.voids, s.refused, s.failedJobs, s.outlived, s.joinsStruck, s.reused, s.pythonReruns)
}
