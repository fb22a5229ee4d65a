//go:build linux

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// An audit replays a history against the promises. It shares no code with the scheduler.
type audit struct {
	findings   []string
	seen       sights
	attempts   map[string]*attempt
	failedJobs []*model.Job

	revision int64
	// before is the state that the revision's writes found, and state is what they leave.
	before, state state
	// fences are the revisions that wrote the leader's key, after a 0.
	fences []int64
	term   uint64
	// endedSinceLastClaim are the attempts whose endedBy the next claim will give.
	endedSinceLastClaim []*attempt
}

// An attempt is what became of a claim.
type attempt struct {
	outcome *model.Outcome
	// endFence is the fence under which its outcome was stored.
	endFence int64
	// voided says that, once it was lost, its task's next winner differed.
	won, lost, voided bool
	ending            ending
	// joins says that its task is of a join.
	joins bool
	// endedBy is a time by which its claim was gone. The end of a lease stores none, so it is that of the next claim.
	claimedAt, endedBy int64
}

func auditHistory(h *history) *audit {
	a := &audit{
		attempts: map[string]*attempt{}, fences: []int64{0},
		state: state{map[string]*model.Job{}, map[string]*model.Claim{}, map[string]*model.Outcome{}},
	}
	for i, writes := range h.revisions {
		a.revision = int64(i + firstRevision)
		a.before = state{maps.Clone(a.state.jobs), maps.Clone(a.state.claims), maps.Clone(a.state.done)}
		for _, w := range writes {
			a.state.apply(w)
		}
		for _, w := range writes {
			a.check(w)
		}
		a.noteEndings(writes)
	}
	a.checkProposals(h.proposals)
	a.seen.revisions, a.seen.terms, a.seen.attempts, a.seen.failedJobs = len(h.revisions), len(a.fences)-1, len(a.attempts), len(a.failedJobs)
	return a
}

func (a *audit) fence() int64 { return a.fences[len(a.fences)-1] }

func (a *audit) forbid(happened bool, what string, w write) {
	if happened {
		a.findings = append(a.findings, fmt.Sprintf("%s: %s at revision %d", what, w.key, a.revision))
	}
}

func (a *audit) check(w write) {
	switch value := w.value.(type) {
	case *model.Leader:
		a.forbid(value.Term < a.term, "a deposed leader took the fence", w)
		a.term, a.fences = value.Term, append(a.fences, a.revision)
	case *model.Job:
		a.checkJob(w, value)
	case *model.Claim:
		a.checkClaim(w, value)
	case *model.Outcome:
		at := a.attempts[value.Claim.Attempt]
		a.forbid(at == nil, "an outcome of no claim", w)
		if at == nil {
			return
		}
		if at.outcome == nil {
			at.outcome, at.endFence = value, a.fence()
		}
		if w.table() == model.Done {
			a.checkWinner(w, value, at)
		}
	}
}

func (a *audit) checkJob(w write, job *model.Job) {
	was := a.before.jobs[job.Id]
	a.forbid(was.GetSealed() && !job.Sealed, "a seal was undone", w)
	if was != nil && !was.Spec.SameJob(job.Spec) { // Only reducers are ever fixed.
		a.forbid(was.Sealed || was.State == model.State_STATE_RUNNING, "a fix of a job that is sealed or running", w)
		for key, o := range a.before.done {
			a.forbid(o.Claim.Job == job.Id && (a.state.done[key] != nil) != (o.Claim.Stage == 0), "a fix that kept the wrong stages", w)
		}
	}
	if job.State == model.State_STATE_SUCCEEDED && was.GetState() != job.State {
		a.forbid(!a.state.complete(job, int32(len(job.Spec.Stages)-1)), "an early success", w)
	}
	if job.State == model.State_STATE_FAILED && was.GetState() != job.State {
		a.failedJobs = append(a.failedJobs, job)
	}
}

func isOfAJoin(spec *model.Spec, stage int32) bool {
	st := spec.Stages[stage]
	return st.Kind.RunsCode() && int(st.Step) < len(spec.Steps) && len(spec.Steps[st.Step].Sources) > 1
}

func commitStage(job *model.Job) int32 {
	return int32(slices.IndexFunc(job.Spec.Stages, func(s *model.Stage) bool { return s.Kind == model.Stage_KIND_COMMIT }))
}

func (a *audit) checkClaim(w write, c *model.Claim) {
	a.forbid(a.attempts[c.Attempt] != nil, "a repeated attempt name", w)
	a.attempts[c.Attempt] = &attempt{claimedAt: c.ClaimedAt}
	a.forbid(!strings.HasPrefix(c.Attempt, fmt.Sprint(a.fence(), "-")), "a claim by a deposed leader", w)
	a.forbid(a.before.claims[w.key] != nil, "a claim on top of another", w)
	winner := a.before.winner(c.Job, c.Stage, c.Task)
	a.forbid(winner != nil && !winner.Lost, "a claim of a task that is done", w)

	job := a.state.jobs[c.Job]
	a.forbid(job.GetState() != model.State_STATE_RUNNING, "a claim in a job that is not running", w)
	if job == nil {
		return
	}
	a.attempts[c.Attempt].joins = isOfAJoin(job.Spec, c.Stage)
	a.forbid(job.Sealed && c.Stage < commitStage(job), "a claim after the seal", w)
	a.forbid(!job.Sealed && c.Stage >= commitStage(job) && !c.Check, "a commit without a seal", w)
	a.forbid(job.Sealed && c.Check, "a check after the seal", w)
	if c.Stage > 0 {
		a.forbid(slices.ContainsFunc(append([]int32{c.Stage - 1}, job.Spec.Stages[c.Stage].Reads...), func(stage int32) bool {
			return !a.before.complete(job, stage) || !a.state.complete(job, stage)
		}), "an early claim", w)
	}
}

func (a *audit) checkWinner(w write, o *model.Outcome, at *attempt) {
	c, was := o.Claim, a.before.done[w.key]
	job := a.state.jobs[c.Job]
	a.forbid(job.GetSealed() && c.Stage < commitStage(job), "a winner changed after the seal", w)
	if o.Lost {
		a.forbid(was.GetClaim().GetAttempt() != c.Attempt, "the loss of an attempt that is not the winner", w)
		at.lost = true
		a.seen.lost++
		return
	}
	at.won = true
	a.forbid(was != nil && !was.Lost, "two winners", w)
	a.forbid(!anyClaim(a.before, func(held *model.Claim) bool { return held.Attempt == c.Attempt }), "a winner whose claim had ended", w)
	if was == nil || was.Result.GetDigest() == o.Result.GetDigest() {
		return
	}
	a.attempts[was.Claim.Attempt].voided = true
	a.seen.voids++
	later := func(other *model.Claim) bool { return other.Job == c.Job && other.Stage > c.Stage }
	stale := anyClaim(a.state, later)
	for _, winner := range a.state.done {
		stale = stale || later(winner.Claim)
	}
	a.forbid(stale, "a later stage outlived what it was made from", w)
}

// checkProposals finds what the records cannot show, since only a claim says who wrote it. Each write must compare
// the fence, and one that passes must come from the member that took that fence.
func (a *audit) checkProposals(proposals []proposal) {
	var fenceOwner uint16
	fences := a.fences
	for i, p := range proposals {
		switch {
		case !p.fenced:
			a.findings = append(a.findings, fmt.Sprintf("a write without a fence: proposal %d", i))
		case p.fence != fences[0]:
			a.seen.refused++
		case p.takesFence && len(fences) == 1:
			return // The member stopped before it applied this one.
		case p.takesFence:
			fenceOwner, fences = p.member, fences[1:]
		case p.member != fenceOwner:
			a.findings = append(a.findings, fmt.Sprintf("a write by a deposed leader: proposal %d, under fence %d", i, p.fence))
		}
	}
	if len(fences) > 1 {
		a.findings = append(a.findings, fmt.Sprintf("a fence that Raft's log does not explain: %d", fences[1]))
	}
}
