//go:build linux

package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// These are for the incremental kind of job. It has one output for the whole run, and makes that in rounds: at least two,
// and more while the storm lasts. Each round adds a file to the input, and spoils one that the round before has kept.

const keptDir, keptIndex = ".sheaf-kept", "index"

// rounds is what an incremental job needs for its next round.
type rounds struct {
	source   place
	inputDir string
	// files counts the input's files, finished the rounds, and flips the faults that were aimed at kept files.
	files, finished, flips int
	// due says that the next round has yet to be set up.
	due bool
}

// addFile puts lines in a file that comes before all the others, so that their tasks' places shift.
func (j *expectedJob) addFile(lines []string) {
	j.rounds.files++
	j.rounds.source.Write(fmt.Sprintf("%s/%d", j.rounds.inputDir, 999-j.rounds.files), strings.Join(lines, "\n")+"\n")
}

// endRound reports whether that was the last.
func (r *run) endRound(j *expectedJob) bool {
	j.rounds.finished++
	j.rounds.due = j.rounds.finished < 2 || len(r.blows) < faultsPerRun
	return !j.rounds.due
}

func (r *run) beginRound(j *expectedJob, rng *rand.Rand) {
	lines := randomLines(rng, linesPerTask)
	j.addFile(lines)
	j.input, j.tries, j.rounds.due = slices.Concat(lines, j.input), 0, false

	dir := j.output + "/" + keptDir + "/"
	kept := j.place.Contents(dir)
	if j.rounds.finished == 1 {
		delete(kept, keptIndex) // So that at least one round must reuse something.
	}
	name := slices.Sorted(maps.Keys(kept))[rng.IntN(len(kept))]
	text := []byte(kept[name])
	if at := rng.IntN(len(text)); rng.IntN(2) == 0 {
		text[at] ^= 1 << rng.IntN(8)
	} else {
		text = text[:at]
	}
	r.note("spoiled %s%s", dir, name)
	j.place.Write(dir+name, string(text))
}

// keptOutput is mapOutput for a file that is kept.
func keptOutput(b *blow) {
	for _, t := range b.r.inFlight(func(t task) bool { return t.job.incremental && strings.HasPrefix(t.name, "map/") }) {
		files, _ := filepath.Glob(b.r.s.Path(t.job.output + "/" + keptDir + "/*.*"))
		for _, b.file = range oneOf(b, files) {
			b.tasks = []task{t}
			t.job.rounds.flips++
			return
		}
	}
}

// keptLost allows for a file that an attempt has reused, and that so has another's name.
var keptLost = proof{"a winner with that file was marked lost", func(b *blow, audit *audit) bool {
	for _, a := range audit.attempts {
		if a.lost && strings.HasSuffix(b.file, "."+a.outcome.Maker().Attempt) {
			return true
		}
	}
	return false
}}

// keptParts is place.Parts for an output that also has the kept directory.
func (r *run) keptParts(j *expectedJob) []string {
	parts := j.place.peek(j.output, "")
	files := j.place.Contents(j.output + "/")
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, keptDir+"/") })
	if _, finished := files[success]; !finished || len(files) != len(parts)+1 {
		r.t.Fatalf("%s holds %q", j.output, slices.Sorted(maps.Keys(files)))
	}
	return parts
}

// checkRounds wants the last round's result, no file kept that it does not use, and proof that maps were reused.
func (r *run) checkRounds(j *expectedJob, stored []*model.Job, audit *audit) {
	if len(stored) != j.rounds.finished {
		r.t.Fatalf("the store has %d jobs for the %d rounds of %s", len(stored), j.rounds.finished, j.output)
	}
	slices.SortFunc(stored, func(a, b *model.Job) int { return cmp.Compare(a.SubmittedAt, b.SubmittedAt) })
	r.checkFinished(j, stored[len(stored)-1].Summary.GetCounters())
	if kept := len(j.place.Contents(j.output + "/" + keptDir + "/")); kept != j.rounds.files+1 {
		r.t.Errorf("%s keeps %d files for %d maps and the index", j.output, kept, j.rounds.files)
	}

	// The second round has one new map, and one whose file was spoiled. Faults may have spoiled more.
	reused := map[int32]bool{}
	for name, a := range audit.attempts {
		isOwn := slices.ContainsFunc(stored, func(job *model.Job) bool { return job.Id == a.outcome.GetClaim().GetJob() })
		if !isOwn || !a.won || a.outcome.Result.GetOrigin() == nil {
			continue
		}
		r.seen.reused++
		if slices.ContainsFunc(r.tasks.ran, func(t task) bool { return t.attempt == name }) {
			r.t.Errorf("attempt %s has reused a result, and yet ran its command", name)
		}
		if a.outcome.Claim.Job == stored[1].Id && a.outcome.Claim.Stage == 0 {
			reused[a.outcome.Claim.Task] = true
		}
	}
	if least := mapTasks - 1 - j.rounds.flips; len(reused) < least {
		r.t.Errorf("the second round of %s reused %d maps, and not %d", j.output, len(reused), least)
	}
}
