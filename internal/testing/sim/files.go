package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// clashingName is what the tasks of a job with a clash write, until their code is changed.
const clashingName = "clash"

// varyFiles has the tasks of some stages publish files besides their parts.
func (w *world) varyFiles(j *jobScenario) {
	if w.chance(0.5) {
		return
	}
	j.stagesWithFiles = map[int32]bool{}
	for i, st := range j.spec.Stages {
		if (st.Kind == model.Stage_KIND_MAP || st.Kind == model.Stage_KIND_REDUCE) && w.chance(0.6) {
			j.stagesWithFiles[int32(i)] = true
		}
	}
	j.clashes = w.chance(0.3)
	j.lingers = j.spec.Policy.Backups && w.chance(0.8)
}

// stageFiles follows an attempt's success. Nondeterministic code may write other files each time, or none, even
// where its shuffle file stays the same.
func (a *attempt) stageFiles() *model.StagedFiles {
	k, j := a.worker, a.job
	if !j.stagesWithFiles[a.Stage] || !a.stage().Kind.RunsCode() || k.chance(j.nondeterminism/3) {
		return nil
	}
	a.files = []string{fmt.Sprintf("%d/%d", a.Stage, a.Task)}
	if j.clashes && a.stage().Bundle == "" && a.Task < 2 && !k.chance(j.nondeterminism/2) {
		a.files = append(a.files, clashingName)
	}
	return &model.StagedFiles{Count: int64(len(a.files)), Bytes: taskBytes, Digest: k.random.Uint64()}
}

func (a *attempt) isRerun() bool {
	b := a.worker.check.jobs[a.Job]
	return b.Spec.Has(a.TaskID()) && b.task(a.TaskID()).winner.GetLost()
}

// loadsAllWinners reports whether a worker would ask for the winners of every stage, and not only of those that it reads.
func (a *attempt) loadsAllWinners() bool {
	return a.Check || a.WithFiles || a.job.spec.Incremental && a.stage().Kind == model.Stage_KIND_COMMIT
}

// checkWinners makes the real check of what the attempt has been told. It returns nil unless that is a check, and refuses.
func (a *attempt) checkWinners() *model.Problem {
	if !a.Check {
		return nil
	}
	type file struct {
		name string
		task model.TaskID
	}
	var files []file
	for _, staged := range a.listed() {
		for _, name := range staged.files {
			files = append(files, file{name, staged.TaskID()})
		}
	}
	slices.SortStableFunc(files, func(x, y file) int { return strings.Compare(x.name, y.name) })
	err := a.spec().CheckWinners(a.allWinners, func(yield func(string, model.TaskID) bool) {
		for _, f := range files {
			if !yield(f.name, f.task) {
				return
			}
		}
	})
	if err == nil {
		return nil
	}
	a.worker.note("check refused", a.Attempt)
	a.job.refused = true
	return model.AsProblem(err, model.Problem_CLASS_PERMANENT)
}

// listed returns the attempts whose lists of files this one reads.
func (a *attempt) listed() (staged []*attempt) {
	for _, winner := range slices.Concat(a.allWinners...) {
		if winner.Result.Files != nil {
			source := a.worker.check.opened(a, winner.Claim)
			require(winner.Result.Files.Digest == source.outcome.Result.Files.GetDigest(), "%v is given another list than that of %v", a, source)
			staged = append(staged, source)
		}
	}
	return staged
}

// winnersFiles returns the attempt that really staged each file of the present winners, and whether two have one name.
func (c *checker) winnersFiles(b *jobHistory) (files map[string]*attempt, clash bool) {
	files = map[string]*attempt{}
	for _, tasks := range b.tasks {
		for _, t := range tasks {
			if t.winner == nil {
				continue
			}
			run := c.attempts[t.winner.Claim.Attempt]
			for _, name := range run.files {
				clash = clash || files[name] != nil
				files[name] = run
			}
		}
	}
	return files, clash
}

// maySeal demands that nothing is left to refuse once a job can no longer be fixed.
func (c *checker) maySeal(b *jobHistory) {
	files, clash := c.winnersFiles(b)
	require(b.allWon(b.commit()), "promise 6: %s is sealed before every task has a winner", b.Id)
	require(!clash, "%s is sealed with two files of one name", b.Id)
	if len(files) > 0 && c.w.job(b.Id).refused {
		c.w.reached["sealed after a refusal"]++
	}
}

// checkPassed notes a check that has ended without a refusal. Only such a claim may go without an outcome.
func (c *checker) checkPassed(d *storedChange, held *claim) bool {
	if !held.Check || held.report == nil || held.report.Problem != nil {
		return false
	}
	if d.record.GetSealed() {
		c.w.reached["check sealed"]++
	} else {
		c.w.reached["check outdated"]++
	}
	return true
}

// publishedFiles demands that a commit publishes the winners' files, all of them and no others.
func (c *checker) publishedFiles(b *jobHistory, run *attempt) {
	published := map[string]*attempt{}
	for _, staged := range run.listed() {
		require(!c.claims[staged.Attempt].discarded, "promise 6: %v publishes the files of %v, which were discarded", run, staged)
		for _, name := range staged.files {
			published[name] = staged
		}
		if b.task(staged.TaskID()).winner.GetLost() {
			c.w.reached["lost winner's files published"]++
		}
		if staged.Revision != b.Revision {
			c.w.reached["kept files published"]++
		}
	}
	want, _ := c.winnersFiles(b)
	require(maps.Equal(published, want), "promise 6: %v publishes %v, and the winners have staged %v", run, published, want)
	if len(want) > 0 && b.invalidatedFiles {
		c.w.reached["files published after an invalidation"]++
	}
}
