package worker

import (
	"context"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// localShuffle is the storage.ShuffleStore of a job whose map output stays on the workers. It keeps the files in this
// worker's shuffle directory, and so opens only those that this worker wrote.
type localShuffle struct{ dir *exchange.ShuffleDir }

func (s localShuffle) Create(_ context.Context, claim *model.Claim) (storage.Sink, error) {
	return storage.SinkOf(s.dir.Create(claim.Job, claim.Attempt))
}

func (s localShuffle) Open(_ context.Context, claim *model.Claim) (storage.Source, error) {
	return storage.SourceOf(s.dir.Open(claim.Job, claim.Attempt))
}

func (s localShuffle) Discard(claim *model.Claim) { s.dir.Discard(claim.Job, claim.Attempt) }

// jobsNeedingOutput lists the jobs that have yet to read this worker's map output. Until a leader has answered, any
// inherited job may.
func (l *loop) jobsNeedingOutput() []string {
	if !l.calls.joined {
		return l.inherited
	}
	return l.state.NeededJobs()
}

// freeDiskSpace deletes map output that is kept only in case a job is retried, oldest job first, while the disk is
// nearly full.
func (l *loop) freeDiskSpace() {
	if l.Exchange == nil || len(l.jobs) == 0 || l.freeingSpace.Load() {
		return
	}
	l.freeingSpace.Store(true)
	needed := l.jobsNeedingOutput()
	var unneeded []string
	for id, j := range l.jobs {
		if j.attempts == 0 && !slices.Contains(needed, id) {
			unneeded = append(unneeded, id)
		}
	}
	detach(func() {
		defer l.freeingSpace.Store(false)
		for _, id := range l.shuffleDir.Jobs() {
			if slices.Contains(unneeded, id) && l.shuffleDir.DiskNearlyFull() {
				l.Logger.Warn("the scratch disk is nearly full: dropping map output that no running task needs", "job", id)
				l.removeMapOutput(id)
			}
		}
	})
}

func (l *loop) removeMapOutput(job string) {
	if err := l.shuffleDir.RemoveJob(job); err != nil {
		l.Logger.Warn("cannot remove map output", "job", job, "error", err)
	}
}

// closeScratch removes the worker's scratch files, except map output that a running job needs. The next worker that
// starts here inherits that.
func (l *loop) closeScratch() error {
	needed := l.jobsNeedingOutput()
	for _, id := range l.shuffleDir.Jobs() {
		if !slices.Contains(needed, id) {
			l.removeMapOutput(id)
		}
	}
	if len(l.shuffleDir.Jobs()) == 0 {
		return l.scratch.release()
	}
	l.Logger.Info("leaving map output for the next worker with this --scratch", "jobs", l.shuffleDir.Jobs())
	defer l.scratch.dir.Close()
	for _, j := range l.jobs {
		if err := removeTree(j.dir); err != nil {
			return err
		}
	}
	return nil
}
