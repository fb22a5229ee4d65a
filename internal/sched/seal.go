package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A job is sealed before its commit publishes anything. The winners can then no longer change, and the job can no longer
// be cancelled or fixed. So whatever might refuse the winners must come first:
//
//	nothing to check    the commit's first claim seals the job
//	otherwise           that claim only checks the winners, and its success seals the job. The next claim publishes

// withFiles reports whether some winner has staged more than its part. A lost winner counts: only its shuffle file is gone.
func (j *jobState) withFiles() bool {
	return slices.ContainsFunc(j.stages, func(st *stage) bool { return st.totals.files.Count > 0 })
}

// leavesParts reports whether some winner's part is one that an earlier job has published, and that anyone may have changed.
func (j *jobState) leavesParts() bool {
	return slices.ContainsFunc(j.stages, func(st *stage) bool { return st.WritesParts && st.totals.published > 0 })
}

// readUnfinished reports whether some winner stands only as long as one of its input files does not grow.
func (j *jobState) readUnfinished() bool {
	return slices.ContainsFunc(j.stages, func(st *stage) bool { return st.totals.unfinished > 0 })
}

// checksFirst reports whether a claim of the stage would only check the winners.
func (j *jobState) checksFirst(st *stage) bool {
	return st.Kind == model.Stage_KIND_COMMIT && !j.Sealed &&
		(j.Spec.NeedsCheck(j.withFiles()) || j.badRecords().GetCount() > 0 || j.leavesParts() || j.readUnfinished())
}

// seal extends a change so that it also ends all stages before the commit for good.
func (j *jobState) seal(change *model.Change, commit *stage) {
	change.Verb = "seal"
	record := j.editRecord(change)
	record.Sealed = true
	j.dropClaims(change, record, 0, int(commit.index))
}

// passCheck adds to the change that a check has found nothing wrong. If a winner has changed since it was claimed, as a
// late rerun may do, the check counts for nothing and runs again. Either way its attempt leaves no record.
func (j *jobState) passCheck(change *model.Change, c *claim) {
	change.Verb = "recheck"
	if commit := j.stages[c.Stage]; c.InputsVersion == j.inputsVersion(commit) {
		j.seal(change, commit)
	}
}
