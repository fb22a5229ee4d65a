package sim

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// An attempt may reuse what an earlier revision of its job has made or, in an incremental job, what the run before has
// left with the output. The scheduler sees only a quick attempt whose files lie under another's name.

// harmless ends the name of code that differs from the code before it, and yet gives the same results.
const harmless = " to a comment"

// A fingerprint stands for a task's place, its code and the digests of what it reads.
type fingerprint string

func (a *attempt) fingerprint() fingerprint {
	text := fmt.Sprint(a.Stage, a.Task, a.stage().WritesParts, a.stage().Bundle)
	for _, source := range a.sources {
		text += fmt.Sprint(" ", source.outcome.Result.Digest)
	}
	return fingerprint(text)
}

// behaviour is the part of a stage's code that decides its results.
func behaviour(stage *model.Stage) string {
	if strings.HasSuffix(stage.Bundle, harmless) {
		return ""
	}
	return stage.Bundle
}

// varyReuse makes some jobs incremental.
func (w *world) varyReuse(j *jobScenario) {
	j.known = map[fingerprint]*attempt{}
	if w.chance(0.25) {
		j.spec.Incremental, j.spec.Shuffle = true, model.Shuffle_SHUFFLE_UNSPECIFIED
	}
}

// rememberWinners is what a client does before it revises a job.
func (c *checker) rememberWinners(j *jobScenario) {
	for _, tasks := range c.jobs[j.id].tasks {
		for _, t := range tasks {
			if run := c.attempts[t.winner.GetClaim().GetAttempt()]; run != nil && run.stage().Kind.RunsCode() && !run.onWorker() {
				j.known[run.fingerprint()] = run.maker()
			}
		}
	}
}

// maker returns the attempt that really wrote this one's files.
func (a *attempt) maker() *attempt {
	if a.reuses != nil {
		return a.reuses
	}
	return a
}

// reuse ends the attempt with a known result whose file is sound, and reports whether there is one.
func (a *attempt) reuse() bool {
	k, j := a.worker, a.job
	if j.known == nil || !a.stage().Kind.RunsCode() || k.unfit {
		return false
	}
	known, asked := j.known[a.fingerprint()]
	if !asked && j.spec.Incremental && a.stage().Bundle == "" && !a.isBuggy() && k.chance(0.7) {
		known = a.ofLastRun()
	}
	j.known[a.fingerprint()] = known
	if known == nil {
		return false
	}
	if known.damage != 0 {
		k.note("known result damaged", a.Attempt)
		return false
	}
	a.reuses = known
	k.after(k.lag(time.Millisecond), &k.process, func() { a.end(nil) })
	return true
}

// ofLastRun makes up the attempt that ran this task for an earlier job.
func (a *attempt) ofLastRun() *attempt {
	claim := proto.CloneOf(a.Claim)
	claim.Attempt = "last run's " + a.Attempt
	old := &attempt{Claim: claim, worker: a.worker, job: a.job, sources: a.sources, published: true}
	old.outcome = &model.Outcome{Claim: claim, Result: old.result()}
	return old
}

// reusedResult is result for an attempt that reuses another's.
func (a *attempt) reusedResult() *model.Result {
	a.files = a.reuses.files
	result := a.reuses.outcome.ForReuse()
	result.Origin.Published = a.reuses.published
	if a.reuses.published {
		a.worker.note("reused from the last run", a.Attempt)
	} else {
		a.worker.note("reused from an earlier revision", a.Attempt)
	}
	return result
}

// checkOrigin demands that a reader is told where a winner's files really are. An incremental job's commit must get all of a result.
func (c *checker) checkOrigin(reader *attempt, winner *model.Outcome) {
	run := c.attempts[winner.Claim.Attempt]
	require(winner.Maker().Attempt == run.maker().Attempt, "promise 1: %v is sent to %s for the files of %v", reader, winner.Maker().Attempt, run)
	if reader.job.spec.Incremental && reader.stage().Kind == model.Stage_KIND_COMMIT {
		require(proto.Equal(winner.Result, run.outcome.Result), "%v would keep only some of the result of %v", reader, run)
	}
}

// mayCommitUnchecked demands a check of parts that stay in the output, since anyone may have changed them.
func (c *checker) mayCommitUnchecked(b *jobHistory, v *model.Claim) {
	if v.Stage != b.commit() || b.Sealed {
		return
	}
	for stage, tasks := range b.tasks {
		for _, t := range tasks {
			if b.Spec.Stages[stage].WritesParts && t.winner.GetResult().GetOrigin().GetPublished() {
				require(v.Check, "promise 6: %s seals %s with no check of the parts that stay", v.Attempt, b.Id)
				c.w.reached["staying parts checked"]++
			}
		}
	}
}

// checkReused demands that a status counts the winners that really ran nothing.
func (c *checker) checkReused(b *jobHistory, status *model.Status) {
	for stage, tasks := range b.tasks {
		var reused int64
		for _, t := range tasks {
			if t.winner != nil && c.attempts[t.winner.Claim.Attempt].reuses != nil {
				reused++
			}
		}
		require(status.Stages[stage].Reused == reused, "%s says that stage %d reused %d, and not %d", b.Id, stage, status.Stages[stage].Reused, reused)
	}
}
