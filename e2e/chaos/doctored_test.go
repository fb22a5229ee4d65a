//go:build linux

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// soundHistory has a line for each revision, from 2. Map output is lost and comes back different, under a new leader.
// An attempt is STAGE:NAME, in a job of one map, one reduce and a commit.
const soundHistory = `lead 1
job running
claim 0:2-1
win 0:2-1 7
claim 1:2-2
lose 0:2-1 7
lead 2
claim 0:8-1
win 0:8-1 9, drop 1:2-2
claim 1:8-2
win 1:8-2 5
job sealed, claim 2:8-3
win 2:8-3 0
job succeeded`

// In soundProposals, member 1 leads, then member 2; the last write of member 1 comes too late, and is refused.
var soundProposals = []proposal{
	{member: 1, fenced: true, takesFence: true}, {member: 1, fenced: true, fence: 2},
	{member: 2, fenced: true, fence: 2, takesFence: true}, {member: 1, fenced: true, fence: 2}, {member: 2, fenced: true, fence: 8},
}

func parseHistory(text string) *history {
	h := &history{proposals: slices.Clone(soundProposals)}
	for line := range strings.SplitSeq(text, "\n") {
		var writes []write
		for action := range strings.SplitSeq(line, ", ") {
			writes = append(writes, parseAction(action)...)
		}
		h.revisions = append(h.revisions, writes)
	}
	return h
}

func parseAction(action string) []write {
	verb, rest, _ := strings.Cut(action, " ")
	c, result := &model.Claim{Job: "j"}, &model.Result{}
	_, _ = fmt.Sscanf(rest, "%d:%s %d", &c.Stage, &c.Attempt, &result.Digest) // each verb has only some of these
	place := fmt.Sprintf("j/%04d/0000000", c.Stage)
	drop := write{key: "claims/" + place + "/0"}
	switch verb {
	case "lead":
		return []write{{leaderKey, &model.Leader{Term: uint64(c.Stage)}}}
	case "job":
		job := &model.Job{Id: "j", State: model.State_STATE_RUNNING, Sealed: rest != "running", Spec: &model.Spec{Stages: []*model.Stage{
			{Tasks: 1}, {Tasks: 1, Reads: []int32{0}}, {Tasks: 1, Kind: model.Stage_KIND_COMMIT},
		}}}
		switch rest {
		case "succeeded":
			job.State = model.State_STATE_SUCCEEDED
		case "failed":
			job.State, job.Sealed = model.State_STATE_FAILED, false
		case "fixed":
			job.Spec.Stages[1].Bundle, job.Sealed = "new", false
		}
		return []write{{"jobs/j", job}}
	case "claim":
		return []write{{drop.key, c}}
	case "drop":
		return []write{drop}
	case "expire":
		return []write{drop, {key: "workers/" + c.Worker}}
	case "abandon":
		problem := model.Problemf(model.Problem_CLASS_ABANDONED, "the worker stopped the attempt")
		return []write{drop, {"failures/" + place + "/" + c.Attempt, &model.Outcome{Claim: c, Problem: problem}}}
	}
	return []write{drop, {"done/" + place, &model.Outcome{Claim: c, Result: result, Lost: verb == "lose"}}}
}

func TestTheAuditPassesASoundHistory(t *testing.T) {
	a := auditHistory(parseHistory(soundHistory))
	if want := (sights{revisions: 14, terms: 2, attempts: 5, lost: 1, voids: 1, refused: 1}); len(a.findings) > 0 || a.seen != want {
		t.Errorf("it found %q, and saw %#v", a.findings, a.seen)
	}
}

func mustFind(t *testing.T, h *history, want string) {
	t.Helper()
	if findings := auditHistory(h).findings; !slices.ContainsFunc(findings, func(f string) bool { return strings.HasPrefix(f, want+":") }) {
		t.Errorf("it did not find %s, but %q", want, findings)
	}
}

func TestTheAuditFindsWhatIsDoctoredInTheRecords(t *testing.T) {
	for _, c := range []struct{ want, sound, doctored string }{
		{"two winners", "lose 0:2-1 7", "job running"},
		{"a claim of a task that is done", "lose 0:2-1 7", "job running"},
		{"a winner whose claim had ended", "win 1:8-2 5", "win 1:2-2 5"},
		{"an outcome of no claim", "win 1:8-2 5", "win 1:8-9 5"},
		{"an early claim", "win 0:2-1 7\nclaim 1:2-2", "claim 1:2-2\nwin 0:2-1 7"},
		{"an early claim", "claim 1:2-2\nlose 0:2-1 7", "lose 0:2-1 7\nclaim 1:2-2"},
		{"an early claim", "claim 1:2-2\nlose 0:2-1 7", "job running\nclaim 1:2-2, lose 0:2-1 7"},
		{"a claim after the seal", "win 2:8-3 0", "claim 1:8-4"},
		{"a winner changed after the seal", "win 2:8-3 0", "lose 0:8-1 9"},
		{"a commit without a seal", "job sealed, ", ""},
		{"a seal was undone", "job succeeded", "job running"},
		{"an early success", "win 2:8-3 0", "job sealed"},
		{"a claim in a job that is not running", "job succeeded", "job succeeded\nclaim 2:8-4"},
		{"a claim on top of another", ", drop 1:2-2", ""},
		{"a later stage outlived what it was made from", ", drop 1:2-2", ""},
		{"a later stage outlived what it was made from", "lose 0:2-1 7", "win 1:2-2 5, lose 0:2-1 7"},
		{"the loss of an attempt that is not the winner", "claim 1:8-2", "lose 0:2-1 7"},
		{"a fix of a job that is sealed or running", "claim 1:8-2", "job fixed"},
		{"a fix of a job that is sealed or running", "job succeeded", "job succeeded\njob fixed"},
		{"a fix that kept the wrong stages", "job sealed, claim 2:8-3", "job failed\njob fixed"},
		{"a repeated attempt name", "1:8-2", "1:8-1"},
		{"a claim by a deposed leader", "1:8-2", "1:2-3"},
		{"a deposed leader took the fence", "lead 1", "lead 3"},
	} {
		mustFind(t, parseHistory(strings.ReplaceAll(soundHistory, c.sound, c.doctored)), c.want)
	}
}

func TestTheAuditFindsWhatIsDoctoredInRaftsLog(t *testing.T) {
	for want, doctor := range map[string]func([]proposal){
		"a write without a fence":                  func(p []proposal) { p[3].fenced = false },
		"a write by a deposed leader":              func(p []proposal) { p[3].fence = 8 },
		"a fence that Raft's log does not explain": func(p []proposal) { p[2].takesFence = false },
	} {
		h := parseHistory(soundHistory)
		doctor(h.proposals)
		mustFind(t, h, want)
	}
}
