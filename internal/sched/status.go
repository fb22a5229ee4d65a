package sched

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	jobsPerPage    = 100
	winnersPerPage = 5000
	// pageBytes ends a page of winners early, since whole results may have many counters.
	pageBytes = 4 << 20
)

// Status describes a job, at a cost that grows with its stages and running attempts alone.
func (s *Scheduler) Status(id string) (*model.Status, error) {
	j, err := s.findJob(id)
	if err != nil {
		return nil, err
	}
	if !j.isRunning() {
		return j.Summary, nil
	}
	status := j.status(true)
	status.Waiting = s.waitReason(j)
	status.AwaitsUpload = j.AwaitsUpload
	return status, nil
}

// Statuses returns the page of jobs that follows an id.
func (s *Scheduler) Statuses(after string) (page []*model.Status) {
	i, found := slices.BinarySearch(s.jobIDs, after)
	if found {
		i++
	}
	for _, id := range s.jobIDs[i:min(i+jobsPerPage, len(s.jobIDs))] {
		status, _ := s.Status(id)
		page = append(page, status)
	}
	return page
}

// Workers describes the workers that have joined, by name.
func (s *Scheduler) Workers() (all []*model.WorkerStatus) {
	for _, w := range s.workers {
		if w.isStored() {
			status := &model.WorkerStatus{Worker: proto.CloneOf(w.Worker), Running: min(int32(w.active), w.Slots), Draining: w.draining()}
			status.Worker.Lease = 0
			all = append(all, status)
		}
	}
	slices.SortFunc(all, func(a, b *model.WorkerStatus) int {
		return cmp.Or(cmp.Compare(a.Worker.Name, b.Worker.Name), cmp.Compare(a.Worker.Id, b.Worker.Id))
	})
	return all
}

// Job returns a job's record.
func (s *Scheduler) Job(id string) (*model.Job, error) {
	j, err := s.findJob(id)
	if err != nil {
		return nil, err
	}
	return j.Job, nil
}

// Winners returns a page of a stage's winners, with no more than their readers need.
func (s *Scheduler) Winners(id string, from model.TaskID) (page []*model.Outcome, err error) {
	j, err := s.findJob(id)
	switch {
	case err != nil:
		return nil, err
	case !j.isRunning():
		return nil, fmt.Errorf("job %s has %s", id, j.State.Label())
	case !j.Spec.Has(from):
		return nil, nil
	}
	st := j.stages[from.Stage]
	size := 0
	for n := from.Task; n < min(from.Task+winnersPerPage, st.Tasks) && size < pageBytes; n++ {
		packed := st.tasks[n].winner
		if !packed.Exists() {
			return nil, fmt.Errorf("%s of job %s has no winner", j.Spec.TaskName(st.index, n), id)
		}
		if !j.Spec.Incremental {
			packed = packed.WithoutCounters()
		}
		winner := packed.Unpack()
		result := winner.Result
		if j.Spec.Incremental { // Its commit keeps all of each result.
			size += proto.Size(result)
		} else {
			result = forReaders(result)
		}
		page = append(page, &model.Outcome{Claim: winner.Claim, Result: result, Location: s.currentLocation(winner.Location)})
	}
	return page, nil
}

func forReaders(r *model.Result) *model.Result {
	return &model.Result{
		Size: r.Size, Digest: r.Digest, FieldCheck: r.FieldCheck, ColumnCheck: r.ColumnCheck, Files: r.Files,
		Stats:      &model.Stats{RecordsIn: r.Stats.GetRecordsIn()},
		BadRecords: r.BadRecords, Content: r.Content, TaskId: r.TaskId, Origin: r.Origin, UnfinishedIn: r.UnfinishedIn,
	}
}

