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
	if early := !s.tried && in == earlyTrial; hopeless(in, out) || !early && !pays(in, out) {
		s.combiner = nil
	}
	s.tried = true
}

// fairTrial is how many records a fold or a combiner sees at once before it can be judged.
const fairTrial = 16

// earlyTrial is after how many keys a fold, or records a combiner, is first judged. To wait until its memory is full
// would be to wait for most of a task.
const earlyTrial = 1 << 17

// hopeless is the lenient verdict of the early trial: keys that repeat so rarely are too many for memory anyway.
func hopeless(in, out int) bool { return in >= earlyTrial && out > in-in/64 }

// pays reports whether turning in records into out was worth the work. It looks at counts and never at time, so that
// every attempt of a task decides alike.
func pays(in, out int) bool { return in < fairTrial || out <= in-in/8 }
