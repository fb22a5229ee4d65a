package workerstate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A harness drives a State, and checks what it decides as text.
type harness struct {
	*testing.T
	*State
}

func newHarness(t *testing.T, slots int32) harness {
	ids := 0
	newID := func() string {
		ids++
		return fmt.Sprint("id", ids)
	}
	return harness{t, New(&model.Worker{Slots: slots}, newID)}
}

// replyTo answers a new request.
func (s harness) replyTo(fence int64, attempts ...string) *model.SyncResponse {
	reply := &model.SyncResponse{Fence: fence, Sequence: s.Request(nil).Sequence, Lease: 7}
	for _, name := range attempts {
		reply.Claims = append(reply.Claims, &model.Claim{Attempt: name})
	}
	return reply
}

func (s harness) succeed(attempt string) Effects {
	return s.Ended(&model.Outcome{Claim: &model.Claim{Attempt: attempt}})
}

func (s harness) want(e Effects, want string) {
	s.Helper()
	var words []string
	for _, name := range e.Kill {
		words = append(words, "kill "+name)
	}
	for _, name := range e.Discard {
		words = append(words, "discard "+name)
	}
	for _, c := range e.Start {
		words = append(words, "start "+c.Attempt)
	}
	if e.Rejoined {
		words = append(words, "rejoin")
	}
	if got := strings.Join(words, ", "); got != want {
		s.Fatalf("decided %q, want %q", got, want)
	}
}

func (s harness) says(want string) {
	s.Helper()
	request := s.Request(nil)
	var words []string
	for _, held := range request.Held {
		words = append(words, "holds "+held.Attempt)
	}
	for _, o := range request.Finished {
		verb := "did "
		if o.Problem.GetClass() == model.Problem_CLASS_ABANDONED {
			verb = "returns "
		}
		words = append(words, verb+o.Claim.Attempt)
	}
	if request.Leaving {
		words = append(words, "leaves")
	}
	if got := strings.Join(words, ", "); got != want {
		s.Fatalf("says %q, want %q", got, want)
	}
}

func TestClaimsWaitForASlotAndReportsForAnAcknowledgement(t *testing.T) {
	s := newHarness(t, 1)
	s.want(s.Reply(s.replyTo(1, "1-9", "1-10")), "start 1-9")
	s.want(s.succeed("1-9"), "start 1-10")
	s.says("holds 1-10, did 1-9")
	s.want(s.Reply(s.replyTo(2, "1-9", "1-10")), "") // A new leader restarts nothing.
	s.says("holds 1-10, did 1-9")
	s.want(s.Reply(s.replyTo(2, "1-10")), "")
	s.says("holds 1-10")
}

func TestAReplyThatIsNotNewerIsDropped(t *testing.T) {
	s := newHarness(t, 1)
	early, late, deposed := s.replyTo(2), s.replyTo(2, "2-1"), s.replyTo(1)
	s.want(s.Reply(late), "start 2-1")
	s.want(s.Reply(early), "")
	s.want(s.Reply(&model.SyncResponse{Fence: 2, Sequence: late.Sequence}), "")
	s.want(s.Reply(deposed), "")
	deposed.Expired = true
	s.want(s.Reply(deposed), "")
	early.Fence = 3
	s.want(s.Reply(early), "kill 2-1")
}

func TestAnAttemptNeverStartsTwice(t *testing.T) {
	s := newHarness(t, 1)
	s.want(s.Reply(s.replyTo(1, "1-1")), "start 1-1")
	s.want(s.succeed("1-1"), "")
	s.want(s.Reply(s.replyTo(1)), "")
	s.want(s.Reply(s.replyTo(2, "1-1")), "")
	s.says("returns 1-1")
}

func TestAKilledAttemptHoldsItsSlotAndIsNeverReported(t *testing.T) {
	s := newHarness(t, 1)
	s.want(s.Reply(s.replyTo(1, "1-1")), "start 1-1")
	s.want(s.Reply(s.replyTo(1, "1-2")), "kill 1-1")
	s.want(s.succeed("1-1"), "discard 1-1, start 1-2")
	s.says("holds 1-2")
}

