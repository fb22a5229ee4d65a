package culprit

import (
	"math/bits"
	"math/rand/v2"
	"testing"
)

func TestSearch(t *testing.T) {
	for records := int64(1); records <= 33; records++ {
		for early := range records {
			for late := early; late < records; late++ {
				has := func(from, to, record int64) bool { return from <= record && record < to }
				check := func(name string, want Verdict, wantFrom, wantTo int64, searches int, fails func(from, to int64) bool) {
					runs := 0
					verdict, from, to := Narrow(records, func(from, to int64) bool { runs++; return fails(from, to) })
					if most := searches*(bits.Len64(uint64(records))+3) + 2*confirmations; verdict != want || from != wantFrom || to != wantTo || runs > most {
						t.Fatalf("%s of %d and %d among %d: %s [%d, %d) in %d runs, want %s [%d, %d) in %d",
							name, early, late, records, verdict, from, to, runs, want, wantFrom, wantTo, most)
					}
				}
				check("either", Found, early, early+1, 1, func(from, to int64) bool { return has(from, to, early) || has(from, to, late) })
				if early == late {
					continue
				}
				check("both", Several, early, late+1, 3, func(from, to int64) bool { return has(from, to, early) && has(from, to, late) })
				// As with a script that takes its first line for a header.
				check("headless", Found, late, late+1, 2, func(from, to int64) bool { return from > 0 && to > from || has(from, to, late) })
			}
		}
	}
}

func TestChanceSeldomBlamesARecord(t *testing.T) {
	random, blamed := rand.New(rand.NewPCG(1, 2)), 0
	for range 1000 {
		if verdict, _, _ := Narrow(1<<20, func(int64, int64) bool { return random.IntN(2) == 0 }); verdict != Flaky {
			blamed++
		}
	}
	if blamed > 40 {
		t.Errorf("a coin was taken for a bad record %d times in 1000", blamed)
	}
}
