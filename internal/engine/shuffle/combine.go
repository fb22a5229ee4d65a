package shuffle

// combine empties the combiner's buffer through Config.Combine. What that emits is sorted again, since a program such
// as awk prints its totals in any order; where combining pays, there is little of it. Records are given their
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

// minRecordsToJudge is how many records a fold or a combiner sees at once before it can be judged.
const minRecordsToJudge = 16

// earlyCheck is after how many keys a fold, or records a combiner, is first judged. To wait until its memory is full
// would be to wait for most of a task.
const earlyCheck = 1 << 17

// barelyShrinks is the lenient verdict of the early trial: keys that repeat so rarely are too many for memory anyway.
func barelyShrinks(in, out int) bool { return in >= earlyCheck && out > in-in/64 }

// shrinksEnough reports whether turning in records into out was worth the work. It looks at counts and never at time, so that
// every attempt of a task decides alike.
func shrinksEnough(in, out int) bool { return in < minRecordsToJudge || out <= in-in/8 }
