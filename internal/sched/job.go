package sched

import (
	"cmp"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A jobState is a job's stored record, and what the leader keeps in memory about the job.
type jobState struct {
	*model.Job
	modRevision int64
	// recordBytes is the size of the record, and endedSpace what the job takes in the store once it has ended.
	recordBytes, endedSpace int64

	// The other fields are kept only while the job runs.
	stages []*stage
	// active counts the claims whose attempts have not been reported, and isolated those that have a worker to themselves.
	active, isolated int
	// live counts the claims that run code, and whose workers have not said that they have ended.
	live int
	// unconfirmed holds the workers that may still run attempts whose claims are gone, each with the sequence number of
	// the reply that it must carry out. It is empty unless the job has a limit (max_running.go).
	unconfirmed map[*worker]int64
	// turn is the serial number of the job's newest claim, or until it has one, what firstTurn gave it.
	turn int64
	// startRevision is the modRevision of the first record of this run that the leader saw. It breaks ties between turns.
	startRevision int64
	// starvedSince is when the job was first seen with no claim, and 0 if it has had one since.
	starvedSince int64
	// stderrBytes is the stderr in all of the job's stored outcomes.
	stderrBytes int
	// recent is nil unless somebody follows the job's stderr.
	recent *recentEnds
	// scannedAt is when stragglers were last looked for.
	scannedAt int64
	// awaitsEmpty holds the workers that are reserved for a suspect, and awaitsRoom those for large tasks.
	awaitsEmpty, awaitsRoom reservation
	// reviewedAt is when awaitsRoom was last checked for workers that are of no more use.
	reviewedAt int64

	// These maps are keyed by a worker's id. None is stored, so a new leader starts with them empty.
	backoffs map[string]*backoff
	// slow holds the workers whose last attempt was a straggler.
	slow map[string]bool
	// excluded holds the workers that others could not fetch map output from. They get no more of this job's maps.
	excluded map[string]bool
	// reportedFetchFailure holds the workers whose report got another excluded. Each is believed only once.
	reportedFetchFailure map[string]bool
	// diedInOtherJob holds the workers that died with map output of this job, while they ran a task of another.
	diedInOtherJob map[string]bool
	// deletions holds the unneeded files that each worker has been told to delete.
	deletions map[string]*deletion
}

func (j *jobState) isRunning() bool { return j != nil && j.stages != nil }

// priority cannot change while the job runs.
func (j *jobState) priority() int32 { return j.Spec.Policy.GetPriority() }

// lowestPriority is that of the running jobs, of which there must be one.
func (s *Scheduler) lowestPriority() int32 { return s.running[len(s.running)-1].priority() }

func (j *jobState) task(id model.TaskID) *task { return &j.stages[id.Stage].tasks[id.Task] }

// unchanged is the condition that the job's record in the store is still the one in memory.
func (j *jobState) unchanged() model.Compare {
	return model.Compare{Key: model.Key{Table: model.Jobs, ID: j.Id}, ModRevision: j.modRevision}
}

// keyRange covers a table's records for the stages in [from, to).
func (j *jobState) keyRange(table model.Table, from, to int) model.KeyRange {
	return model.KeyRange{Table: table, Job: j.Id, From: model.TaskID{Stage: int32(from)}, To: model.TaskID{Stage: int32(to)}}
}

func (s *Scheduler) putJob(record *model.Job, modRevision int64) {
	j, known := s.jobs[record.Id]
	if !known {
		j = &jobState{}
		s.jobs[record.Id] = j
		i, _ := slices.BinarySearch(s.jobIDs, record.Id)
		s.jobIDs = slices.Insert(s.jobIDs, i, record.Id)
	}
	if record.Revision != j.GetRevision() {
		j.forgetFailures()
	}
	j.Job, j.modRevision = record, modRevision
	i, _ := slices.BinarySearchFunc(s.running, j, func(a, b *jobState) int {
		return cmp.Or(cmp.Compare(b.priority(), a.priority()), cmp.Compare(a.Id, b.Id))
	})
	runs := record.State == model.State_STATE_RUNNING
	switch {
	case runs && !j.isRunning():
		j.start()
		j.turn, j.startRevision = s.firstTurn(), modRevision
		s.awaitEarlierAttempts(j, known)
		s.running = slices.Insert(s.running, i, j)
	case !runs && j.isRunning():
		j.releaseEmptied()
		j.releaseRoom()
		*j = jobState{Job: record, modRevision: modRevision}
		s.running = slices.Delete(s.running, i, i+1)
		s.ended = append(s.ended, j.Id)
	}
	s.countSpace(j)
}

// start makes the state that only a running job has.
func (j *jobState) start() {
	j.unconfirmed = map[*worker]int64{}
	j.awaitsEmpty.workers = map[*worker]bool{}
	j.awaitsRoom.workers = map[*worker]bool{}
	j.backoffs = map[string]*backoff{}
	j.slow = map[string]bool{}
	j.excluded = map[string]bool{}
	j.reportedFetchFailure = map[string]bool{}
	j.diedInOtherJob = map[string]bool{}
	j.deletions = map[string]*deletion{}
	for index, spec := range j.Spec.Stages {
		st := &stage{Stage: spec, index: int32(index), tasks: make([]task, spec.Tasks), filesIn: map[string]int32{}}
		if needs := j.Spec.NeedsOf(st.index); !needs.IsZero() {
			st.needs, st.amounts = needs, needs.Amounts()
		}
		j.stages = append(j.stages, st)
	}
	j.findLastUses()
}

// currentStage returns the one stage whose tasks may be claimed, or nil if all are complete. That is the first stage
// with a task that has no winner, unless it reads a stage with lost winners: those must run again first.
func (j *jobState) currentStage() *stage {
	i := slices.IndexFunc(j.stages, func(st *stage) bool { return st.winners < st.Tasks })
	if i < 0 {
		return nil
	}
	st := j.stages[i]
	if j.checksFirst(st) {
		// A winner that the check has found to have read half a line must run again, though nothing needs its file.
		if k := slices.IndexFunc(j.stages, func(st *stage) bool { return st.lost > 0 && st.totals.unfinished > 0 }); k >= 0 {
			st = j.stages[k]
		}
	}
	for {
		k := slices.IndexFunc(st.Reads, func(read int32) bool { return j.stages[read].lost > 0 })
		if k < 0 {
			return st
		}
		st = j.stages[st.Reads[k]]
	}
}

// inputsVersion rises whenever a winner that the stage reads changes, which tells a worker that its list of them is stale.
func (j *jobState) inputsVersion(st *stage) (version int64) {
	for _, read := range st.Reads {
		version = max(version, j.stages[read].winnersVersion)
	}
	if st.Kind == model.Stage_KIND_COMMIT { // Any stage may have files for it.
		for _, earlier := range j.stages[:st.index] {
			version = max(version, earlier.winnersVersion)
		}
	}
	return version
}

func (j *jobState) putWinner(e model.Entry) {
	winner := e.Value.(*model.Outcome)
	if !e.Packed.Exists() {
		e.Packed = winner.Pack()
	}
	st := j.stages[winner.Claim.Stage]
	j.stderrBytes -= st.totals.stderrBytes
	st.putWinner(winner, e.Packed, e.ModRevision)
	j.stderrBytes += st.totals.stderrBytes
}

func (j *jobState) forgetWinners(st *stage) {
	if st.winners == 0 {
		return
	}
	j.stderrBytes -= st.totals.stderrBytes
	for i := range st.tasks {
		st.tasks[i].clearWinner()
	}
	clear(st.filesIn)
	st.winners, st.lost = 0, 0
	st.totals = totals{}
	st.counterBytes = 0
	st.next = 0
	st.reofferedAt = 0
}

func (j *jobState) putFailure(failure *model.Outcome) {
	j.stderrBytes += len(failure.Stderr)
	st := j.stages[failure.Claim.Stage]
	st.failureRecords++
	st.noteStart(failure.Claim)
	if failure.TaskFailed() {
		st.codeFailures++
	}
	if failure.Claim.Revision != j.Revision {
		return // A retry of the job counts each task's failures from zero.
	}
	st.failedPeak = max(st.failedPeak, failure.Problem.GetPeakMemory())
	t := &st.tasks[failure.Claim.Task]
	t.history = t.history.with(failure)
	if t.isSuspect() && !slices.Contains(st.suspects, t) {
		st.suspects = append(st.suspects, t)
	}
	st.requeue(failure.Claim.Task)
}
