package shuffle

// combine empties the combiner's buffer through Config.Combine. What that emits is sorted again, since a program such
// as awk prints its totals in any order; if combining helps, there is little of it. Records are given their
// partitions only then, so a command starts once however many there are.
func (s *Sorter) combine() {
	if s.err != nil {
		return
	}
	in, out := s.combiner.count, 0
	emit := func(key, value []byte) {
		out++
		s.addCombined(key, value, 1)
	}
	for _, records := range s.combiner.drain() {
		if err := s.config.Combine(&Stream{buffered: records}, emit); err != nil {
			s.Fail(err)
		}
		if s.err != nil {
			return
		}
	}
	if early := !s.combinerRan && in == earlyCheck; barelyShrinks(in, out) || !early && !shrinksEnough(in, out) {
		s.combiner = nil
	}
	s.combinerRan = true
}

// A fold or a combiner that does not shrink its input only costs time, so the Sorter switches it off. The decision
// depends on counts and never on time, so that every attempt of a task makes the same one.
const (
	// minRecordsToJudge is how many records it must have seen at once.
	minRecordsToJudge = 16
	// earlyCheck is the number of keys in a fold, or of records in a combiner, at which it is first checked. Waiting
	// until its memory is full would take most of a task.
	earlyCheck = 1 << 17
)

// barelyShrinks is the lenient test of the early check. Keys that repeat this rarely are too many for memory anyway.
func barelyShrinks(in, out int) bool { return in >= earlyCheck && out > in-in/64 }

// shrinksEnough reports whether turning in records into out was worth the work.
func shrinksEnough(in, out int) bool { return in < minRecordsToJudge || out <= in-in/8 }
