package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
)

func (w *world) job(id string) *jobScenario {
	return w.jobs[slices.IndexFunc(w.jobs, func(j *jobScenario) bool { return j.id == id })]
}

// clientCall makes a client's call after a while, and again until it has an answer. serve hands the call to the loop.
func (w *world) clientCall(after time.Duration, j *jobScenario, serve func(t *term, reply func(leader.Result)), then func()) {
	w.clientCalls++
	w.after(after, nil, func() {
		callUntilAnswered(w, nil, func() bool { return true }, func(t *term, reply func(*leader.Result)) {
			serve(t, func(result leader.Result) {
				if result.Err != nil {
					reply(nil)
					return
				}
				w.check.status(t, j.id, result.Status)
				reply(&result)
			})
			t.advance()
		}, func(*leader.Result) {
			w.clientCalls--
			then()
		})
	})
}

func (w *world) submit(j *jobScenario) {
	// No real message is a week late, so a Submit never arrives once its job has been purged.
	purged := func() bool { return w.check.jobs[j.id] != nil && w.check.jobs[j.id].Purged }
	w.clientCall(j.submitAt, j, func(t *term, reply func(leader.Result)) {
		if purged() {
			t.loop.Query(patient, func(scheduler *sched.Scheduler) {
				status, _ := scheduler.Status(j.id)
				reply(leader.Result{Status: status})
			})
			return
		}
		if w.check.jobs[j.id] != nil {
			w.note("submitted again", j.id)
		}
		t.loop.Submit(givesUpWhen(purged), &model.SubmitRequest{Job: j.id, Spec: j.spec}, reply)
	}, func() {
		require(w.check.jobs[j.id] != nil, "promise 4: %s was accepted, and is not stored", j.id)
		if j.cancelAfter > 0 {
			w.cancel(j)
		}
	})
}

func (w *world) cancel(j *jobScenario) {
	w.clientCall(j.cancelAfter, j, func(t *term, reply func(leader.Result)) {
		if w.check.jobs[j.id].Sealed && w.check.jobs[j.id].running() {
			w.note("cancel after seal", j.id)
		}
		t.loop.Cancel(patient, &model.CancelRequest{Job: j.id}, reply)
	}, func() {})
}

// maybeRetry is what users do about a job that has failed or was cancelled. Two may race, with different changes to the job.
func (w *world) maybeRetry(j *jobScenario, stopped *model.Job) {
	if int(stopped.Revision) > j.retries {
		return
	}
	after := w.lag(2 * retention)
	for range oneOf(w, 1, 1, 2) {
		request := &model.RetryRequest{Job: j.id, Revision: stopped.Revision}
		if !stopped.Sealed && w.chance(0.7) {
			request.Next = w.someRevision(j, stopped)
		}
		if w.mixed {
			request.Policy = w.somePlacement(cmp.Or(request.Next.GetSpec(), stopped.Spec))
		}
		w.clientCall(after+w.lag(time.Second), j, func(t *term, reply func(leader.Result)) {
			t.loop.Retry(patient, request, func(result leader.Result) {
				if result.Err == nil {
					w.check.retried(t, request, result.Refusal)
				}
				reply(result)
			})
		}, func() {})
	}
}
