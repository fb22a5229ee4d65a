package storage

import (
	"flag"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A world runs processes on one output, one operation at a time, and checks the protocol's promises after each.
type world struct {
	t *testing.T
	medium
	// shown and holders are the result and the owners after the last operation.
	shown   map[string]string
	holders []string
	jobs    map[string]*trialJob
	history []string
	stops   []func()
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(w.history, "\n"))
}

// A process stands still before an operation, until it is stepped.
type process struct {
	*party
	next  func() (op string, more bool)
	op    string
	going bool
	err   error
}

type killed struct{}

func (w *world) start(job *trialJob, work act) *process {
	p := &process{party: &party{trialJob: job, world: w}}
	next, stop := iter.Pull(func(yield func(string) bool) {
		defer func() {
			if r := recover(); r != nil && r != (killed{}) {
				panic(r)
			}
		}()
		p.access = w.connect(func(op string) {
			if !yield(op) {
				panic(killed{})
			}
		})
		p.err = work(p.party)
	})
	w.jobs[job.id], w.stops, p.next = job, append(w.stops, stop), next
	p.op, p.going = next()
	return p
}

// prepare does work that no other process overlaps, and that is not under test.
func (w *world) prepare(job *trialJob, work act) {
	w.jobs[job.id] = job
	testkit.Check(w.t, work(&party{access: w.connect(func(string) {}), trialJob: job, world: w}))
	w.shown, w.holders = w.result(), w.owners()
}

// step does up to n operations, and reports whether more are left.
func (p *process) step(n int) bool {
	for w := p.world; n > 0 && p.going; n-- {
		w.history = append(w.history, fmt.Sprintf("  %s %s: %s", p.id, p.attempt, p.op))
		p.op, p.going = p.next()
		w.check(p.party)
	}
	return p.going
}

func (p *process) finish() error {
	if p.step(1000) {
		p.world.failf("%s does not end", p.id)
	}
	return p.err
}

// check follows each operation.
func (w *world) check(by *party) {
	shown, holders := w.result(), w.owners()
	if len(holders) > 1 {
		w.failf("the output has the owners %q", holders)
	}
	for _, was := range w.holders {
		// An emptied directory of a job that is releasing may be removed by anyone.
		if !slices.Contains(holders, was) && !w.jobs[was].releasing && by.replaces != was {
			w.failf("%s took the output from %s", by.id, was)
		}
	}
	if !maps.Equal(shown, w.shown) {
		w.checkChange(by, shown)
	}
	w.shown, w.holders = shown, holders
}

func (w *world) checkChange(by *party, shown map[string]string) {
	_, wasFinished := w.shown[successName]
	switch _, finished := shown[successName]; {
	case !by.ready || by.attempt == "":
		w.failf("%s changed the result before its own was ready", by.id)
	case !slices.Equal(w.holders, []string{by.id}):
		w.failf("%s changed the result, and the owners were %q", by.id, w.holders)
	case model.CompareAttempts(by.attempt, by.lastMover) < 0:
		if _, finished := shown[successName]; !w.fencesParts() && !finished && placesOnly(by.result(), w.shown, shown) {
			return
		}
		w.failf("attempt %s changed the result after %s had", by.attempt, by.lastMover)
	case wasFinished && (!by.overwrite || maps.Equal(w.shown, by.result())):
		w.failf("%s changed a finished result", by.id)
	case finished && !maps.Equal(shown, by.result()):
		w.failf("%s vouches for %q", successName, shown)
	}
	by.lastMover = by.attempt
}

// placesOnly reports whether all that has changed is now as it is in the result.
func placesOnly(result, before, after map[string]string) bool {
	for name, text := range after {
		if text != before[name] && text != result[name] {
			return false
		}
	}
	return len(after) >= len(before)
}

func (w *world) wantResult(job *trialJob) {
	if got := w.result(); !maps.Equal(got, job.result()) {
		w.failf("%s has succeeded, and the result is %q", job.id, got)
	}
}

// wantOnly checks an output that nobody will touch again.
func (w *world) wantOnly(job *trialJob) {
	w.wantResult(job)
	if len(w.litter()) > 0 {
		w.failf("the output also holds %q", w.litter())
	}
}

var every = flag.Bool("every", false, "stop at every operation on S3 too, which takes minutes")

// explore runs a scenario on each medium with its first process stopped after 0, 1, 2… operations, until that comes
// too late. With nested set, it does the same to the second process at each of those points; otherwise the second
// runs to its end. The scenario starts both and gets them back, stopped.
func explore(t *testing.T, nested bool, scenario func(w *world, stopFirst, stopSecond func(*process))) {
	t.Parallel()
	for name, kind := range media {
		if *every {
			kind.firstStride, kind.secondStride = 1, 1
		}
		t.Run(name, func(t *testing.T) { kind.explore(t, nested, scenario) })
	}
}

func (k kindOfMedium) explore(t *testing.T, nested bool, scenario func(w *world, stopFirst, stopSecond func(*process))) {
	runs := 0
	for first, firstLeft := 0, true; firstLeft; first += k.firstStride {
		for second, secondLeft := first%k.secondStride, true; secondLeft; second += k.secondStride {
			m, remove := k.open(t)
			w := &world{t: t, medium: m, jobs: map[string]*trialJob{}}
			func() {
				defer remove()
				defer func() {
					for _, stop := range w.stops {
						stop()
					}
				}()
				scenario(w, func(p *process) { firstLeft = p.step(first) }, func(p *process) {
					if !nested {
						_ = p.finish() // The scenario judges it.
					}
					secondLeft = p.step(second)
				})
			}()
			runs++
		}
	}
	t.Logf("%d interleavings", runs)
	if runs < 2 {
		t.Error("there are no operations to stop at")
	}
}
