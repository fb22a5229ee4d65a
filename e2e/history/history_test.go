package history

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

var (
	firstSeed = flag.Int("seed", 0, "the first seed")
	seeds     = flag.Int("seeds", 9, "how many seeds to try")
	steps     = flag.Int("steps", 6, "how many steps a history has")
)

const keptDir, keptIndex = ".sheaf-kept/", keptDir + "index"

func TestMain(m *testing.M) { harness.Main(m) }

func TestEveryHistoryEndsAsARunInAnEmptyDirectory(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		// The shapes take turns, and every other round is on S3.
		shape, onS3 := shapes[seed%len(shapes)], seed/len(shapes)%2 == 1
		t.Run(fmt.Sprintf("%d-%s", seed, shape.name), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed, shape, onS3)
			h.runAndCheck()
			for range *steps {
				h.changeSome()
				for h.rng.IntN(3) == 0 {
					h.kill()
					h.changeSome()
				}
				h.runAndCheck()
			}
		})
	}
}

// A history is one output, and all that happens to it.
type history struct {
	t   *testing.T
	rng *rand.Rand
	*shape
	s *harness.Sandbox
	// place holds the input and the outputs.
	place place

	now state
	// earlier holds the state of each run.
	earlier []state
	ledger  ledger
	// serial makes names, tags and times that no other has.
	serial int
	// lastJob made the output, and stopped says that a later one may have been killed.
	lastJob string
	stopped bool
}

func newHistory(t *testing.T, seed int, shape *shape, onS3 bool) *history {
	h := &history{t: t, rng: rand.New(rand.NewPCG(uint64(seed), 0)), shape: shape, s: harness.New(t)}
	h.place = directory{h.s, t}
	if onS3 {
		server := s3test.New(t)
		h.place, h.s.Env = bucket{server}, append(h.s.Env, server.Env()...)
	}
	h.now = state{files: map[string]file{}, turned: map[string]int{}}
	h.s.Write("box/log", "")
	for range 3 + h.rng.IntN(3) {
		h.add(1 + h.rng.IntN(8))
	}
	return h
}

// command writes the job's code as the knobs have it, and returns the arguments that run it.
func (h *history) command(output string) []string {
	return slices.Concat(h.job(h, h.now.turned), []string{
		"-i", h.place.locate("in"), "-o", h.place.locate(output), "--env", "BOX=" + h.s.Path("box"),
		"--incremental", "--json", "--slots", "2",
	})
}

// An outcome is what a run has said, left and logged.
type outcome struct {
	harness.Status
	Rejected  int `json:"rejected_count"`
	KeptBytes int `json:"kept_bytes"`

	published, kept map[string]string
	log             []entry
}

func (h *history) run(s *harness.Sandbox, output string) (o outcome) {
	said := s.Sheaf(h.command(output)...)
	if err := json.Unmarshal([]byte(said.Stdout), &o); err != nil {
		h.t.Fatal(err)
	}
	o.published, o.kept = h.filesOf(output)
	o.log = h.takeLog()
	h.t.Logf("%s: ran %v\n%s", output, o.log, said.Stderr)
	return o
}

// filesOf returns an output's files in two sets.
func (h *history) filesOf(output string) (published, kept map[string]string) {
	published, kept = h.place.Contents(output+"/"), map[string]string{}
	for name, text := range published {
		if strings.HasPrefix(name, keptDir) {
			kept[name] = text
			delete(published, name)
		}
	}
	return published, kept
}

func (h *history) runAndCheck() {
	got := h.run(h.s, "out")
	h.checkCauses(got.log)
	if h.hasNoMapCode && !h.stopped {
		h.checkReused(got.Stages[0])
	}

	// The reference has its own store too.
	elsewhere := *h.s
	elsewhere.Env = append(slices.Clone(h.s.Env), "XDG_STATE_HOME="+h.s.Path("reference-state"))
	want := h.run(&elsewhere, fmt.Sprint("reference/", h.next()))
	h.checkLogIsWhole(want.log)

	for _, name := range slices.Concat(slices.Sorted(maps.Keys(want.published)), slices.Sorted(maps.Keys(got.published))) {
		text, found := got.published[name]
		if wanted, belongs := want.published[name]; text != wanted || found != belongs {
			h.t.Fatalf("%s is %.300q (%t), and in an empty directory %.300q (%t)", name, text, found, wanted, belongs)
		}
	}
	if !maps.Equal(got.Counters, want.Counters) || got.Rejected != want.Rejected {
		h.t.Fatalf("it counted %v and rejected %d, and in an empty directory %v and %d", got.Counters, got.Rejected, want.Counters, want.Rejected)
	}

	// A run with nothing to do opens no kept file, and nor does a stage that a stopped job had finished.
	mended := got.ID != h.lastJob && !h.stopped
	if mended || h.ledger.damaged == 0 {
		h.checkKept(got, want)
	} else if got.ID != h.lastJob && len(got.kept) > len(want.kept) {
		h.t.Fatalf("it keeps %d files, and needs %d", len(got.kept), len(want.kept))
	}
	h.ledger.succeed(h.work(), mended)
	h.earlier = append(h.earlier, h.now.clone())
	h.lastJob, h.stopped = got.ID, false
}

// checkKept wants the reference's files under whatever names, and so none that is unused.
func (h *history) checkKept(got, want outcome) {
	if _, found := got.kept[keptIndex]; !found {
		h.t.Fatal("there is no index")
	}
	delete(got.kept, keptIndex)
	delete(want.kept, keptIndex)
	files := slices.Sorted(maps.Values(got.kept))
	if !slices.Equal(files, slices.Sorted(maps.Values(want.kept))) {
		h.t.Fatalf("it keeps\n%q\nand in an empty directory\n%q", got.kept, want.kept)
	}
	if size := len(strings.Join(files, "")); got.KeptBytes != size {
		h.t.Fatalf("it keeps %d bytes, and says %d", size, got.KeptBytes)
	}
}

func (h *history) next() int {
	h.serial++
	return h.serial
}

func pick[T any](h *history, from []T) T { return from[h.rng.IntN(len(from))] }

func pickKey[T any](h *history, from map[string]T) string {
	return pick(h, slices.Sorted(maps.Keys(from)))
}
