package task

import (
	"strconv"
	"testing"
)

func startedProbe() *keyProbe {
	p := &keyProbe{}
	p.start(func(key []byte) []byte { return key })
	return p
}

func checkReports(t *testing.T, p *keyProbe, want ...string) {
	t.Helper()
	for i := range want {
		if got := p.report(); got != want[i] {
			t.Errorf("report %d is %s, want %s", i, got, want[i])
		}
	}
}

func TestAStuckReduceReportsItsKeyOrNone(t *testing.T) {
	reduce := func(keys int) *keyProbe {
		p := startedProbe()
		for key := range keys {
			if p.wanted() {
				p.noteReducing([]byte(strconv.Itoa(key)))
			}
		}
		return p
	}
	checkReports(t, reduce(0), "")
	checkReports(t, reduce(100), `"99"`, `"99"`)
	checkReports(t, reduce(2*notesPerReport), strconv.Quote(strconv.Itoa(notesPerReport-1)), "")
}

func TestACommandThatHasAllItsInputHasAKeyOnlyIfThereIsOne(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{{"a", "a", `"a"`}, {"", "", `""`}, {"", "b", ""}} {
		p := startedProbe()
		p.noteFed([]byte(c.first))
		p.noteFed([]byte(c.second))
		checkReports(t, p, strconv.Quote(c.second))
		p.endFeed()
		checkReports(t, p, c.want)
	}
}
