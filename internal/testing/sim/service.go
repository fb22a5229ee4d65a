package sim

import "github.com/sheaf-mr/sheaf/internal/model"

func (t *term) sync(request *model.SyncRequest, send func(*model.SyncResponse)) {
	id := request.Worker.Id
	var lease int64
	t.renew(request.Worker.Lease)
	if request.Worker.Lease == 0 {
		lease = t.firstLease(id)
	}
	held := &heldSync{request, func(reply *model.SyncResponse) {
		if reply != nil {
			t.check.told(t, request, reply)
			if request.Leaving && len(reply.Claims) == 0 && !reply.Expired {
				t.revoke(reply.Lease)
			}
		}
		send(reply)
	}}
	t.do(func() {
		if expired, fresh := t.sched.Sync(request, lease); expired != nil || !fresh {
			held.reply(expired)
			return
		}
		t.reply(id, nil)
		t.syncs[id] = held
		if t.strikes(t.delay / 2) { // The hold ends before the next plan, as when the caller hangs up.
			t.calls = append(t.calls, func() { t.endHold(id, held) })
		}
		t.after(hold, &t.process, func() {
			if t.syncs[id] == held {
				t.do(func() { t.endHold(id, held) })
			}
		})
	})
}

func (t *term) firstLease(worker string) int64 {
	if known := t.sched.LeaseOf(worker); t.leases[known] != 0 {
		t.renew(known)
		return 0
	}
	return t.grant()
}

func (t *term) endHold(worker string, held *heldSync) {
	if t.syncs[worker] == held {
		t.reply(worker, t.sched.ReplyNow(worker))
	}
}

// reply ends a worker's held call, if it has one. A nil reply aborts it.
func (t *term) reply(worker string, reply *model.SyncResponse) {
	if held := t.syncs[worker]; held != nil {
		delete(t.syncs, worker)
		held.reply(reply)
	}
}

// readWinners answers with none if it cannot give all, and fails unless the store confirms the fence.
func (t *term) readWinners(c *model.Claim, stage int32, reply func(*model.ReadJobResponse)) {
	t.do(func() {
		if t.deposed() {
			t.note("winners asked of a deposed leader", c.Attempt)
			reply(nil)
			return
		}
		winners, _ := t.sched.Winners(c.Job, model.TaskID{Stage: stage})
		reply(&model.ReadJobResponse{Winners: winners})
	})
}

// retry reads the job's tasks as soon as it runs again. The stand-in keeps no history, so a deposed leader's read fails.
func (t *term) retry(request *model.RetryRequest, done func()) {
	changes, refusal := t.sched.Retry(request)
	t.apply(changes, func() {
		if len(changes) > 0 && t.deposed() {
			t.end()
			return
		}
		if len(changes) > 0 {
			t.store.LoadTasks(request.Job, t.sched.Observe)
		}
		t.check.retried(t, request, refusal)
		done()
	})
}
