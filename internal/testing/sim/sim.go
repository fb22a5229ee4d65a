// Package sim runs the real leader's loop, the real scheduler and the workers' real decisions in a simulated cluster,
// under faults, and checks the promises of docs/reference/guarantees.md after every step. One seed decides everything: there is
// no clock, goroutine or map order.
//
// The network, etcd and the running of tasks are simulated. So is the loop of package worker, and worker.go must change
// when that does. The checker knows only what reached the store and what workers really did.
package sim

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/memstore"
)

// maxSteps stops a run that spins.
const maxSteps = 200_000

// Run simulates one seed, and returns how often it reached each notable case. transcript may be nil.
func Run(seed uint64, transcript io.Writer) (reached map[string]int, err error) {
	w := newWorld(seed, transcript)
	w.scenario = w.randomScenario()
	return w.reached, w.run()
}

type world struct {
	scenario
	random     *rand.Rand
	transcript io.Writer
	reached    map[string]int
	check      *checker

	now time.Duration
	// events is sorted with the soonest last.
	events []event
	// faultsOver says that the faults have stopped, and over that all has ended well.
	faultsOver, over bool

	store memstore.Store
	// terms holds all that believe they lead, oldest first.
	terms    []*term
	fence    int64
	electing bool

	workers []*worker
	// clientCalls counts the calls of clients that have no answer yet.
	clientCalls int
}

// A process is what can crash or freeze. Its events are dropped, or wait.
type process struct {
	dead        bool
	frozenUntil time.Duration
}

type event struct {
	at time.Duration
	// in is nil for what happens in the network or the store.
	in *process
	do func()
}

// A violation is a broken promise.
type violation struct{ error }

func newWorld(seed uint64, transcript io.Writer) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), transcript: transcript, reached: map[string]int{},
	}
	w.check = newChecker(w)
	return w
}

func (w *world) run() (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("at %v: %w", w.now, cause)
		default:
			err = fmt.Errorf("at %v: panic: %v\n%s", w.now, cause, debug.Stack())
		}
	}()
	w.lead()
	for _, m := range w.machines {
		w.boot(m)
	}
	for _, j := range w.jobs {
		w.submit(j)
	}
	w.after(w.faultsFor, nil, w.stopFaults)
	for steps := 0; !w.over; steps++ {
		require(steps < maxSteps, "promise 7: the cluster spins")
		e := w.events[len(w.events)-1]
		w.events = w.events[:len(w.events)-1]
		w.now = e.at
		w.within(e.in, e.do)
	}
	return nil
}

// after schedules an event. Those of one instant happen in the order in which they were scheduled.
func (w *world) after(d time.Duration, in *process, do func()) {
	i, _ := slices.BinarySearchFunc(w.events, w.now+d, func(e event, at time.Duration) int { return cmp.Compare(at, e.at) })
	w.events = slices.Insert(w.events, i, event{w.now + d, in, do})
}

func (w *world) within(p *process, do func()) {
	switch {
	case p == nil || !p.dead && p.frozenUntil <= w.now:
		do()
	case !p.dead:
		w.after(p.frozenUntil-w.now, p, do)
	}
}

// clock is the time as a process reads it.
func (w *world) clock() int64 { return int64(time.Hour + w.now) }

func (w *world) say(format string, args ...any) {
	if w.transcript != nil {
		fmt.Fprintf(w.transcript, "%9.4f  %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// note counts a notable case, and puts it in the transcript.
func (w *world) note(name, subject string) {
	w.reached[name]++
	w.say("* %s: %s", name, subject)
}

func (w *world) chance(p float64) bool { return p > 0 && w.random.Float64() < p }

// injects reports whether a fault with this probability happens now.
func (w *world) injects(p float64) bool { return !w.faultsOver && w.chance(p) }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)+1))
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }
