package replay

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
	// NoInput means that it fails just so with no records.
	NoInput Verdict = "no_input"
	// Unsteady means that the same records made it fail at one time and not at another.
	Unsteady Verdict = "unsteady"
)

// confirmations is how often a result is checked, lest chance blame an innocent record.
const confirmations = 2

// A search knows that the task fails on all of its records, and not on none.
type search struct {
	// fails runs the task on the records from one up to, and without, another.
	fails func(from, to int64) bool
}

// among returns the shortest run of records that fails and ends as early as any.
func (s search) among(records int64) (verdict Verdict, from, to int64) {
	// Most code takes each record by itself. Then a run can leave out what has passed, and all runs together read the
	// input once.
	to = firstTrue(0, records, s.fails)
	from = to - 1
	if s.fails(from, to) && s.beginsToFailAt(to) {
		return s.confirm(Found, from, to), from, to
	}
	// Code with a memory must see the input from its start.
	to = firstTrue(0, records, func(_, end int64) bool { return s.fails(0, end) })
	if !s.beginsToFailAt(to) {
		return Unsteady, 0, 0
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
	for range confirmations {
		if !s.fails(from, to) || s.fails(from, to-1) {
			return Unsteady
		}
	}
	return verdict
}

// firstTrue bisects for the least n above low at which holds does. It does at high. holds is also told the greatest
// number at which it did not.
func firstTrue(low, high int64, holds func(low, n int64) bool) int64 {
	for high-low > 1 {
		if middle := low + (high-low)/2; holds(low, middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}
