package sim

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed; without -runs, the only one, and its transcript is printed")
	runs      = flag.Uint64("runs", 0, "how many seeds to run")
)

const (
	defaultRuns = 1500
	// shownLines is how much of a failure's transcript is printed unasked.
	shownLines = 60
)

// cases must all be reached, or passing proves little.
var cases = []string{
	"message dropped", "message doubled", "message delayed", "caller hung up", "stale reply", "reply of a deposed leader",
	"leader crashed", "leader frozen", "leader cut off", "outage of all coordinators", "attempt outlived its leader",
	"write in doubt", "write in doubt applied", "write fenced", "refusal", "winners asked of a deposed leader", "compared with the store",
	"worker crashed", "worker frozen", "lease expired", "lease cut short", "attempt lost", "joined again", "worker drained", "worker stopped", "left",
	"disk full", "every worker unfit", "scratch wiped", "file damaged", "file discarded",
	"lose", "lose many", "made again the same", "invalidated", "claim invalidated", "later step invalidated", "seal over a claim",
	"file outlived its worker", "stayed for its files", "loser's file dropped", "serving worker blamed", "reader blamed", "no path between workers",
	"task killed its worker", "task killed another job's", "ran alone", "isolated attempt won", "job failed for killing workers", "loss not counted",
	"unneeded file deleted", "unneeded file named again", "kept file unneeded",
	"check sealed", "check refused", "sealed after a refusal", "check outdated",
	"lost winner's files published", "kept files published", "files published after an invalidation",
	"reused from the last run", "reused from an earlier revision", "known result damaged", "staying parts checked",
	"backup", "backup won", "attempt cancelled", "preempted", "claimed ahead",
	"priority went first", "overtaken", "recalled", "ran at its limit",
	"submitted again", "job succeeded", "job failed", "job cancelled", "cancel after seal", "retry", "collected",
	"spec changed", "new spec kept a stage", "new spec kept changed code", "new spec has other stages", "new spec lost a race",
}

// TestSeeds is what scripts/simulate runs.
func TestSeeds(t *testing.T) {
	if *firstSeed != 0 && *runs == 0 {
		if _, err := Run(*firstSeed, os.Stdout); err != nil {
			t.Fatal(err)
		}
		return
	}
	first := max(*firstSeed, 1)
	count := *runs
	if count == 0 {
		count = defaultRuns
	}
	seeds, failed := runSeeds(first, count)
	if len(failed) > 0 {
		t.Fatal(explain(slices.Min(failed)))
	}
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(seeds)) {
		fmt.Fprintf(&table, "\n%8d  %s", seeds[name], name)
	}
	t.Logf("seeds %d to %d pass. So many of them reached each case:%s", first, first+count-1, &table)
	for _, name := range cases {
		if count >= defaultRuns && seeds[name] == 0 {
			t.Errorf("no seed reached the case %q", name)
		}
	}
}

// runSeeds uses every core, until a seed fails. It counts the seeds that reach each case.
func runSeeds(first, count uint64) (seeds map[string]int, failed []uint64) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // A seed leaves only garbage.
	seeds = map[string]int{}
	var taken atomic.Uint64
	var mu sync.Mutex
	var cores sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		cores.Go(func() {
			for n := taken.Add(1); n <= count; n = taken.Add(1) {
				reached, err := Run(first+n-1, nil)
				mu.Lock()
				for name := range reached {
					seeds[name]++
				}
				if err != nil {
					failed = append(failed, first+n-1)
					taken.Store(count)
				}
				mu.Unlock()
			}
		})
	}
	cores.Wait()
	return seeds, failed
}

func explain(seed uint64) string {
	var transcript strings.Builder
	_, err := Run(seed, &transcript)
	lines := slices.Collect(strings.Lines(transcript.String()))
	return fmt.Sprintf("the end of the transcript:\n%s\nseed %d fails %v\nTo replay it: scripts/simulate --seed %d",
		strings.Join(lines[max(len(lines)-shownLines, 0):], ""), seed, err, seed)
}

func TestASeedDecidesEverything(t *testing.T) {
	transcripts := map[string]bool{}
	for seed := range uint64(50) {
		var first, second strings.Builder
		told, _ := Run(seed, &first)
		_, _ = Run(seed, &second)
		if first.String() != second.String() {
			t.Fatalf("seed %d gives two transcripts", seed)
		}
		if silent, _ := Run(seed, nil); !maps.Equal(silent, told) {
			t.Fatalf("seed %d runs differently with a transcript:\n%v\n%v", seed, silent, told)
		}
		transcripts[first.String()] = true
	}
	if len(transcripts) != 50 {
		t.Errorf("50 seeds give %d transcripts", len(transcripts))
	}
}