func TestAnEndedLeaseKillsEverythingAndChangesTheID(t *testing.T) {
	s := newHarness(t, 1)
	s.want(s.Reply(s.replyTo(1, "1-1", "1-2", "1-3")), "start 1-1")
	s.want(s.succeed("1-1"), "start 1-2")
	expired, again, stale := s.replyTo(1), s.replyTo(1), s.replyTo(2, "2-1")
	expired.Expired, again.Expired = true, true
	s.want(s.Reply(expired), "kill 1-2, rejoin")
	s.want(s.Reply(again), "")
	s.want(s.Reply(stale), "")
	s.says("")
	if self := s.Request(nil).Worker; self.Id != "id2" || self.Lease != 0 {
		t.Errorf("joins as %v", self)
	}
}

func TestSilenceEndsNothing(t *testing.T) {
	s := newHarness(t, 1)
	s.want(s.Reply(s.replyTo(1, "1-1")), "start 1-1")
	for range 1000 {
		s.says("holds 1-1")
	}
	if self := s.Request(nil).Worker; self.Id != "id1" || self.Lease != 7 {
		t.Errorf("speaks as %v", self)
	}
}

func TestDrainingHandsBackAllThatHasNotStarted(t *testing.T) {
	s := newHarness(t, 1)
	s.want(s.Reply(s.replyTo(1, "1-1", "1-2")), "start 1-1")
	s.Drain()
	s.want(s.Reply(s.replyTo(1, "1-1", "1-2", "1-3")), "")
	s.want(s.succeed("1-1"), "")
	s.Leave()
	s.says("did 1-1, returns 1-2, returns 1-3, leaves")
}

func TestAWorkerLeavesOnlyWithItsLastReport(t *testing.T) {
	s := newHarness(t, 2)
	s.Reply(s.replyTo(1, "1-1", "1-2"))
	s.Ended(&model.Outcome{Claim: &model.Claim{Attempt: "1-1"}, Stderr: strings.Repeat("x", maxReportBytes)})
	s.succeed("1-2")
	s.Leave()
	s.says("holds 1-2, did 1-1")
	s.Reply(s.replyTo(1, "1-2"))
	s.says("did 1-2, leaves")
}

func TestNoOrderOfRepliesBreaksTheRules(t *testing.T) {
	for seed := range uint64(200) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newHarness(t, 3)
		var replies []*model.SyncResponse
		var running []string
		started, killed := map[string]bool{}, map[string]bool{}
		for step := range 200 {
			var listed []string
			for serial := max(0, step/4-6); serial < step/4; serial++ {
				if random.IntN(8) > 0 {
					listed = append(listed, model.AttemptName(1, int64(serial)))
				}
			}
			reply := s.replyTo(int64(step/50+random.IntN(2)), listed...)
			reply.Expired = random.IntN(40) == 0
			replies = append(replies, reply)

			var e Effects
			if i := random.IntN(6); i < len(running) {
				e = s.succeed(running[i])
				running = slices.Delete(running, i, i+1)
			} else {
				e = s.Reply(replies[max(0, step-random.IntN(8))])
			}
			for _, name := range e.Kill {
				if !slices.Contains(running, name) {
					t.Fatalf("seed %d: killed %s, which does not run", seed, name)
				}
				killed[name] = true
			}
			for _, c := range e.Start {
				running = append(running, c.Attempt)
				if started[c.Attempt] || len(running) > 3 {
					t.Fatalf("seed %d: started %s again, or without a slot: %v", seed, c.Attempt, running)
				}
				started[c.Attempt] = true
			}
			for _, o := range s.Request(nil).Finished {
				if o.Problem == nil && killed[o.Claim.Attempt] {
					t.Fatalf("seed %d: reported %s, whose file was discarded", seed, o.Claim.Attempt)
				}
			}
		}
		if len(started) == 0 {
			t.Fatalf("seed %d: nothing ran", seed)
		}
	}
}
