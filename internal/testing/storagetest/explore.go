package storagetest

import (
	"testing"

	"github.com/zeebo/xxh3"
)

// A Kind is a kind of storage.
type Kind struct {
	Name string
	// SetUp returns a function that makes the outputs of one test, one after another.
	SetUp func(*testing.T) func() Medium
	// Jobs with files take many more operations, so they have strides of their own.
	Strides, StridesWithFiles Strides
	// Real is the server that this kind imitates, if any. A run costs ten times as much there, so it only repeats
	// Replays of this kind's interleavings in each scenario.
	Real    *Kind
	Replays int
}

// Strides say that the first and the second process are stopped only at every so many operations.
type Strides struct{ First, Second int }

// A scenario starts two processes, and has each of them stopped at some operation.
type scenario func(w *world, stopFirst, stopSecond func(*process))

// An interleaving says after how many operations each process is stopped.
type interleaving struct{ first, second int }

// An explorer runs one scenario. Unless nested is set, its second process runs to its end.
type explorer struct {
	run    scenario
	nested bool
}

// explore runs a scenario on each kind of storage with its first process stopped after 0, 1, 2… operations, until that
// comes too late. With nested set, it does the same to the second process at each of those points.
func explore(t *testing.T, kinds []Kind, nested bool, run scenario) {
	t.Parallel()
	e := explorer{run, nested}
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			overlaps := e.search(t, kind)
			if kind.Real != nil {
				t.Run(kind.Real.Name, func(t *testing.T) { e.replay(t, *kind.Real, overlaps, kind.Replays) })
			}
		})
	}
}

// phase is a number below n that differs between tests, so that similar scenarios stop at different points.
func phase(t *testing.T, n int) int { return int(xxh3.HashString(t.Name()) % uint64(n)) }

// search returns the interleavings that it has run in which the first process was stopped before its end.
func (e explorer) search(t *testing.T, kind Kind) (overlaps []interleaving) {
	newMedium := kind.SetUp(t)
	for first := phase(t, kind.Strides.First); ; first += kind.Strides.First {
		// Each point of the first process meets other points of the second, from all over its run.
		for second, secondLeft := 13*first%kind.Strides.Second, true; secondLeft; second += kind.Strides.Second {
			var firstLeft bool
			firstLeft, secondLeft = e.once(t, newMedium(), interleaving{first, second})
			if !firstLeft { // Where the second stops makes no difference any more.
				t.Logf("%d interleavings", len(overlaps)+1)
				if len(overlaps) == 0 {
					t.Error("there are no operations to stop at")
				}
				return overlaps
			}
			overlaps = append(overlaps, interleaving{first, second})
		}
	}
}

// replay runs count of the interleavings, evenly spread.
func (e explorer) replay(t *testing.T, kind Kind, all []interleaving, count int) {
	newMedium := kind.SetUp(t)
	count = min(count, len(all))
	for i := range count {
		e.once(t, newMedium(), all[(i*len(all)+phase(t, len(all)))/count])
	}
}

// once reports whether each process had work left when it was stopped.
func (e explorer) once(t *testing.T, medium Medium, at interleaving) (firstLeft, secondLeft bool) {
	w := newWorld(t, medium)
	e.run(w, func(p *process) { firstLeft = p.step(at.first) }, func(p *process) {
		if !e.nested {
			_ = p.finish() // The scenario judges it.
		}
		secondLeft = p.step(at.second)
	})
	w.Remove()
	return firstLeft, secondLeft
}
