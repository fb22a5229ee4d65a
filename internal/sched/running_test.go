package sched_test

import (
	"slices"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func (w *cluster) watch(request *model.WatchRequest) *model.WatchResponse {
	request.Job = "j"
	reply := &model.WatchResponse{}
	w.sched.ListRunning(request, reply)
	return reply
}

// sendProgress has the worker "w" report on its first attempts, and leaves its call held.
func (w *cluster) sendProgress(progress ...*model.Progress) {
	p := w.workers["w"]
	for i := range progress {
		p.request.Held[i] = &model.HeldAttempt{Attempt: p.request.Held[i].Attempt, Progress: progress[i]}
	}
	w.sync(p)
}

// nextReply returns the reply that is due without waiting, or nil. It must not take a write.
func (w *cluster) nextReply() *model.SyncResponse {
	w.t.Helper()
	if changes := w.sched.NextBatch(w.now); len(changes) > 0 {
		w.t.Fatalf("the leader writes %v", changes)
	}
	if replies, _ := w.sched.TakeUpdates(); len(replies) > 0 {
		return replies[0].SyncResponse
	}
	return nil
}

func tasksOf(running []*model.Running) (tasks []int32) {
	for _, r := range running {
		tasks = append(tasks, r.Claim.Task)
	}
	return tasks
}

func TestAPrefetchedClaimCountsOnceItHasStarted(t *testing.T) {
	w := newCluster(t)
	w.play("join w\nsubmit j maps=100")
	w.play("done 1-1 quick=1")
	expect := func(running, attempts int64) {
		t.Helper()
		status, _ := w.sched.Status("j")
		if got := status.Stages[0]; got.Running != running || got.Attempts != attempts {
			t.Errorf("%d of %d attempts run, want %d of %d", got.Running, got.Attempts, running, attempts)
		}
	}
	if held := len(w.workers["w"].request.Held); held < 3 {
		t.Fatalf("the worker holds only %d claims", held)
	}
	expect(1, 2)

	// The first has ended, and its report waits for a later call.
	w.sendProgress(&model.Progress{}, &model.Progress{})
	expect(2, 3)
}

func TestOnlyStartedAttemptsRunAndTheOldestComeFirst(t *testing.T) {
	w := newCluster(t)
	w.play("join w slots=4\nsubmit j maps=4")
	w.sendProgress(&model.Progress{StartedAt: 30}, &model.Progress{StartedAt: 10}, &model.Progress{StartedAt: 20})
	if got := tasksOf(w.watch(&model.WatchRequest{}).Running); !slices.Equal(got, []int32{1, 2, 0}) {
		t.Errorf("these run: %v", got)
	}
	if got := w.watch(&model.WatchRequest{MostRunning: 1}); !slices.Equal(tasksOf(got.Running), []int32{1}) || got.RunningCount != 3 {
		t.Errorf("the oldest is %v", got)
	}
}

func TestStderrIsAskedForOnlyWhileSomebodyReadsIt(t *testing.T) {
	w := newCluster(t)
	w.play("join w slots=2\nsubmit j maps=2")
	quiet, chatty := &model.Progress{}, &model.Progress{Stderr: &model.Tail{Text: "a\n"}}
	w.sendProgress(quiet, quiet)
	w.watch(&model.WatchRequest{})
	if reply := w.nextReply(); reply != nil {
		t.Fatalf("a status has cost the reply %v", reply)
	}

	asked := w.watch(&model.WatchRequest{WithStderr: true, OnlyTask: &model.Claim{Task: 1}}).Running[0].Claim
	if got := w.nextReply().GetStderrWanted(); asked.Task != 1 || !slices.Equal(got, []string{asked.Attempt}) {
		t.Fatalf("the worker is asked for %v, and the reader wants %v", got, asked)
	}
	w.sendProgress(quiet, chatty)
	if reply := w.nextReply(); reply != nil {
		t.Fatalf("stderr is answered at once, so the worker would call without a pause: %v", reply)
	}

	w.event("after", []string{"11s"})
	w.nextReply()
	w.sendProgress(quiet, chatty)
	if reply := w.nextReply(); reply == nil || len(reply.StderrWanted) > 0 {
		t.Errorf("the reader is long gone, and the worker is told %v", reply)
	}
}

func TestAFollowerHearsOfEachEndOrThatItHasMissedSome(t *testing.T) {
	w := newCluster(t)
	w.play("join w\nsubmit j maps=2500")
	position := &model.LogPosition{}
	follow := func(when string, missed bool, ended int) {
		t.Helper()
		reply := w.watch(&model.WatchRequest{WithStderr: true, After: position})
		position = reply.Position
		if reply.Missed != missed || len(reply.Ended) != ended {
			t.Errorf("%s: missed is %v, with %d ended", when, reply.Missed, len(reply.Ended))
		}
	}
	finish := func(tasks int, stderr string) {
		p := w.workers["w"]
		for range tasks {
			o := &model.Outcome{Claim: w.claims[p.request.Held[0].Attempt], EndedAt: 1e9, Stderr: stderr}
			p.request.Held, p.request.Finished = nil, []*model.Outcome{o}
			w.sync(p)
			w.runUntilIdle()
		}
	}
	follow("at first", true, 0)
	finish(3, "a\n")
	finish(2, "")
	follow("after a few", false, 3)
	follow("again", false, 0)
	finish(1000, "a\n")
	follow("after as many as are kept", false, 1000)
	finish(1001, "a\n")
	follow("after more", true, 1000)
	w.play("after 11s")
	finish(1, "a\n")
	follow("after a long pause", true, 0)
	w.play("new-leader")
	follow("with a new leader", true, 0)
}
