// Package leader is the leading coordinator's event loop. It decides when calls reach the scheduler, when a batch is
// written, when a caller is answered, and when a silent worker's lease ends.
//
// It has no clock, goroutine, lock or I/O, and knows nothing of etcd or RPC. A driver supplies those, as it does for
// the RawNode of etcd's Raft library: package coord in production, and package sim in the simulator. The driver hands
// events to a Loop, calls Advance, carries out the Output, and reports the results as further events.
package leader

import (
	"container/list"
	"errors"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
)

// DepartureWait is how long the store may take to report that a worker's lease has ended.
const DepartureWait = 2 * time.Second

// Config is the state in which a term begins.
type Config struct {
	// Scheduler has been loaded from the store. From now on only the loop changes it.
	Scheduler *sched.Scheduler
	// Leases are all those in the store, not only the workers', so that one which was granted and never used ends too.
	Leases []int64
	// LeaseTTL is how long a worker may be silent.
	LeaseTTL time.Duration
	// StoreFull is set if the store is too full for a new fence to be written. The loop then only answers queries and
	// tracks leases, and fails all other calls with this error.
	StoreFull error
}

// A Loop serves one term. It is not safe for concurrent use. The callbacks that it is given run inside its methods, so
// they must neither block nor call it.
//
// It works in cycles: it runs the calls that have arrived, has the scheduler plan one batch, writes the batch, and
// sends the replies that are due. Nothing reaches the scheduler while a write is in flight, so every decision and
// every reply rests on stored state. The calls that arrive meanwhile share the next batch.
type Loop struct {
	sched     *sched.Scheduler
	leases    *leaseTracker
	storeFull error

	// now and space are the arguments of the latest Advance, and output is what that will return.
	now    time.Time
	space  Space
	output Output

	// cycle holds the calls that run before the next plan, and arrived those that wait for the next cycle.
	cycle, arrived []call
	planDue        bool
	// departed holds the workers whose leases have ended, until the scheduler can be told.
	departed []string

	waitsFor     waitState
	waitingSince time.Time
	// inFlight is the batch that is being written, and storeRevision is etcd's revision after the last write.
	inFlight      []model.Change
	storeRevision int64
	// resume continues the work that began the wait. It is given the error that stopped the loop, if one did.
	resume func(error)
	// err is why the loop has stopped.
	err error

	// held has each worker's one unanswered Sync. holds has the same calls, oldest first.
	held  map[string]*SyncCall
	holds list.List

	usage      usageEstimate
	nearlyFull bool
}

type waitState int

const (
	nothing waitState = iota
	writeResult
	reloadResult
	// departure follows a refused change. Under the fence, only the end of a lease changes the store without the
	// scheduler's knowledge, and planning again before the scheduler knows of it would repeat the refused change.
	departure
)

// Output is what the driver must do after Advance. It has at most one of Write and Reload.
type Output struct {
	// Write is a batch to store in one transaction, under the fence. Its result goes to Stored.
	Write []model.Change
	// Reload is a job whose task records must be read at StoreRevision. Each goes to Observe, and then Reloaded is called.
	Reload        *model.Job
	StoreRevision int64
	// Ended names the jobs whose end has been stored since the last Output.
	Ended []string
}

// New returns the loop of a term that begins now.
func New(config Config, now time.Time) *Loop {
	return &Loop{
		sched:     config.Scheduler,
		leases:    newLeaseTracker(config.Leases, config.LeaseTTL, now),
		storeFull: config.StoreFull,
		held:      map[string]*SyncCall{},
	}
}

// Advance works until the loop must wait for the store or has nothing left to do. The driver calls it after events,
// and also on a timer, since back-offs and held calls end with time. After an error the term is over: the driver fails
// the calls that have no answer, and begins again with a new fence and a new load.
func (l *Loop) Advance(now time.Time, space Space) (Output, error) {
	l.now = now
	l.space = space
	if l.waitsFor == departure {
		l.awaitDeparture()
	}
	l.finishCycle()
	if l.ready() {
		l.beginCycle()
		l.finishCycle()
	}
	output := l.output
	l.output = Output{}
	return output, l.err
}

func (l *Loop) ready() bool { return l.err == nil && l.waitsFor == nothing }

// beginCycle fixes which calls run before the next plan, so that a stream of calls cannot put the plan off for ever.
func (l *Loop) beginCycle() {
	l.endExpiredHolds()
	l.cycle = l.arrived
	l.arrived = nil
	l.planDue = l.storeFull == nil
}

func (l *Loop) finishCycle() {
	for l.ready() {
		switch {
		case l.resume != nil:
			resume := l.resume
			l.resume = nil
			resume(nil)
		case len(l.departed) > 0:
			l.applyDepartures()
		case len(l.cycle) > 0:
			next := l.cycle[0]
			l.cycle = l.cycle[1:]
			if !next.abandoned() {
				next.run()
			}
		case l.planDue:
			l.planDue = false
			l.plan()
		default:
			return
		}
	}
}

func (l *Loop) plan() {
	l.limitBatch()
	l.write(l.sched.NextBatch(l.now.UnixNano()), func(err error) {
		if err != nil {
			return
		}
		replies, ended := l.sched.TakeUpdates()
		for _, reply := range replies {
			l.release(reply.Worker, reply.SyncResponse)
		}
		l.output.Ended = append(l.output.Ended, ended...)
	})
}

// write asks the driver to store a batch, which may be empty, and calls then once the scheduler knows the result.
func (l *Loop) write(changes []model.Change, then func(error)) {
	if len(changes) == 0 {
		then(nil)
		return
	}
	l.inFlight = changes
	l.output.Write = changes
	l.wait(writeResult, then)
}

func (l *Loop) wait(state waitState, then func(error)) {
	l.waitsFor = state
	l.waitingSince = l.now
	l.resume = then
}

// Stored takes the result of Output.Write: which changes were applied, and the store's revision after them.
// A write that failed may still be applied later. The scheduler then cannot know what is stored, so the loop stops.
func (l *Loop) Stored(now time.Time, applied []bool, storeRevision int64, err error) {
	l.waitsFor = nothing
	if err != nil {
		l.stop(err)
		return
	}
	l.storeRevision = storeRevision
	l.usage.add(l.inFlight)
	l.sched.Stored(l.inFlight, applied, storeRevision)
	if slices.Contains(applied, false) {
		l.waitsFor = departure
		l.waitingSince = now
	}
}

// Observe takes one of the records that Output.Reload asked for.
func (l *Loop) Observe(entry model.Entry) { l.sched.Observe(entry) }

// Reloaded says that Observe has had all the records, or why it has not.
func (l *Loop) Reloaded(err error) {
	l.waitsFor = nothing
	if err != nil {
		l.stop(err)
	}
}

func (l *Loop) stop(err error) {
	l.err = err
	resume := l.resume
	l.resume = nil
	if resume != nil {
		resume(err)
	}
}

// LeaseEnded says that the store has deleted a worker's record and claims, because its lease ended.
func (l *Loop) LeaseEnded(id string) { l.departed = append(l.departed, id) }

func (l *Loop) applyDepartures() {
	for _, id := range l.departed {
		l.sched.LeaseEnded(id, l.now.UnixNano())
	}
	l.departed = nil
}

// awaitDeparture stops the loop if no departure explains a refusal in time, since the scheduler's state must be wrong.
func (l *Loop) awaitDeparture() {
	if len(l.departed) > 0 {
		l.applyDepartures()
		l.waitsFor = nothing
	} else if l.now.Sub(l.waitingSince) > DepartureWait {
		l.stop(errors.New("the store refused a change, yet no lease has ended"))
	}
}
