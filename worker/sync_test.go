package worker

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func idleFor(d time.Duration) func(*Config) { return func(c *Config) { c.IdleTimeout = d } }

func TestAWorkerSaysItsPlatform(t *testing.T) {
	l, _ := setUp(t, 1)
	l.await("it has said so", func() bool { return l.last.GetWorker().GetPlatform() == runtime.GOOS+"/"+runtime.GOARCH })
}

func TestAnIdleWorkerLeavesButABusyOneStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout, busy = time.Second, 5 * time.Second
		l, w, j := setUpCleaner(t, 0, func(ctx context.Context) error { pause(ctx, busy); return ctx.Err() }, idleFor(timeout))
		claim := l.assign(j, cleanUpStage, 0)
		<-w.done
		if idle := time.Since(time.Unix(0, l.ends(claim, success, "").EndedAt)); idle < timeout {
			t.Errorf("left after %v", idle)
		}
		l.await("it has left", func() bool { return l.last.Leaving })
	})
}

func TestLeavingNeedsNoCoordinator(t *testing.T) {
	t.Parallel()
	l := newLeader(t)
	l.down = true
	idle, drained := startWorker(t, l, 1, t.TempDir(), idleFor(time.Millisecond)), startWorker(t, l, 1, t.TempDir())
	drained.Drain()
	<-idle.done
	<-drained.done
}

func TestADrainingWorkerWaitsToDeliverItsReport(t *testing.T) {
	t.Parallel()
	l, w := setUp(t, 1)
	g, _, claim := hold(t, l)
	l.change(func() { l.down = true })
	w.Drain()
	g.open()
	select {
	case <-w.done:
		t.Fatal("it left with its report")
	case <-time.After(2 * leaveTimeout):
	}
	l.change(func() { l.down = false })
	l.ends(claim, success, "")
	<-w.done
}

func TestARefusalEndsAWorkerThatHasNeverJoined(t *testing.T) {
	for _, code := range []connect.Code{connect.CodeUnauthenticated, connect.CodePermissionDenied, connect.CodeInvalidArgument} {
		l := newLeader(t)
		l.down, l.refusal = true, code
		w, err := New(Config{Coordinator: l, Name: "tester", Slots: 1, Scratch: t.TempDir(), Self: "unused"})
		testkit.Check(t, err)
		if err := w.Run(t.Context()); connect.CodeOf(err) != code {
			t.Errorf("got %v, want %v", err, code)
		}
	}
}

func TestARefusalAfterJoiningCostsNoAttempt(t *testing.T) {
	l, w := setUp(t, 1)
	g, _, claim := hold(t, l)
	l.change(func() { l.down, l.refusal = true, connect.CodePermissionDenied })
	l.await("it has tried again", func() bool { return l.refused >= 3 })
	g.open()
	l.change(func() { l.down = false })
	l.ends(claim, success, "")
	w.close()
	if strings.Count(w.log.String(), "refuse this worker") != 1 {
		t.Errorf("logged %s", &w.log)
	}
}

func TestAnAttemptWaitsOutAnOutageForItsWinners(t *testing.T) {
	l, _ := setUp(t, 1)
	j := l.accept(newJob(t, "", "a"))
	l.runStage(j, mapStage)
	g, _, _ := hold(t, l)
	queued := l.assign(j, reduceStage, 0)
	l.await("it holds both", func() bool { return len(l.last.Held) == 2 })
	l.change(func() { l.down, l.reads = true, 0 })
	g.open()
	l.await("it has asked again", func() bool { return l.reads >= 3 })
	l.change(func() { l.down = false })
	l.ends(queued, success, "")
}

func TestALongOutageIsLoggedNowAndThen(t *testing.T) {
	var log bytes.Buffer
	l := &loop{Config: Config{Logger: hclog.New(&hclog.LoggerOptions{Output: &log})}}
	for range 3 {
		for range 5 {
			l.trackOutage(syncResult{request: &model.SyncRequest{}, err: errors.New("no route")})
		}
		l.calls.warnedAt, l.calls.downSince = l.calls.warnedAt.Add(-warnEvery), l.calls.downSince.Add(-warnEvery)
	}
	if strings.Count(log.String(), "no route") != 2 { // The first round is no longer than a change of leader.
		t.Errorf("logged %s", &log)
	}
}
