package sched

import (
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxCancelled keeps the end of a job within the number of writes that etcd takes in one transaction.
const maxCancelled = 1000

// recordCancelled adds, to the change that ends a job early, an outcome for each attempt that the end stops. cause is the
// attempt that failed the job, or nil. The outcomes are only for people to read, and must never keep a job from ending.
// So attempts get one for as long as they fit in room bytes, and the others are only counted.
// Callers give half of a batch's room, since the keys of such small records take almost as much again.
func (j *jobState) recordCancelled(end *model.Change, cause *claim, room int) {
	record := end.Put[0].Value.(*model.Job)
	problem := model.Problemf(model.Problem_CLASS_CANCELLED, "the job was cancelled")
	if cause != nil {
		problem.Message = "the job failed at " + j.Spec.TaskName(cause.Stage, cause.Task)
	}
	recorded := 0
	for _, st := range j.stages {
		for e := st.claims.Front(); e != nil; e = e.Next() {
			c := e.Value.(*claim)
			if c == cause || !c.hasSlot() {
				continue
			}
			outcome := c.cutShort(problem, record.Summary.EndedAt)
			room -= proto.Size(outcome)
			if room < 0 || recorded == maxCancelled {
				return
			}
			addFailure(end, outcome)
			recorded++
			record.DeletedAttempts[c.Stage]-- // The outcome counts it.
		}
	}
}
