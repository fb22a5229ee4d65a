package sched

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

type job struct {
	*model.Job
	stored int64
	// recordBytes is the size of its record, and endedSpace what it takes in the store once it has ended.
	recordBytes, endedSpace int64

	// The rest is kept only while the job runs.
	stages []*stage
	// load counts the claims that have not been reported.
	load int
	// served is the serial of its newest claim.
	served int64
	// starvedSince is when it was first seen with no claim, and 0 if it has had one since.
	starvedSince int64
	stderrBytes  int
	rests        map[string]*rest
	// slow holds the workers whose last attempt was a straggler, and scannedAt is when stragglers were last looked for.
	slow      map[string]bool
	scannedAt int64
	// barred holds the workers that others could not reach, and accusers those on whose word that was.
	barred, accusers map[string]bool
	// reserved holds the workers that are being emptied for a suspect, which has waited since reservedAt.
	reserved   map[*worker]bool
	reservedAt int64
	// excused holds the dead workers whose files are lost through no fault of this job.
	excused map[string]bool
	// sweeps holds, by worker, the files that it has been told to delete.
	sweeps map[string]*sweep
}

func (j *job) isRunning() bool { return j != nil && j.stages != nil }

func (j *job) task(at model.TaskID) *task { return &j.stages[at.Stage].tasks[at.Task] }

func (j *job) guard() model.Compare {
	return model.Compare{Key: model.Key{Table: model.Jobs, ID: j.Id}, ModRevision: j.stored}
}

// span covers a table's records for the stages from one up to, and without, another.
func (j *job) span(table model.Table, from, to int) model.KeyRange {
	return model.KeyRange{Table: table, Job: j.Id, From: model.TaskID{Stage: int32(from)}, To: model.TaskID{Stage: int32(to)}}
}

func (s *Scheduler) putJob(record *model.Job, revision int64) {
	j := s.jobs[record.Id]
	if j == nil {
		j = &job{}
		s.jobs[record.Id] = j
		i, _ := slices.BinarySearch(s.ids, record.Id)
		s.ids = slices.Insert(s.ids, i, record.Id)
	}
	if record.Revision != j.GetRevision() {
		j.forgetSetbacks()
	}
	j.Job, j.stored = record, revision
	i, _ := slices.BinarySearchFunc(s.running, j.Id, func(j *job, id string) int { return strings.Compare(j.Id, id) })
	switch runs := record.State == model.State_STATE_RUNNING; {
	case runs && !j.isRunning():
		j.rests, j.slow = map[string]*rest{}, map[string]bool{}
		j.barred, j.accusers = map[string]bool{}, map[string]bool{}
		j.reserved, j.excused = map[*worker]bool{}, map[string]bool{}
		j.sweeps = map[string]*sweep{}
		for index, spec := range record.Spec.Stages {
			j.stages = append(j.stages, &stage{Stage: spec, index: int32(index), tasks: make([]task, spec.Tasks), held: map[string]int32{}})
		}
		s.running = slices.Insert(s.running, i, j)
	case !runs && j.isRunning():
		j.releaseWorkers()
		*j = job{Job: record, stored: revision}
		s.running = slices.Delete(s.running, i, i+1)
		s.ended = append(s.ended, j.Id)
	}
	s.countSpace(j)
}

// open returns the one stage whose tasks may be claimed, or nil if all are complete. That is the first stage with a
// task that has never been won, unless it reads winners that are lost: those are needed first.
func (j *job) open() *stage {
	i := slices.IndexFunc(j.stages, func(st *stage) bool { return st.winners < st.Tasks })
	if i < 0 {
		return nil
	}
	for st := j.stages[i]; ; {
		k := slices.IndexFunc(st.Reads, func(read int32) bool { return j.stages[read].lost > 0 })
		if k < 0 {
			return st
		}
		st = j.stages[st.Reads[k]]
	}
}

// inputs names the version of the winners that a stage reads.
func (j *job) inputs(st *stage) (revision int64) {
	for _, read := range st.Reads {
		revision = max(revision, j.stages[read].changed)
	}
	return revision
}

func (j *job) putWinner(winner *model.Outcome, revision int64) {
	j.stderrBytes += len(winner.Stderr) - len(j.task(winner.Claim.TaskID()).winner.GetStderr())
	j.stages[winner.Claim.Stage].putWinner(winner, revision)
}

func (j *job) forgetWinners(st *stage) {
	if st.winners == 0 {
		return
	}
	for i := range st.tasks {
		t := &st.tasks[i]
		j.stderrBytes -= len(t.winner.GetStderr())
		if t.winner != nil && t.setbacks != nil {
			t.setbacks.died = nil // The win still shows that it does not kill workers.
		}
		t.winner, t.stored = nil, 0
	}
	clear(st.held)
	st.counterBytes = 0
	st.next, st.winners, st.lost, st.totals, st.passedAt = 0, 0, 0, totals{}, 0
}

func (j *job) putFailure(failure *model.Outcome) {
	j.stderrBytes += len(failure.Stderr)
	st, t := j.stages[failure.Claim.Stage], j.task(failure.Claim.TaskID())
	st.failures++
	st.began(failure.Claim)
	if blamesCode(failure) {
		st.failed++
	}
	if failure.Claim.Revision == j.Revision {
		t.setbacks = t.setbacks.with(failure)
		if t.suspect() && !slices.Contains(st.suspects, t) {
			st.suspects = append(st.suspects, t)
		}
		st.requeue(failure.Claim.Task)
	}
}
