package sim

import (
	"errors"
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
	// changed is the first stage that differs, and the user allows the results of stages before keptBefore to be kept.
	changed, keptBefore int32
}

// someRevision changes a stage's code, and perhaps the stages from there on. The real planner decides what is kept.
func (w *world) someRevision(j *jobScenario, stopped *model.Job) *model.NextRevision {
	spec := proto.CloneOf(stopped.Spec)
	commit := int32(len(stopped.Spec.Stages) - 2)
	f := &nextRevision{from: stopped.Revision, changed: w.random.Int32N(commit)}
	if cause := stopped.Summary.Cause; cause != nil && w.chance(0.6) {
		f.changed = cause.Claim.Stage
	}
	if w.chance(0.3) {
		spec = w.reshaped(spec, f.changed)
	}
	spec.Name = fmt.Sprint("change ", len(j.revisions))
	spec.Stages[f.changed].Bundle = spec.Name
	keep := plan.Keep{Finished: w.chance(0.4)}
	f.keptBefore = f.changed
	if keep.Finished {
		f.keptBefore++
		if spec.Stages[f.changed].Kind == model.Stage_KIND_SAMPLE {
			f.keptBefore++
		}
	}
	j.revisions[spec.Name] = f
	unreadable := func(string) ([]byte, error) { return nil, errors.ErrUnsupported }
	return (&plan.Planned{Spec: spec}).Revise(stopped.Spec, stopped.Summary, keep, unreadable).NextRevision
}

// reshaped returns a spec with other numbers of tasks from a stage on, and perhaps more stages or fewer.
func (w *world) reshaped(was *model.Spec, from int32) *model.Spec {
	sampled := was.Stages[0].Kind == model.Stage_KIND_SAMPLE
	tasks := make([]int32, min(int(from)+1+w.random.IntN(2), 4))
	for i := range tasks {
		tasks[i] = 1 + w.random.Int32N(4)
	}
	spec := specOf(sampled, tasks...)
	spec.Shuffle = was.Shuffle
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
		require(int32(stage) < d.next.keptBefore, "stage %d of %s outlives a change of code, unasked", stage, d.Id)
		require(len(old) == len(tasks[stage]), "stage %d of %s keeps winners, though its tasks are others", stage, d.Id)
		tasks[stage] = old
		if int32(stage) < d.next.changed {
			c.w.reached["new spec kept a stage"]++
		} else {
			c.w.reached["new spec kept changed code"]++
		}
	}
	if len(tasks) != len(d.tasks) {
		c.w.reached["new spec has other stages"]++
	}
	d.tasks = tasks
}

// checkCodeIsCurrent demands that a winner ran the job's present code, unless the job lists its stage in MixedStages.
func (c *checker) checkCodeIsCurrent(b *jobHiscenario, run *attempt) {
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
