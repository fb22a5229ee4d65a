package leader

import (
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
)

// collectFor limits one collection, during which no worker is answered.
const collectFor = Hold / 2

// A Caller waits for an answer. Err is not nil once it has given up, so a context.Context is one.
type Caller interface{ Err() error }

type call struct {
	// caller is nil if the call must run whether or not anybody waits.
	caller Caller
	run    func()
}

// abandoned calls are dropped without an answer, since the caller may by now have asked for something else.
func (c call) abandoned() bool { return c.caller != nil && c.caller.Err() != nil }

func (l *Loop) enqueue(caller Caller, run func()) { l.arrived = append(l.arrived, call{caller, run}) }

// Query calls read when no write is in flight. read must change nothing that a decision rests on.
func (l *Loop) Query(caller Caller, read func(*sched.Scheduler)) {
	l.enqueue(caller, func() { read(l.sched) })
}

// A Result answers Submit, Cancel or Retry.
type Result struct {
	// Status is the job's after the call, if the job exists.
	Status *model.Status
	// Refusal is why the request cannot be granted. Sending it again would not help.
	Refusal error
	// Err is why this term could not serve the call, which may or may not take effect. It should be sent again.
	Err error
}

// changeJob queues a client's call. Each such call is a batch of its own. run must end by calling done.
func (l *Loop) changeJob(caller Caller, job string, reply func(Result), run func(done func(refusal, err error))) {
	if l.storeFull != nil {
		reply(Result{Err: l.storeFull})
		return
	}
	done := func(refusal, err error) {
		if err != nil {
			reply(Result{Err: err})
			return
		}
		status, noJob := l.sched.Status(job)
		if refusal == nil {
			refusal = noJob
		}
		reply(Result{Status: status, Refusal: refusal})
	}
	l.enqueue(caller, func() { run(done) })
}

// Submit stores a new job if it fits. It changes nothing if the job exists.
func (l *Loop) Submit(caller Caller, request *model.SubmitRequest, reply func(Result)) {
	l.changeJob(caller, request.Job, reply, func(done func(refusal, err error)) {
		changes := l.sched.Submit(request.Job, request.Spec, l.now.UnixNano())
		if len(changes) > 0 {
			if refusal := l.admitNew(changes[0]); refusal != nil {
				done(refusal, nil)
				return
			}
		}
		l.write(changes, func(err error) { done(nil, err) })
	})
}

// Cancel stops a job, unless it has ended or its commit has begun.
func (l *Loop) Cancel(caller Caller, request *model.CancelRequest, reply func(Result)) {
	l.changeJob(caller, request.Job, reply, func(done func(refusal, err error)) {
		l.write(l.sched.Cancel(request, l.now.UnixNano()), func(err error) { done(nil, err) })
	})
}

// FinishUpload lets a job run that has waited for its input.
func (l *Loop) FinishUpload(caller Caller, request *model.FinishUploadRequest, reply func(Result)) {
	l.changeJob(caller, request.Job, reply, func(done func(refusal, err error)) {
		l.write(l.sched.FinishUpload(request.Job, request.Revision), func(err error) { done(nil, err) })
	})
}

// Retry runs a failed or cancelled job again. The scheduler keeps no tasks of a job that has ended, so they are read
// from the store before anything else happens.
func (l *Loop) Retry(caller Caller, request *model.RetryRequest, reply func(Result)) {
	l.changeJob(caller, request.Job, reply, func(done func(refusal, err error)) {
		if resumed := l.sched.Resume(request, l.now.UnixNano()); len(resumed) > 0 {
			l.write(resumed, func(err error) { done(nil, err) })
			return
		}
		changes, refusal := l.sched.Retry(request, l.now.UnixNano())
		if len(changes) > 0 {
			refusal = l.admit(changes[0])
		}
		if len(changes) == 0 || refusal != nil {
			done(refusal, nil)
			return
		}
		l.write(changes, func(err error) {
			if err != nil {
				done(nil, err)
				return
			}
			l.reload(request.Job, func(err error) { done(nil, err) })
		})
	})
}

func (l *Loop) reload(id string, then func(error)) {
	l.output.Reload, _ = l.sched.Job(id) // It has just been stored.
	l.output.StoreRevision = l.storeRevision
	l.wait(reloadResult, then)
}

// CollectGarbage deletes the jobs whose retention is over at asOf. While the store is more than half full, it also deletes
// the task records of jobs that succeeded. The driver calls it now and then.
func (l *Loop) CollectGarbage(asOf time.Time) {
	if l.storeFull == nil {
		l.enqueue(nil, func() { l.collect(asOf, l.space.Used > l.space.Quota/2, l.now.Add(collectFor)) })
	}
}

// collect deletes one job after another, until none is left to delete or the deadline has passed.
func (l *Loop) collect(asOf time.Time, spaceIsShort bool, deadline time.Time) {
	batches := l.sched.CollectGarbage(asOf.UnixNano(), spaceIsShort)
	if len(batches) > 0 && l.now.Before(deadline) {
		l.writeEach(batches, func() { l.collect(asOf, spaceIsShort, deadline) })
	}
}

func (l *Loop) writeEach(batches [][]model.Change, then func()) {
	if len(batches) == 0 {
		then()
		return
	}
	l.write(batches[0], func(err error) {
		if err == nil {
			l.writeEach(batches[1:], then)
		}
	})
}
