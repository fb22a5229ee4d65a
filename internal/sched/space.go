package sched

import (
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// What records take in the store, with their keys and the unused parts of their pages.
const (
	// plainTaskBytes is a task without counters. One on a cluster, with two short ones, was measured at 645.
	plainTaskBytes = 600
	// usualTaskBytes is expected of a task until its job shows that it takes more. It allows for a few counters,
	// and for Result.Files, which takes under 40 bytes however many files there are.
	usualTaskBytes = 700
	// summaryBytes is what a job's record grows by when the job ends.
	summaryBytes = 1 << 10
)

// noLimit is the space that jobs may take until LimitSpace is called.
const noLimit = 1 << 62

// LimitSpace sets how many bytes of the store all jobs may take, and how many bytes of records one batch may write.
// If batch is 0, NextBatch only lets workers join.
func (s *Scheduler) LimitSpace(total, batch int64) {
	s.spaceLimit = total
	s.batchBytes = int(min(max(batch, 0), maxBatchBytes))
}

// SpaceNeeded estimates how much of the store the job of a Submit's or Retry's change will take when it ends, and how
// much all other jobs will. It leaves out etcd's old revisions, and whatever else can be freed when space is short.
func (s *Scheduler) SpaceNeeded(change model.Change) (own, others int64) {
	record := change.Put[0].Value.(*model.Job)
	own = int64(proto.Size(record)) + summaryBytes + allTasks(record.Spec)*max(record.TaskBytes, usualTaskBytes)
	others = s.totalSpace()
	if stopped := s.jobs[record.Id]; stopped != nil {
		others -= stopped.endedSpace
	}
	return own, others
}

func (s *Scheduler) totalSpace() int64 {
	total := s.endedSpace
	for _, j := range s.running {
		records := allTasks(j.Spec)
		for _, st := range j.stages {
			records += st.failureRecords
		}
		total += j.recordBytes + summaryBytes + records*j.taskBytes() + int64(j.stderrBytes)
	}
	return total
}

// countSpace updates the estimates of space after the job's record has changed.
func (s *Scheduler) countSpace(j *jobState) {
	s.endedSpace -= j.endedSpace
	j.endedSpace = 0
	j.recordBytes = int64(proto.Size(j.Job))
	if j.isRunning() {
		return
	}
	j.endedSpace = j.recordBytes
	if !j.Purged && j.State != model.State_STATE_SUCCEEDED {
		for _, st := range j.Summary.GetStages() {
			j.endedSpace += (st.Done + st.Failed) * max(j.TaskBytes, usualTaskBytes)
		}
	}
	s.endedSpace += j.endedSpace
}

// exceedsSpace reports whether the job's counters have used up the space for which it was accepted, and the rest will not
// fit. It then gets no tasks, which keeps the store usable for other jobs.
func (s *Scheduler) exceedsSpace(j *jobState) bool {
	return !j.Sealed && j.winners()*j.taskBytes() > allTasks(j.Spec)*usualTaskBytes && s.totalSpace() > s.spaceLimit
}

// taskBytes estimates what one task of a running job takes in the store, from the counters of its winners so far.
func (j *jobState) taskBytes() int64 {
	var counters int64
	for _, st := range j.stages {
		counters += st.counterBytes
	}
	return max(plainTaskBytes+counters/max(j.winners(), 1), usualTaskBytes)
}

func (j *jobState) winners() (n int64) {
	for _, st := range j.stages {
		n += int64(st.winners)
	}
	return n
}

// counterBytes estimates what a result's counters take in the store. It allows for pages that are four fifths full.
func counterBytes(result *model.Result) (bytes int64) {
	const valueBytes = 8
	for name := range result.GetCounters() {
		bytes += int64(len(name)) + valueBytes
	}
	return bytes * 5 / 4
}

func allTasks(spec *model.Spec) (tasks int64) {
	for _, st := range spec.Stages {
		tasks += int64(st.Tasks)
	}
	return tasks
}
