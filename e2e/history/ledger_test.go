package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// This file says which tasks may run. It knows nothing of fingerprints: only what was changed, and what the code has logged.

// later is the tag that code after the first shuffle logs. The code before it logs the tag of its file.
const later = "later"

// An entry is a task whose code has really run.
type entry struct{ tag, task string }

func (h *history) readLog() (log []entry) {
	for line := range strings.Lines(h.s.Read("box/log")) {
		tag, task, _ := strings.Cut(strings.TrimSpace(line), " ")
		if e := (entry{tag, task}); !slices.Contains(log, e) {
			log = append(log, e)
		}
	}
	return log
}

func (h *history) takeLog() []entry {
	defer h.s.Write("box/log", "")
	return h.readLog()
}

func hasTag(log []entry, tag string) bool {
	return slices.ContainsFunc(log, func(e entry) bool { return e.tag == tag })
}

// A unit is the work of the tasks that log one tag. Of two units that look alike, only the later can be kept.
type unit struct {
	looks, content string
	// before stands for the files that come before its own, which decide the numbers of its parts.
	before string
}

// work returns the units that the present state calls for, by their tags.
func (h *history) work() map[string]unit {
	var mapKnobs []int
	for _, name := range h.mapKnobs {
		mapKnobs = append(mapKnobs, h.now.turned[name])
	}
	all := fmt.Sprint(mapKnobs)
	for _, name := range h.laterKnobs {
		all += fmt.Sprint(h.now.turned[name])
	}
	work, before := map[string]unit{}, ""
	for _, name := range slices.Sorted(maps.Keys(h.now.files)) {
		f := h.now.files[name]
		u := unit{fmt.Sprint(name, len(f.text), f.modified, mapKnobs), f.text, before}
		before += fmt.Sprint(len(f.text), " ")
		if strings.Contains(f.text, bad) {
			u.content += fmt.Sprint(f.stamp) // Its line numbers depend on more than its tasks have read.
		}
		work[f.tag] = u
		all += name + f.text
	}
	work[later] = unit{looks: all}
	return work
}

// inPlace returns a unit that is done only while its parts keep their numbers.
func (u unit) inPlace() unit { return unit{looks: u.looks, content: u.content + " after " + u.before} }

// A ledger holds the work that must not be done again.
type ledger struct {
	done map[string]string
	// damaged counts the damaged files that may still be there. Each excuses one task.
	damaged int
}

func (l *ledger) has(u unit) bool {
	content, done := l.done[u.looks]
	return done && (content == u.content || content == u.inPlace().content)
}

func (l *ledger) add(u unit) {
	if l.done == nil {
		l.done = map[string]string{}
	}
	l.done[u.looks] = u.content
}

// succeed forgets all but a successful run's work.
func (l *ledger) succeed(work map[string]unit, mended bool) {
	clear(l.done)
	for _, u := range work {
		l.add(u)
	}
	if mended {
		l.damaged = 0
	}
}

// maySucceed is for a run that was killed at an unknown point.
func (l *ledger) maySucceed(work map[string]unit) {
	before := ledger{done: l.done}
	l.done = nil
	for _, u := range work {
		if before.has(u) {
			l.add(unit{looks: u.looks, content: before.done[u.looks]})
		}
	}
}

func (h *history) checkCauses(log []entry) {
	work := h.work()
	again := slices.DeleteFunc(slices.Clone(log), func(e entry) bool { return !h.ledger.has(work[e.tag]) })
	if len(again) > h.ledger.damaged {
		h.t.Fatalf("%v had finished and ran again, with %d files damaged", again, h.ledger.damaged)
	}
}

// checkReused stands in for checkCauses where each file has one map, and that logs nothing.
func (h *history) checkReused(first harness.Stage) {
	finished := 0
	for tag, u := range h.work() {
		if tag != later && u.content != h.header && h.ledger.has(u) {
			finished++
		}
	}
	if first.Reused < finished-h.ledger.damaged {
		h.t.Fatalf("%d maps were reused of %d that had finished, with %d files damaged", first.Reused, finished, h.ledger.damaged)
	}
}

// checkLogIsWhole makes sure, on a run that reuses nothing, that checkCauses has something to go by.
func (h *history) checkLogIsWhole(log []entry) {
	if h.hasNoMapCode && !hasTag(log, later) {
		h.t.Fatal("a full run logged nothing")
	}
	for _, f := range h.now.files {
		if !h.hasNoMapCode && strings.Contains(f.text, f.tag) && !hasTag(log, f.tag) {
			h.t.Fatalf("a full run did not log %s", f.tag)
		}
	}
}
