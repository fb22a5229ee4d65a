package workerstate

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestAKilledAttemptKeepsItsGPUUntilItHasEnded(t *testing.T) {
	s := newHarness(t, 4)
	s.self.Offers = &model.Resources{Gpus: 1}
	withGPU := func(attempt string) *model.SyncResponse {
		reply := s.replyTo(1, attempt)
		reply.Claims[0].Needs = &model.Resources{Gpus: 1}
		return reply
	}
	s.want(s.Reply(withGPU("1-1")), "start 1-1")
	s.want(s.Reply(withGPU("1-2")), "kill 1-1")
	s.want(s.succeed("1-1"), "discard 1-1, start 1-2")
}

func TestAReplyIsObeyedOnceItsKillsHaveEnded(t *testing.T) {
	s := newHarness(t, 1)
	wantObeyed := func(reply *model.SyncResponse) {
		t.Helper()
		if r := s.Request(nil); r.ObeyedFence != reply.Fence || r.ObeyedSequence != reply.Sequence {
			t.Fatalf("the request is %v, and should name %v", r, reply)
		}
	}
	starts, kills := s.replyTo(1, "1-1"), s.replyTo(2)
	s.Reply(starts)
	s.want(s.Reply(kills), "kill 1-1")
	wantObeyed(starts)
	s.succeed("1-1")
	wantObeyed(kills)
}

func TestARecallHandsBackOnlyTheClaimsBeyondTheSlots(t *testing.T) {
	s := newHarness(t, 2)
	s.want(s.Reply(s.replyTo(1, "1-1", "1-2", "1-3", "1-4")), "start 1-1, start 1-2")
	recall := s.replyTo(1, "1-2", "1-3", "1-4")
	recall.Recall = true
	s.want(s.Reply(recall), "kill 1-1")
	if finished := s.Request(nil).Finished; len(finished) != 1 || finished[0].Claim.Attempt != "1-4" {
		t.Fatalf("handed back %v", finished)
	}
	s.want(s.succeed("1-1"), "discard 1-1, start 1-3")
	s.want(s.succeed("1-2"), "")
}
