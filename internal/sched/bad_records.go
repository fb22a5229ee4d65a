package sched

import "github.com/sheaf-mr/sheaf/internal/model"

// badRecords sums the records that the job's winners have set aside. It is nil for a job that allows none, and has none.
func (j *jobState) badRecords() (sum *model.BadRecords) {
	if j.Spec.Policy.SetsAside() {
		sum = &model.BadRecords{}
	}
	for _, st := range j.stages {
		sum = sum.Plus(st.totals.badRecords, 1)
	}
	return sum
}

// failIfPastBadRecordLimit turns a success into a failure if the job cannot succeed with it. That only saves work: the
// check before the commit is what keeps the limit.
func (j *jobState) failIfPastBadRecordLimit(c *claim, o *model.Outcome) {
	own := o.Result.GetBadRecords()
	if own.GetCount() == 0 || !j.isRunning() || c.task().winner.Exists() {
		return
	}
	if err := j.Spec.CheckBadRecordsSoFar(j.badRecords().Plus(own, 1)); err != nil {
		o.Result, o.Location, o.Problem = nil, nil, model.AsProblem(err, model.Problem_CLASS_PERMANENT)
	}
}
