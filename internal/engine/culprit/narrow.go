// Package culprit finds the records that make code fail, by running the code on ranges of them. Narrow (this file) finds
// the first, for `sheaf replay --find`. A Sifter uses it to find them all, for --max-bad-records.
package culprit

// A Verdict is what a search has learnt about a failure.
type Verdict string

// The verdicts. Their words are in JSON.
const (
	// Passes means that the task does not fail here.
	Passes Verdict = "passes"
	// Found means that one record makes it fail, and none before it does.
	Found Verdict = "found"
	// Several means that it first fails at a record which does no harm without some before it.
	Several Verdict = "several"
	// NoInput means that it fails in the same way with no records.
	NoInput Verdict = "no_input"
	// Flaky means that the same records made it fail at one time and not at another.
	Flaky Verdict = "unsteady"
)

// confirmations is how often a result is checked, so that a random failure does not blame an innocent record.
const confirmations = 2

// A search bisects the input of a task that fails on all of its records, and succeeds on an empty input.
type search struct {
	// fails runs the task on the records in [from, to).
	fails func(from, to int64) bool
}

// Narrow returns a range of records that fails. Of those that end earliest, it is the shortest.
func Narrow(records int64, fails func(from, to int64) bool) (verdict Verdict, from, to int64) {
	s := search{fails}
	// Most code takes each record by itself. Then a run can leave out what has passed, and all runs together read the
	// input once.
	to = firstTrue(0, records, s.fails)
	from = to - 1
	if s.fails(from, to) && s.beginsToFailAt(to) {
		return s.confirm(Found, from, to), from, to
	}
	// Code that keeps state must see the input from its start.
	to = firstTrue(0, records, func(_, end int64) bool { return s.fails(0, end) })
	if !s.beginsToFailAt(to) {
		return Flaky, 0, 0
	}
	from = to - 1
	if s.fails(from, to) {
		return s.confirm(Found, from, to), from, to
	}
	from = to - firstTrue(1, to, func(_, length int64) bool { return s.fails(to-length, to) })
	return s.confirm(Several, from, to), from, to
}

func (s search) beginsToFailAt(to int64) bool { return !s.fails(0, to-1) && s.fails(0, to) }

func (s search) confirm(verdict Verdict, from, to int64) Verdict {
	if !Repeats(func() bool { return s.fails(from, to) && !s.fails(from, to-1) }) {
		return Flaky
	}
	return verdict
}

// firstTrue bisects for the least n in (low, high] for which holds is true, given that it is true for high.
// holds also gets the greatest number for which it has been false.
func firstTrue(low, high int64, holds func(low, n int64) bool) int64 {
	for high-low > 1 {
		middle := low + (high-low)/2
		if holds(low, middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}
