//go:build linux

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const (
	faultsPerRun = 20
	leastStruck  = 12
	tick         = 40 * time.Millisecond
	// patience is how long a run may go without work in flight, and how long its jobs may take once all is healed.
	patience = 2 * time.Minute
)

var (
	coordinatorNames = []string{"c1", "c2", "c3"}
	workerNames      = []string{"w1", "w2", "w3", "w4"}
	hostNames        = slices.Concat(coordinatorNames, workerNames, []string{"client"})
)

// A run is one seed's cluster, jobs and faults. The test's goroutine does everything, a step at a time.
type run struct {
	t     *testing.T
	ctx   context.Context
	seed  uint64
	began time.Time
	// longestStall is the longest that the machine has kept this process waiting.
	longestStall func() time.Duration

	s       *harness.Sandbox
	cluster *harness.Cluster
	// Without the privilege, network and all disks are nil.
	network               *harness.Network
	outputs               *harness.Disk
	outputsFull           int
	bucket                *bucket
	coordinators, workers []*node
	// fence is the latest that a coordinator has logged.
	fence int64

	lanes []*lane
	jobs  []*expectedJob
	tasks taskLog
	blows []*blow
	// calm says that every fault has been healed, and no more will come.
	calm bool

	journal strings.Builder
	seen    sights
	kept    string
}

func (r *run) setUp() {
	r.longestStall = testkit.WatchStalls(r.t)
	r.s = harness.New(r.t)
	if harness.CanNetwork() == nil {
		r.network = harness.NewNetwork(r.t, append([]string{bucketHost}, hostNames...)...)
		r.s = r.s.On(r.network.Host("client"))
	}
	r.cluster = r.s.InitCluster(len(coordinatorNames))
	r.cluster.LogDir = r.s.Path("logs")
	r.bucket = r.serveBucket()
	r.cluster.AddEnv(r.bucket.Env()...)
	r.s.Write("logs/journal", "")
	r.outputs = r.disk(r.s.Path("out"))
	for _, name := range coordinatorNames {
		r.coordinators = append(r.coordinators, r.newNode(name, r.cluster.DataDir(name), func() *harness.Process {
			return r.cluster.StartCoordinator(name)
		}))
	}
	for _, name := range workerNames {
		scratch := r.s.Path("scratch/" + name)
		r.workers = append(r.workers, r.newNode(name, scratch, func() *harness.Process {
			return r.cluster.StartWorkerOn(name, "--slots", "2", "--scratch", scratch)
		}))
	}
	r.tasks.open(r)
	for i, kind := range jobKinds {
		if _, err := exec.LookPath("python3"); err != nil && kind.python != "" {
			fmt.Printf("left out: the job %s: %v\n", kind.name, err)
			continue
		}
		r.lanes = append(r.lanes, &lane{kind: kind, rng: rand.New(rand.NewPCG(r.seed, uint64(i+1)))})
	}
	// This comes after the processes have ended, and before the disks go.
	r.t.Cleanup(r.keepFiles)
}

func (r *run) disk(dir string) *harness.Disk {
	if harness.CanMount() != nil {
		return nil
	}
	return harness.NewDisk(r.t, dir)
}

// step lets a moment pass, and does what is due.
func (r *run) step() {
	time.Sleep(tick)
	r.stopIfInterrupted()
	r.tasks.update(r)
	for _, b := range r.blows {
		if !b.over && (time.Now().After(b.until) || b.enough != nil && b.enough()) {
			b.end()
		}
	}
	for _, n := range r.nodes() {
		r.supervise(n)
	}
	for _, l := range r.lanes {
		r.tend(l)
	}
}

func (r *run) stopIfInterrupted() {
	if r.ctx.Err() != nil {
		r.t.SkipNow()
	}
}

func (r *run) await(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); r.step() {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// storm deals faults from shuffled decks. One that finds no work to strike stays on top until it does.
func (r *run) storm(possible []*fault) {
	rng := rand.New(rand.NewPCG(r.seed, 0))
	var deck []*blow
	r.strikePythonFirst(possible, rng)
	for len(r.blows) < faultsPerRun {
		if len(deck) < len(possible)/2 {
			for _, i := range rng.Perm(len(possible)) {
				deck = append(deck, &blow{fault: possible[i], r: r, choice: rng.Int(), rng: rand.New(rand.NewPCG(rng.Uint64(), 0))})
			}
		}
		var top int
		r.await("there is work in flight", func() bool {
			top = slices.IndexFunc(deck, (*blow).deal)
			return top >= 0
		})
		deck = slices.Delete(deck, top, top+1)
		next := time.Now().Add(span{0.1, 0.7}.pick(rng))
		r.await("the next fault is due", func() bool { return time.Now().After(next) })
	}
	r.await("every fault is healed", func() bool {
		return !slices.ContainsFunc(r.blows, func(b *blow) bool { return !b.over })
	})
}

// settle sees the jobs through, and stops the cluster.
func (r *run) settle() {
	r.note("calm")
	r.calm = true
	r.bucket.hurry()
	r.s.Write("box/calm", "")
	r.await("every job has ended", func() bool {
		return !slices.ContainsFunc(r.jobs, func(j *expectedJob) bool { return !j.finished })
	})
	r.await("a coordinator that lost its disk is replaced", func() bool {
		return !slices.ContainsFunc(r.coordinators, func(n *node) bool { return n.wiped && !n.replaced })
	})
	r.await("no task runs", func() bool { return len(r.tasks.running) == 0 })
	r.stopCluster()
}

func (r *run) note(format string, args ...any) {
	fmt.Fprintf(&r.journal, "%s %s\n", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *run) keepFiles() {
	if !r.t.Failed() && !*keep {
		return
	}
	r.s.Write("logs/journal", r.journal.String())
	for key, text := range r.bucket.Contents("") {
		r.s.Write("bucket/"+key, text)
	}
	var err error
	r.kept, err = os.MkdirTemp("", fmt.Sprintf("sheaf-chaos-%d-", r.seed))
	r.must(err)
	sources := []string{r.s.Dir + "/."}
	for _, n := range r.coordinators {
		sources = append(sources, n.dir)
	}
	if text, err := exec.Command("cp", slices.Concat([]string{"-a"}, sources, []string{r.kept})...).CombinedOutput(); err != nil {
		r.t.Errorf("keeping the run's files: %v: %s", err, text)
	}
}

// A span is a range of seconds.
type span struct{ from, to float64 }

func (s span) pick(rng *rand.Rand) time.Duration {
	return time.Duration((s.from + rng.Float64()*(s.to-s.from)) * float64(time.Second))
}
