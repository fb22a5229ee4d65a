package leader

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// The simulator tests the loop as a whole. These tests cover what its checker cannot see, such as when a hold ends.

// A driver moves a loop by hand.
type driver struct {
	*Loop
	t   *testing.T
	now time.Time
}

func newDriver(t *testing.T) *driver {
	now := time.Unix(1000, 0)
	return &driver{New(Config{Scheduler: sched.New(1), LeaseTTL: time.Second}, now), t, now}
}

func (d *driver) advance(by time.Duration) (Output, error) {
	d.now = d.now.Add(by)
	return d.Advance(d.now, Space{Quota: 1 << 30})
}

func (d *driver) wantWrite(verb string) {
	d.t.Helper()
	output := testkit.Must(d.advance(0))
	if len(output.Write) != 1 || output.Write[0].Verb != verb {
		d.t.Fatalf("want one %s, got %v", verb, output.Write)
	}
}

func (d *driver) submit(caller Caller, job string) *[]Result {
	var results []Result
	spec := &model.Spec{Stages: []*model.Stage{{Tasks: 1}}}
	d.Submit(caller, &model.SubmitRequest{Job: job, Spec: spec}, func(r Result) { results = append(results, r) })
	return &results
}

func (d *driver) sync(caller Caller, sequence, lease int64) (*SyncCall, *[]SyncReply) {
	var replies []SyncReply
	request := &model.SyncRequest{Worker: &model.Worker{Id: "w", Slots: 1, Lease: lease}, Sequence: sequence}
	call := &SyncCall{Caller: caller, Request: request, Reply: func(r SyncReply) { replies = append(replies, r) }}
	d.Sync(call)
	return call, &replies
}

// beginJoin leaves the write of a new worker in flight. The worker has hung up while lease 7 was granted.
func (d *driver) beginJoin() {
	ctx, hangUp := context.WithCancel(d.t.Context())
	call, replies := d.sync(ctx, 1, 0)
	testkit.Must(d.advance(0))
	testkit.Equal(d.t, (*replies)[0].NeedsLease, true)
	hangUp()
	d.EndHold(call)
	d.Granted(call, 7)
	d.wantWrite("join")
}

func TestNoWriteFollowsOneThatFailed(t *testing.T) {
	d := newDriver(t)
	first := d.submit(t.Context(), "first")
	second := d.submit(t.Context(), "second")
	d.wantWrite("submit")
	timedOut := errors.New("timed out")
	d.Stored(d.now, nil, 0, timedOut)
	output, err := d.advance(0)
	if !errors.Is(err, timedOut) || output.Write != nil || !errors.Is((*first)[0].Err, timedOut) || len(*second) > 0 {
		t.Errorf("got %v, %v, and the answers %v and %v", output, err, *first, *second)
	}
}

func TestTheCallOfACallerThatHasGivenUpIsDropped(t *testing.T) {
	d := newDriver(t)
	ctx, giveUp := context.WithCancel(t.Context())
	d.submit(ctx, "j")
	giveUp()
	testkit.Equal(t, len(testkit.Must(d.advance(0)).Write), 0)
}

func TestASyncIsHeldUntilItsDeadlineOrEndHold(t *testing.T) {
	d := newDriver(t)
	d.beginJoin()
	d.Stored(d.now, []bool{true}, 2, nil)

	_, replies := d.sync(t.Context(), 2, 7)
	testkit.Must(d.advance(0))
	testkit.Must(d.advance(Hold - 1))
	testkit.Equal(t, len(*replies), 0)
	testkit.Must(d.advance(1))
	testkit.Equal(t, (*replies)[0].Response.Lease, 7)

	call, replies := d.sync(t.Context(), 3, 7)
	testkit.Must(d.advance(0))
	d.EndHold(call)
	testkit.Must(d.advance(0))
	testkit.Equal(t, (*replies)[0].Response.Sequence, 3)
}

func TestARefusalThatNoDepartureExplainsStopsTheLoop(t *testing.T) {
	d := newDriver(t)
	d.beginJoin()
	d.Stored(d.now, []bool{false}, 1, nil)
	testkit.Must(d.advance(DepartureWait))
	if _, err := d.advance(1); err == nil {
		t.Error("the loop goes on")
	}
}

func TestNoLeaseExpiresDuringASlowWrite(t *testing.T) {
	d := newDriver(t)
	tickFor := func(duration time.Duration) (expired []int64) {
		for range duration / LeaseTickEvery {
			d.now = d.now.Add(LeaseTickEvery)
			expired = d.TickLeases(d.now)
		}
		return expired
	}
	d.beginJoin()
	testkit.Equal(t, tickFor(2*time.Second), nil)
	d.Stored(d.now, []bool{true}, 2, nil)
	testkit.Equal(t, tickFor(time.Second), []int64{7})
}

func TestCallsThatGaveUpDoNotPileUpBehindAWriteThatHangs(t *testing.T) {
	d := newDriver(t)
	d.beginJoin()
	for sequence := range int64(100) {
		ctx, hangUp := context.WithCancel(t.Context())
		call, _ := d.sync(ctx, sequence+2, 7)
		hangUp()
		d.EndHold(call)
	}
	d.TickLeases(d.now.Add(2 * Hold))
	testkit.Equal(t, len(d.arrived), 0)
}