// status describes a running job. Unless live is set, it leaves out the running attempts, as for a job that is ending.
func (j *jobState) status(live bool) *model.Status {
	status := &model.Status{
		Id: j.Id, Name: j.Spec.DisplayName(), Output: j.Spec.Output, State: j.State, Revision: j.Revision,
		SubmittedAt: j.SubmittedAt, InputFiles: j.Spec.InputFiles, InputBytes: j.Spec.InputBytes,
		MixedStages: j.MixedStages, Migrated: j.Migrated, Format: j.Spec.Writing.GetFormat(), Unsealed: !j.Sealed,
		Incremental: j.Spec.Incremental, Priority: j.priority(), History: j.History,
	}
	var sums model.Counters
	for _, st := range j.stages {
		status.Stages = append(status.Stages, st.status(j.DeletedAttempts[st.index], live, j.Sealed))
		status.Stages[st.index].Step = j.Spec.StepOf(st.Stage)
		status.Stages[st.index].OmittedParts = j.omittedParts(st)
		if st.WritesParts && st.totals.withLines > 0 && j.Spec.OutputOf(st.index).Name == "" {
			status.Format = ""
		}
		if j.Spec.Incremental && !st.WritesParts {
			status.KeptBytes += st.totals.stats.BytesOut
		}
		if st.Kind == model.Stage_KIND_COMMIT && st.tasks[0].winner.Unpack().GetResult().GetKeptNothing() {
			status.KeptBytes, status.KeptNothing = 0, true
		}
		status.Skipped = status.Skipped.With(st.totals.skipped)
		if st.Kind != model.Stage_KIND_SAMPLE { // The maps will write the same files.
			status.LeftFiles = status.LeftFiles.With(st.totals.leftFiles)
		}
		status.TasksWithStderr += st.totals.withStderr
		status.StderrSample = cmp.Or(status.StderrSample, st.totals.stderrSample)
		sums.Merge(st.totals.counters.Totals())
	}
	status.Results, status.Files = j.results(), j.usersFiles()
	j.addSlowestTasks(status.Stages)
	status.BadRecords = j.badRecords()
	status.UnfitWorkers = j.unfitWorkers()
	status.Counters, status.CountersDropped = sums.Totals()
	return status
}

func (st *stage) status(deletedAttempts int64, live, sealed bool) *model.StageStatus {
	status := &model.StageStatus{
		Name: st.Name, Kind: st.Kind, Tasks: int64(st.Tasks), Done: int64(st.winners),
		Attempts: int64(st.claims.Len()) + int64(st.winners) + st.failureRecords + deletedAttempts, Failed: st.codeFailures,
		Stats: proto.CloneOf(&st.totals.stats), StartedAt: st.startedAt, Reused: st.totals.reused, Needs: st.needs,
	}
	status.Unread = st.totals.unread
	status.Stats.PeakMemory = max(st.peakMemory(), st.failedPeak)
	if !sealed { // A sealed job reruns nothing, so its lost winners count as done.
		status.Done -= int64(st.lost)
	}
	if status.Done == status.Tasks {
		status.EndedAt = max(st.totals.endedAt, st.startedAt)
	}
	progress := float64(status.Done)
	for e := st.claims.Front(); e != nil && live; e = e.Next() {
		c := e.Value.(*claim)
		if !c.hasSlot() {
			status.Attempts-- // It has yet to begin.
			continue
		}
		status.Running++
		if c.Copy > 0 && st.tasks[c.Task].claims[0] != nil {
			continue // A task's progress is that of its first attempt.
		}
		status.Stats.BytesIn += c.progress.GetBytesIn()
		if total := c.progress.GetBytesTotal(); total > 0 {
			progress += min(float64(c.progress.BytesIn)/float64(total), 0.99)
		}
	}
	if live && sealed && st.Kind == model.Stage_KIND_COMMIT {
		// Clients tell by this count that the output may have changed. An attempt whose lease has ended has no record
		// until the next batch, and none at all if the leader dies before that.
		status.Attempts = max(status.Attempts, 1)
	}
	status.Fraction = progress / float64(st.Tasks)
	return status
}
