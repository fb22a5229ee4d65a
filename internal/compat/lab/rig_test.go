package lab_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A form is one of the lab's two command lines.
type form string

const (
	oldForm form = "old"
	newForm form = "new"
)

// A rig is the directories and processes of one test. The inputs lie in root, and workers run in work, below it.
type rig struct {
	t    *testing.T
	form form
	// reports is where the race detector writes, and varTmp is what the old form's processes see as /var/tmp.
	root, work, tmp, reports, varTmp string
	socket                           string
	inputs                           []string
	quick                            bool

	running sync.WaitGroup
	// firstExit is closed when any process of the job has ended.
	firstExit chan struct{}
	exitOnce  sync.Once
}

func newRig(t *testing.T, form form) *rig {
	r := &rig{
		t: t, form: form, root: t.TempDir(), tmp: t.TempDir(), reports: t.TempDir(), varTmp: t.TempDir(),
		quick: !*labTimings, firstExit: make(chan struct{}),
	}
	r.work, r.socket = filepath.Join(r.root, "work"), filepath.Join(r.varTmp, "socket")
	testkit.Check(t, os.Mkdir(r.work, 0o777))
	r.writeInputs()
	if form == oldForm {
		if text, err := r.command(r.work, "test", "-d", bin).CombinedOutput(); err != nil {
			t.Skipf("the old form has a fixed socket, so it needs a mount namespace of its own: %v: %s", err, text)
		}
		// What an earlier test would have left.
		r.socket = filepath.Join(r.varTmp, "5840-mr-0")
		testkit.Check(t, syscall.Mknod(r.socket, syscall.S_IFSOCK|0o600, 0))
		testkit.Check(t, os.WriteFile(filepath.Join(r.work, "mr-out-3"), []byte("stale 1\n"), 0o666))
	}
	t.Cleanup(func() {
		r.running.Wait()
		for _, name := range r.list(r.reports) {
			text, _ := os.ReadFile(filepath.Join(r.reports, name))
			t.Errorf("a data race:\n%s", text)
		}
	})
	return r
}

// writeInputs makes eight texts, with all that a reader of lines would be tempted to tidy.
func (r *rig) writeInputs() {
	size := 410_000
	if r.quick {
		size = 4000
	}
	syllables := strings.Fields("ba Ri to é Жу 麦 ka ß")
	gaps := []string{"", "", "", " ", " ", "\r\n", "\n", "\t", "7", "\xff", "'"}
	for i, title := range strings.Fields("barley maize millet oats rye sherlock spelt tom") {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		text := bytes.NewBufferString("\ufeff")
		for text.Len() < size+i {
			text.WriteString(gaps[random.IntN(len(gaps))] + syllables[random.IntN(len(syllables))])
		}
		name := "../" + title + ".txt"
		testkit.Check(r.t, os.WriteFile(filepath.Join(r.work, name), text.Bytes(), 0o666))
		r.inputs = append(r.inputs, name)
	}
}

func (r *rig) startCoordinator() *process {
	if r.form == oldForm {
		return r.start(r.work, "mrcoordinator", r.inputs...)
	}
	return r.start(r.root, "mrcoordinator", append([]string{r.socket}, r.inputs...)...)
}

// coordinator returns one that listens.
func (r *rig) coordinator() *process {
	p := r.startCoordinator()
	testkit.Await(r.t, "the coordinator listens", func() bool { return p.hasEnded() || rpc.Listening(r.socket) })
	return p
}

func (r *rig) worker(name string) *process {
	if r.form == oldForm {
		return r.start(r.work, "mrworker", plugin(name))
	}
	return r.start(r.work, "mrworker", plugin(name), r.socket)
}

// job runs a plugin on so many workers, and returns the output.
func (r *rig) job(name string, workers int) []string {
	coordinator := r.coordinator()
	for range workers {
		r.worker(name)
	}
	return r.finish(coordinator)
}

// finish returns the sorted output, which must be whole by the time that any process exits.
func (r *rig) finish(coordinator *process) []string {
	await(r.t, "a process exits", r.firstExit)
	early := r.output(r.work, 10)
	coordinator.exits(0, "")
	r.leavesNothing()
	r.equal(early, r.output(r.work, 10))
	return early
}

// leavesNothing waits for all processes to end by themselves.
func (r *rig) leavesNothing() {
	all := make(chan struct{})
	go func() {
		r.running.Wait()
		close(all)
	}()
	await(r.t, "all processes have ended", all)
	left := slices.Concat(r.list(r.tmp), r.list(r.varTmp), slices.DeleteFunc(r.list(r.work), func(name string) bool {
		return strings.HasPrefix(name, "mr-worker-") || strings.HasPrefix(name, "mr-out-")
	}))
	processes, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range processes {
		if dir, _ := os.Readlink(link); dir == r.work {
			left = append(left, link)
		}
	}
	r.equal(left, nil)
}

func (r *rig) output(dir string, partitions int) (lines []string) {
	var want []string
	for i := range partitions {
		want = append(want, filepath.Join(dir, fmt.Sprint("mr-out-", i)))
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "mr-out*"))
	r.equal(paths, want)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		testkit.Check(r.t, err)
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	slices.Sort(lines)
	return lines
}

func (r *rig) sequential(name string) []string {
	dir := filepath.Join(r.root, "sequential")
	testkit.Check(r.t, os.Mkdir(dir, 0o777))
	r.start(dir, "mrsequential", append([]string{plugin(name)}, r.inputs...)...).exits(0, "")
	return r.output(dir, 1)
}

func (r *rig) list(dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	testkit.Check(r.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// marks returns the files that plugins have left.
func (r *rig) marks(prefix string) []string { return starting(r.list(r.work), "mr-worker-"+prefix) }

func starting(all []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(text string) bool { return !strings.HasPrefix(text, prefix) })
}

func (r *rig) equal(got, want []string) {
	r.t.Helper()
	if !slices.Equal(got, want) {
		r.t.Fatalf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}
