package history

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// damage spoils a file that a task has made, be it kept or published.
func (h *history) damage() {
	published, kept := h.filesOf("out")
	files := pick(h, []map[string]string{published, kept})
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, jobsDir) || name == keptIndex || name == "_SUCCESS" || name == "_manifest.json"
	})
	if len(files) == 0 {
		return
	}
	name, other := pickKey(h, files), pickKey(h, files)
	h.ledger.damaged++
	if h.stopped && !h.place.has("out/_SUCCESS") {
		clear(h.ledger.done) // The commit that was cut short may now fail, with some files moved and the old index.
	}
	if name == other || h.rng.IntN(4) > 0 {
		h.spoil("out/"+name, files[name])
		return
	}
	h.t.Log("swap", name, "and", other)
	h.ledger.damaged++
	h.place.Write("out/"+name, files[other])
	h.place.Write("out/"+other, files[name])
}

// damageIndex spoils the index, or deletes all that is kept.
func (h *history) damageIndex() {
	_, kept := h.filesOf("out")
	clear(h.ledger.done)
	if h.rng.IntN(3) > 0 {
		h.spoil("out/"+keptIndex, kept[keptIndex])
		return
	}
	h.t.Log("delete", keptDir)
	h.ledger.damaged += len(kept)
	for name := range kept {
		h.place.Remove("out/" + name)
	}
	h.s.Remove("out/" + keptDir)
}

func (h *history) spoil(name, text string) {
	switch how := h.rng.IntN(5); {
	case how == 0:
		h.t.Log("delete", name)
		h.place.Remove(name)
	case how == 1 || text == "":
		h.t.Log("append to", name)
		h.place.Write(name, text+"\n")
	case how == 2:
		h.t.Log("truncate", name)
		h.place.Write(name, text[:h.rng.IntN(len(text))])
	default:
		h.t.Log("flip a bit of", name)
		flipped := []byte(text)
		flipped[h.rng.IntN(len(text))] ^= 1 << h.rng.IntN(8)
		h.place.Write(name, string(flipped))
	}
}

// jobsDir is where an unfinished job has its files.
const jobsDir = "_sheaf/"

// kill gives the job new work, and kills its run with kill -9.
func (h *history) kill() {
	h.add(2 + h.rng.IntN(4))
	held := h.addNovelty()
	if h.hasNoMapCode {
		held = later
	}
	switch point := h.rng.IntN(3); {
	case point == 0:
		h.killNearTheCommit(held)
	case point == 1 && h.hasLaterCode:
		h.killIn(later)
	default:
		h.killIn(held)
	}
	h.stopped = true
}

// startHeld returns a run in which code that logs this tag is waiting. It waits until the file is removed.
func (h *history) startHeld(tag string) (run *harness.Process, gate string) {
	gate = "box/hold-" + tag
	h.s.Write(gate, "")
	run = h.s.Start(h.command("out")...)
	run.Await("the code is held at "+tag, func() bool { return hasTag(h.readLog(), tag) })
	return run, gate
}

// killIn kills a run while the code that logs a tag is in flight, and all other maps have finished.
func (h *history) killIn(tag string) {
	before, _ := h.filesOf("out")
	run, gate := h.startHeld(tag)
	if tag != later {
		run.Await("the other maps have finished", func() bool {
			return slices.ContainsFunc(h.s.Status("status", h.place.locate("out"), "--json").Stages, func(stage harness.Stage) bool {
				return stage.Running == 1 && stage.Done == stage.Tasks-1
			})
		})
	}
	run.Kill()
	run.Wait(harness.Killed)
	log := h.takeLog()
	h.s.Remove(gate)
	h.t.Logf("killed in %s: ran %v\n%s", tag, log, run.Stderr())
	h.checkCauses(log)
	_, onS3 := h.place.(bucket)
	for finished, u := range h.work() {
		if onS3 && !h.hasLaterCode {
			u = u.inPlace() // An unfinished upload cannot move to another key.
		}
		if finished != tag && finished != later && !h.ledger.has(u) {
			h.ledger.add(u)
		}
	}

	after, _ := h.filesOf("out")
	for _, files := range []map[string]string{before, after} {
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, jobsDir) })
	}
	if !h.stopped && !maps.Equal(before, after) { // A job that was killed in its commit is finished first.
		h.t.Fatalf("the old result was\n%q\nand the killed run has left\n%q", before, after)
	}
}

// killNearTheCommit kills a run a moment after it has begun to replace the result, unless it has ended by then.
func (h *history) killNearTheCommit(held string) {
	run, gate := h.startHeld(held)
	delay := time.Duration(h.rng.IntN(3)*h.rng.IntN(3000)) * time.Microsecond
	h.s.Remove(gate)
	for h.place.has("out/_SUCCESS") && !run.Ended() {
		time.Sleep(100 * time.Microsecond)
	}
	time.Sleep(delay)
	run.Kill()
	status, log := run.ExitStatus(), h.takeLog()
	h.t.Logf("killed near the commit, with status %d: ran %v\n%s", status, log, run.Stderr())
	if status != 0 && status != harness.Killed {
		h.t.Fatal("the run has failed")
	}
	h.checkCauses(log)
	h.ledger.maySucceed(h.work())
}
