package sim

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func (w *world) job(id string) *job {
	return w.jobs[slices.IndexFunc(w.jobs, func(j *job) bool { return j.id == id })]
}

// errand makes a client's call after a while, and again until it has an answer. Each answer is the job's status.
func (w *world) errand(after time.Duration, j *job, serve func(t *term, done func()), then func()) {
	w.errands++
	w.after(after, nil, func() {
		insist(w, nil, func() bool { return true }, func(t *term, reply func(*model.WatchResponse)) {
			t.do(func() {
				serve(t, func() {
					status, _ := t.sched.Status(j.id)
					w.check.status(t, j.id, status)
					reply(&model.WatchResponse{Status: status})
				})
			})
		}, func(*model.WatchResponse) {
			w.errands--
			then()
		})
	})
}

func (w *world) submit(j *job) {
	w.errand(j.submitAt, j, func(t *term, done func()) {
		if b := w.check.books[j.id]; b != nil && b.Purged { // No real message is a week late.
			done()
			return
		} else if b != nil {
			w.note("submitted again", j.id)
		}
		t.apply(t.sched.Submit(j.id, j.spec, t.clock()), done)
	}, func() {
		require(w.check.books[j.id] != nil, "promise 4: %s was accepted, and is not stored", j.id)
		if j.cancelAfter > 0 {
			w.errand(j.cancelAfter, j, func(t *term, done func()) {
				if w.check.books[j.id].Sealed && w.check.books[j.id].running() {
					w.note("cancel after seal", j.id)
				}
				t.apply(t.sched.Cancel(j.id, t.clock()), done)
			}, func() {})
		}
	})
}

// maybeRetry is what users do about a job that has failed or was cancelled. Two may race, with different fixes.
func (w *world) maybeRetry(j *job, stopped *model.Job) {
	if int(stopped.Revision) > j.retries {
		return
	}
	after := w.lag(2 * week)
	for range oneOf(w, 1, 1, 2) {
		request := &model.RetryRequest{Job: j.id, Revision: stopped.Revision}
		if !stopped.Sealed && w.chance(0.7) {
			request.Next = w.someFix(j, stopped)
		}
		w.errand(after+w.lag(time.Second), j, func(t *term, done func()) { t.retry(request, done) }, func() {})
	}
}
