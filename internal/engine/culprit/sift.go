package culprit

// A Sifter finds every record that makes code fail by itself, in little more than one run over all of them.
type Sifter struct {
	// Run runs the code on the records in [from, to). If that fails, the code had read none from reached on.
	Run func(from, to int64) (failed bool, reached int64)
	// Window is how many records the code may have read beyond the one that it died of. It affects only the speed.
	Window int64
	// Found gets each record, and says whether to look for more.
	Found func(record int64) (more bool)
}

// Sift searches the records in [from, to), on which a run has just failed. It ends early at any verdict but Found.
// It may miss a record that the code read long before it died, so run the code on the rest, and sift again if that fails.
func (s Sifter) Sift(from, to, reached int64) Verdict {
	verdict, _ := s.sift(from, to, reached)
	return verdict
}

func (s Sifter) sift(from, to, reached int64) (_ Verdict, more bool) {
	for failed := true; failed; failed, reached = s.run(from, to) {
		if reached >= to && to-from > s.Window {
			return s.siftHalves(from, to)
		}
		verdict, record := s.findBefore(from, min(max(reached, from+1), to))
		if verdict != Found || !s.Found(record) {
			return verdict, false
		}
		from = record + 1
	}
	return Found, true
}

// siftHalves is for code that fails only once it has read everything, and so gives no hint of where.
func (s Sifter) siftHalves(from, to int64) (verdict Verdict, more bool) {
	verdict = Several // unless one half fails by itself
	middle := from + (to-from)/2
	for _, half := range [][2]int64{{from, middle}, {middle, to}} {
		failed, reached := s.run(half[0], half[1])
		if !failed {
			continue
		}
		if verdict, more = s.sift(half[0], half[1], reached); !more {
			return verdict, false
		}
	}
	return verdict, more
}

// findBefore looks back from end, in ever wider windows, and narrows down the first that fails.
func (s Sifter) findBefore(from, end int64) (Verdict, int64) {
	for width := s.Window; end > from; width *= 2 {
		start := max(end-width, from)
		fails := func(from, to int64) bool {
			failed, _ := s.run(start+from, start+to)
			return failed
		}
		if fails(0, end-start) {
			verdict, first, _ := Narrow(end-start, fails)
			return verdict, start + first
		}
		end = start
	}
	return Flaky, 0
}

// run takes it that no records cannot fail, since code may well refuse an empty input.
func (s Sifter) run(from, to int64) (failed bool, reached int64) {
	if from >= to {
		return false, to
	}
	return s.Run(from, to)
}

// Repeats reports whether a failure that has been seen once comes again each time that it is checked.
func Repeats(fails func() bool) bool {
	for range confirmations {
		if !fails() {
			return false
		}
	}
	return true
}
