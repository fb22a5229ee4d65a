package storagetest

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A Medium is one new output on some kind of storage. It is all that the scenarios know of that kind.
type Medium interface {
	// Connect returns the output for one process, which runs next. That calls pause before each operation that another
	// process could tell from the next one, and does nothing else until pause returns.
	Connect(pause func(op string)) storage.Output
	// Result returns the text of every file but the jobs' own and the kept ones, by name.
	Result() map[string]string
	// Write makes a file, as a stranger would.
	Write(name, text string)
	// Owners returns the jobs that own the output.
	Owners() []string
	// Litter returns the names of all else that is there.
	Litter() []string
	// FencesParts says that a commit attempt which has been superseded cannot even publish a winner's part.
	FencesParts() bool
	// Remove deletes the output.
	Remove()
}

// A world runs processes on one output, one operation at a time, and checks the protocol's promises after each.
type world struct {
	t *testing.T
	Medium
	// shown and owners are the result and the owners after the last operation.
	shown   map[string]string
	owners  []string
	jobs    map[string]*trialJob
	history []string
	// hasStranger says that the output has the file strangerName, which Result leaves out.
	hasStranger bool
}

func newWorld(t *testing.T, medium Medium) *world {
	return &world{t: t, Medium: medium, jobs: map[string]*trialJob{}}
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(w.history, "\n"))
}

// strangerName lies in a directory that results with files use too.
const strangerName, strangerText = "shared/stranger", "not Sheaf's"

// strangerWrites comes after a client's looks at the output, since those would refuse it.
func strangerWrites(p *actor) error {
	p.world.Write(strangerName, strangerText)
	p.world.hasStranger = true
	return nil
}

// Result is the medium's, having checked that the stranger's file is unharmed.
func (w *world) Result() map[string]string {
	result := w.Medium.Result()
	if w.hasStranger && result[strangerName] != strangerText {
		w.failf("the stranger's file is gone or changed")
	}
	delete(result, strangerName)
	return result
}

// A process stands still before an operation, until it is stepped.
type process struct {
	*actor
	next  func() (op string, more bool)
	op    string
	going bool
	err   error
}

// start runs a process up to its first operation. A scenario runs each of its processes to the end.
func (w *world) start(job *trialJob, work act) *process {
	p := &process{actor: &actor{trialJob: job, world: w}}
	p.next, _ = iter.Pull(func(yield func(string) bool) {
		p.output = w.Connect(func(op string) { yield(op) })
		p.err = work(p.actor)
	})
	w.jobs[job.id] = job
	p.op, p.going = p.next()
	return p
}

// prepare does work that no other process overlaps, and that is not under test.
func (w *world) prepare(job *trialJob, work act) {
	w.jobs[job.id] = job
	testkit.Check(w.t, work(&actor{output: w.Connect(func(string) {}), trialJob: job, world: w}))
	w.shown = w.Result()
	w.owners = w.Owners()
}

// step does up to n operations, and reports whether more are left.
func (p *process) step(n int) bool {
	for w := p.world; n > 0 && p.going; n-- {
		w.history = append(w.history, fmt.Sprintf("  %s %s: %s", p.id, p.attempt, p.op))
		p.op, p.going = p.next()
		w.check(p.actor)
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
func (w *world) check(by *actor) {
	shown := w.Result()
	owners := w.Owners()
	if len(owners) > 1 {
		w.failf("the output has the owners %q", owners)
	}
	for _, was := range w.owners {
		// An emptied directory of a job that is releasing may be removed by anyone.
		if !slices.Contains(owners, was) && !w.jobs[was].releasing && by.replaces != was {
			w.failf("%s took the output from %s", by.id, was)
		}
	}
	if !maps.Equal(shown, w.shown) {
		w.checkChange(by, shown)
		w.checkNoOrphan(shown)
	}
	w.shown = shown
	w.owners = owners
}

func (w *world) checkChange(by *actor, shown map[string]string) {
	_, wasFinished := w.shown[storage.SuccessName]
	_, finished := shown[storage.SuccessName]
	switch {
	case !by.ready || by.attempt == "":
		w.failf("%s changed the result before its own was ready", by.id)
	case !slices.Equal(w.owners, []string{by.id}):
		w.failf("%s changed the result, and the owners were %q", by.id, w.owners)
	case model.CompareAttempts(by.attempt, by.lastMover) < 0:
		if !w.FencesParts() && !finished && onlyPublishes(by.result(), w.shown, shown) {
			return
		}
		w.failf("attempt %s changed the result after %s had", by.attempt, by.lastMover)
	case wasFinished && (!by.overwrite || maps.Equal(w.shown, by.result())):
		w.failf("%s changed a finished result", by.id)
	case finished && !maps.Equal(shown, by.result()):
		w.failf("%s stands beside %q", storage.SuccessName, shown)
	}
	for file := range by.manifest.All() {
		if file.Stays && shown[file.Name] != w.shown[file.Name] {
			w.failf("%s changed %s, which stays", by.id, file.Name)
		}
	}
	by.lastMover = by.attempt
}

// checkNoOrphan demands that, were the commit killed now, the next job could tell that all its files are Sheaf's.
func (w *world) checkNoOrphan(shown map[string]string) {
	isKnown := storage.IsPartName
	if text, ok := shown[storage.ManifestName]; ok {
		files, err := storage.ReadManifestJSON(storage.ManifestName, strings.NewReader(text))
		if err != nil {
			w.failf("%v", err)
		}
		isKnown = files.Names().HasFile
	}
	for name := range shown {
		if name != storage.SuccessName && name != storage.ManifestName && !isKnown(name) {
			w.failf("nothing shows that %s is Sheaf's", name)
		}
	}
}

// onlyPublishes reports whether all that has changed is now as it is in the result.
func onlyPublishes(result, before, after map[string]string) bool {
	for name, text := range after {
		if text != before[name] && text != result[name] {
			return false
		}
	}
	return len(after) >= len(before)
}

func (w *world) wantResult(job *trialJob) {
	if got := w.Result(); !maps.Equal(got, job.result()) {
		w.failf("%s has succeeded, and the result is %q", job.id, got)
	}
}

// wantOnly checks an output that nobody will touch again.
func (w *world) wantOnly(job *trialJob) {
	w.wantResult(job)
	rest, kept := slices.Sorted(slices.Values(w.Litter())), slices.Sorted(slices.Values(job.keptNames()))
	if !slices.Equal(rest, kept) {
		w.failf("the output also holds %q, and should keep %q", rest, kept)
	}
	if job.maps > 0 {
		w.wantIndex(job)
	}
}
