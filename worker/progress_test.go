package worker

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestStderrIsSentOnlyWhileTheLeaderWantsIt(t *testing.T) {
	t.Parallel()
	l, _ := setUp(t, 1)
	g := newGate(t)
	j := l.accept(newJob(t, "echo hello >&2; "+g.script(), "a", "b"))
	running := l.assign(j, mapStage, 0)
	waiting := l.assign(j, mapStage, 1)
	g.awaitEntry()
	awaitProgress := func(what string, holds func(*model.Progress) bool) {
		t.Helper()
		l.await(what, func() bool { return len(l.last.Held) == 2 && holds(l.last.Held[0].Progress) })
	}
	withoutStderr := func(p *model.Progress) bool { return p.GetStatus() == "scripting" && p.Stderr == nil }

	awaitProgress("progress comes without stderr", withoutStderr)
	l.change(func() { l.stderrWanted = []string{running.Attempt, waiting.Attempt} })
	awaitProgress("stderr comes", func(p *model.Progress) bool { return p.GetStderr().GetText() == "hello\n" })
	l.change(func() {
		l.stderrWanted = nil
		if progress := l.last.Held[1].Progress; progress != nil {
			t.Errorf("an attempt that waits for a slot has the progress %v", progress)
		}
	})
	awaitProgress("stderr stops coming", withoutStderr)
}
