package sim

import "time"

const (
	callTimeout = 2 * time.Second
	backOff     = 200 * time.Millisecond
)

// call carries a request to a coordinator, where serve may run any number of times. answer is called once by the
// timeout, with nil if the call fails. It is called again, with late set, for each further reply.
func call[R any](w *world, from *process, serve func(t *term, reply func(*R)), answer func(reply *R, late bool)) {
	answered := false
	hear := func(reply *R) {
		if late := answered; !late || reply != nil {
			answered = true
			answer(reply, late)
		}
	}
	reply := func(reply *R) { w.transmit(from, func() { hear(reply) }) }
	w.transmit(nil, func() {
		if len(w.terms) == 0 {
			reply(nil)
			return
		}
		t := w.terms[len(w.terms)-1]
		if len(w.terms) > 1 && w.chance(0.6) {
			t = oneOf(w, w.terms...)
		}
		w.within(&t.process, func() { serve(t, reply) })
	})
	w.after(callTimeout, from, func() { hear(nil) })
}

// callUntilAnswered repeats a call until it has an answer, or is no longer wanted.
func callUntilAnswered[R any](w *world, from *process, wanted func() bool, serve func(*term, func(*R)), answer func(*R)) {
	call(w, from, serve, func(reply *R, late bool) {
		switch {
		case late || !wanted():
		case reply == nil:
			w.after(backOff, from, func() { callUntilAnswered(w, from, wanted, serve, answer) })
		default:
			answer(reply)
		}
	})
}

func (w *world) transmit(to *process, deliver func()) {
	if w.injects(w.drop) {
		w.reached["message dropped"]++
		return
	}
	latency := w.between(w.netLatency/5, w.netLatency)
	if w.injects(w.delay) {
		w.reached["message delayed"]++
		latency += w.lag(8 * time.Second)
	}
	w.after(latency, to, deliver)
	if w.injects(w.double) {
		w.reached["message doubled"]++
		w.after(latency+w.lag(8*time.Second), to, deliver)
	}
}

// lag returns a random delay, in which each order of magnitude is equally likely.
func (w *world) lag(most time.Duration) time.Duration { return w.between(0, most>>w.random.IntN(10)) }
