package sim

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A nextRevision is a user's change to a job that has stopped. A stage's bundle stands for its code.
type nextRevision struct {
	// from is the revision that it was made for.
	from int32
	// changed is the first stage that differs.
	changed int32
	// unchanged holds the stages that must keep their winners, and accepted those that the user allows to.
	unchanged, accepted map[int32]bool
}

// someRevision changes a stage's code, and perhaps the stages from there on. The real planner decides what is kept.
func (w *world) someRevision(j *jobScenario, stopped *model.Job) *model.NextRevision {
	spec := proto.CloneOf(stopped.Spec)
	commit := int32(len(stopped.Spec.Stages) - 2)
	f := &nextRevision{from: stopped.Revision, changed: w.random.Int32N(commit)}
	if cause := stopped.Summary.Cause; cause != nil && cause.Claim.Stage < commit && w.chance(0.6) {
		f.changed = cause.Claim.Stage
	}
	if slices.ContainsFunc(spec.Stages[1:commit], func(st *model.Stage) bool { return len(st.Reads) == 0 }) {
		f.changed = 0 // Few jobs have a later branch for a fix to spare.
	}
	if w.chance(0.3) {
		spec = w.reshaped(spec, f.changed)
	}
	spec.Name = fmt.Sprint("change ", len(j.revisions))
	spec.Stages[f.changed].Bundle = spec.Name
	if w.chance(0.4) {
		spec.Stages[f.changed].Bundle += harmless
	}
	w.check.rememberWinners(j)
	keep := plan.Keep{Finished: w.chance(0.4)}
	f.compare(stopped.Spec, spec, keep.Finished)
	j.revisions[spec.Name] = f
	revision := plan.NewRevision(stopped.Spec, spec, stopped.Summary, keep)
	for stage := range spec.CodeStages() {
		revision.Decide(stage, revision.MayStay(stage))
	}
	next := revision.NextRevision
	for stage, unchanged := range f.unchanged {
		require(!unchanged || next.Keeps(int(stage)), "stage %d of %s starts again, though no change reaches it", stage, j.id)
	}
	return next
}

// compare finds the stages that no change reaches through what they read. With --keep-finished, the user also accepts
// the first ones that a change does reach, where a sample is a part of its map.
func (f *nextRevision) compare(was, now *model.Spec, keepFinished bool) {
	f.unchanged, f.accepted = map[int32]bool{}, map[int32]bool{}
	for i, st := range now.Stages[:min(len(was.Stages), len(now.Stages))] {
		unchanged, accepted := st.Kind.RunsCode() && proto.Equal(st, was.Stages[i]), keepFinished
		for _, read := range st.Reads {
			unchanged = unchanged && f.unchanged[read]
			accepted = accepted && (f.unchanged[read] || f.accepted[read] && now.Stages[read].Kind == model.Stage_KIND_SAMPLE)
		}
		f.unchanged[int32(i)], f.accepted[int32(i)] = unchanged, unchanged || accepted
	}
}

// reshaped returns a spec with other numbers of tasks from a stage on, and perhaps more stages or fewer.
func (w *world) reshaped(was *model.Spec, from int32) *model.Spec {
	sampled := was.Stages[0].Kind == model.Stage_KIND_SAMPLE
	tasks := make([]int32, min(int(from)+1+w.random.IntN(2), 4))
	for i := range tasks {
		tasks[i] = 1 + w.random.Int32N(4)
	}
	spec := specOf(sampled, tasks...)
	spec.Shuffle, spec.Incremental = was.Shuffle, was.Incremental
	spec.Policy = was.Policy
	copy(spec.Stages, was.Stages[:from])
	return spec
}

// mayChangeSpec checks a retry that brings a new spec.
func (c *checker) mayChangeSpec(d *storedChange, j *jobScenario) {
	d.next = j.revisions[d.record.Spec.Name]
	require(d.next != nil && d.next.from == d.Revision, "%s takes a spec that was not made for revision %d", d.Id, d.Revision)
	require(!d.Sealed, "%s is revised after its seal", d.Id)
	c.w.reached["spec changed"]++
}

// specChanged gives the history the new stages, and checks which winners are left.
func (c *checker) specChanged(d *storedChange) {
	tasks := make([][]task, len(d.Spec.Stages))
	for stage, st := range d.Spec.Stages {
		tasks[stage] = make([]task, st.Tasks)
	}
	for stage, old := range d.tasks {
		if !slices.ContainsFunc(old, func(t task) bool { return t.winner != nil }) {
			continue
		}
		require(d.next.accepted[int32(stage)], "stage %d of %s outlives a change of code, unasked", stage, d.Id)
		require(len(old) == len(tasks[stage]), "stage %d of %s keeps winners, though its tasks are others", stage, d.Id)
		tasks[stage] = old
		switch {
		case !d.next.unchanged[int32(stage)]:
			c.w.reached["new spec kept changed code"]++
		case int32(stage) > d.next.changed:
			c.w.reached["new spec kept another branch"]++
		default:
			c.w.reached["new spec kept a stage"]++
		}
	}
	if len(tasks) != len(d.tasks) {
		c.w.reached["new spec has other stages"]++
	}
	d.tasks = tasks
}

// checkCodeIsCurrent demands that a winner ran the job's present code, unless the job lists its stage in MixedStages.
func (c *checker) checkCodeIsCurrent(b *jobHistory, run *attempt) {
	now := b.Spec.Stages[run.Stage]
	require(run.stage().Bundle == now.Bundle || slices.Contains(b.MixedStages, now.Name),
		"%v ran other code than the job's, which does not say that it mixes revisions", run)
}

// retried checks the answer to a Retry that names what the job should be.
func (c *checker) retried(t *term, request *model.RetryRequest, refusal error) {
	switch b := c.jobs[request.Job]; {
	case request.Next == nil || t.deposed():
	case refusal == nil:
		require(b.Spec.SameJob(request.Next.Spec), "%s says that %s is %q, and it is %q", t.name, b.Id, request.Next.Spec.Name, b.Spec.Name)
	case !b.Purged:
		require(!b.Spec.SameJob(request.Next.Spec), "%s refuses a new spec of %s that is stored: %v", t.name, b.Id, refusal)
		c.w.reached["new spec lost a race"]++
	}
}
