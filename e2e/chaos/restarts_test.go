//go:build linux

package chaos

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// These check guarantee 5: whatever happens to the coordinators, no running attempt is restarted.

// resendLag is how long after a network has healed TCP may still be waiting to send again.
const resendLag = 5 * time.Second

// An ending is why a claim left the store, or 0 if it has not.
type ending int

const (
	// decided covers the attempt's own result, a rival's win, a preemption and a change to its whole job.
	decided ending = iota + 1
	leaseEnded
	unexplained
)

// A silence is a time in which a fault may have kept a worker from being heard.
type silence struct {
	worker      string
	from, until time.Time
}

// noteEndings looks at the claims that a revision has deleted, and at what else it did.
func (a *audit) noteEndings(writes []write) {
	wrote := func(key string) bool {
		return slices.ContainsFunc(writes, func(w write) bool { return w.key == key })
	}
	for _, w := range writes {
		if claim, ok := w.value.(*model.Claim); ok {
			for _, at := range a.endedSinceLastClaim {
				at.endedBy = claim.ClaimedAt
			}
			a.endedSinceLastClaim = nil
		}
	}
	for _, w := range writes {
		c := a.before.claims[w.key]
		if c == nil || w.value != nil {
			continue
		}
		at := a.attempts[c.Attempt]
		at.endedBy = math.MaxInt64
		a.endedSinceLastClaim = append(a.endedSinceLastClaim, at)
		problem := at.outcome.GetProblem()
		switch {
		case wrote("workers/" + c.Worker):
			at.ending = leaseEnded
		case wrote("jobs/" + c.Job), wrote(fmt.Sprintf("done/%s/%04d/%07d", c.Job, c.Stage, c.Task)):
			at.ending = decided
		case at.outcome == nil, problem.GetClass() == model.Problem_CLASS_WORKER_LOST:
			at.ending = unexplained
		case problem.GetClass() == model.Problem_CLASS_ABANDONED && !strings.HasPrefix(problem.Message, "its slot went to"):
			at.ending = unexplained
		default:
			at.ending = decided
		}
		if at.joins && (at.ending == leaseEnded || problem != nil) {
			a.seen.joinsStruck++
		}
		if at.won && !strings.HasPrefix(c.Attempt, fmt.Sprint(a.fence(), "-")) {
			a.seen.outlived++
		}
	}
}

// findRestarts holds the commands that really ran against the store's history.
func (a *audit) findRestarts(ran []task, silences []silence) (findings []string) {
	for _, t := range ran {
		at := a.attempts[t.attempt]
		switch {
		case at == nil:
			findings = append(findings, fmt.Sprintf("a lost claim: attempt %s ran, but is not in the store's history", t.attempt))
		case at.ending == unexplained:
			findings = append(findings, fmt.Sprintf("a restarted attempt: %s ended for no reason (%v)", t.attempt, at.outcome.GetProblem()))
		case at.ending == leaseEnded && !slices.ContainsFunc(silences, func(s silence) bool {
			return s.worker == t.worker.name && s.from.UnixNano() <= at.endedBy && at.claimedAt <= s.until.Add(resendLag).UnixNano()
		}):
			findings = append(findings, fmt.Sprintf("a restarted attempt: %s lost its lease, though no fault struck %s", t.attempt, t.worker.name))
		}
	}
	return findings
}

func (r *run) silences() (silences []silence) {
	for _, w := range r.workers {
		if r.longestStall() > 3*time.Second { // The machine itself may have silenced any of them.
			silences = append(silences, silence{w.name, r.began, time.Now()})
		}
		for _, b := range r.blows {
			if b.silences && (len(b.victims) == 0 || slices.Contains(b.victims, w)) {
				silences = append(silences, silence{w.name, b.began, b.until})
			}
		}
	}
	return silences
}

func TestTheAuditFindsARestartedAttempt(t *testing.T) {
	const claimed = "lead 1\njob running\nclaim 0:2-1\nlead 2\n"
	ran := []task{{attempt: "2-1", worker: &node{name: "w1"}}}
	epoch := time.Unix(0, 0) // when all is claimed
	for _, c := range []struct {
		history string
		silence silence
		want    string
	}{
		{history: claimed + "win 0:2-1 7"},
		{history: claimed + "job failed, drop 0:2-1"},
		{history: claimed + "drop 0:2-1", want: "a restarted attempt"},
		{history: claimed + "abandon 0:2-1", want: "a restarted attempt"},
		{history: claimed + "expire 0:2-1", want: "a restarted attempt"},
		{history: claimed + "expire 0:2-1", silence: silence{"w1", epoch, epoch}},
		{history: claimed + "expire 0:2-1", silence: silence{"w2", epoch, epoch}, want: "a restarted attempt"},
		{history: claimed + "expire 0:2-1", silence: silence{"w1", epoch.Add(-time.Hour), epoch.Add(-time.Minute)}, want: "a restarted attempt"},
		{history: claimed + "expire 0:2-1\nclaim 0:5-1", silence: silence{"w1", epoch.Add(1), epoch.Add(2)}, want: "a restarted attempt"},
		{history: "lead 1\njob running", want: "a lost claim"},
	} {
		findings := auditHistory(parseHistory(c.history)).findRestarts(ran, []silence{c.silence})
		if got, _, _ := strings.Cut(strings.Join(findings, "\n"), ":"); got != c.want {
			t.Errorf("in %q it found %q, want %q", c.history, findings, c.want)
		}
	}
}
