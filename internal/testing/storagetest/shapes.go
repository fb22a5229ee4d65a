package storagetest

import (
	"errors"
	"slices"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// shapes are the results of the scenarios with files. One has a file x where the next has a directory, and the reverse
// for y. Both have shared/same, and a file of their own beside it.
var shapes = map[string]trialJob{
	"plain":  {parts: 2},
	"files":  {parts: 1, files: [][]string{{"shared/same", "x"}, {"shared/one", "y/deep/1"}}},
	"nested": {parts: 1, partsDir: "x/", files: [][]string{{"shared/same", "shared/two", "y"}}},
}

func jobOfShape(id, shape string) *trialJob {
	job := shapes[shape]
	job.id = id
	job.overwrite = true
	return &job
}

func withLongStrides(kinds []Kind) []Kind {
	kinds = slices.Clone(kinds)
	for i, kind := range kinds {
		kinds[i].Strides = kind.StridesWithFiles
	}
	return kinds
}

// WithFiles runs jobs that publish files from several stages, over results of other shapes and beside a stranger's file.
func WithFiles(t *testing.T, kinds []Kind) {
	t.Parallel()
	kinds = withLongStrides(kinds)
	for _, order := range [][3]string{{"plain", "files", "nested"}, {"files", "nested", "plain"}, {"nested", "plain", "files"}} {
		t.Run(order[0]+" then "+order[1], func(t *testing.T) {
			t.Parallel()
			t.Run("successor", func(t *testing.T) { explore(t, kinds, true, againstALaterCommit(order[0], order[1])) })
			t.Run("second job", func(t *testing.T) { explore(t, kinds, true, againstATakeOver(order[0], order[1], order[2])) })
		})
	}
	staged := inTurn(takeOutput, stageWinners)
	t.Run("losing files", func(t *testing.T) {
		explore(t, kinds, true, func(w *world, stopFirst, stopSecond func(*process)) {
			succession(w, jobOfShape("first", "nested"), attempts{staged, stageLoser, inTurn(commitAs("2-9"), cleanUp)}, stopFirst, stopSecond)
		})
	})
	t.Run("whole job", func(t *testing.T) {
		explore(t, kinds, false, func(w *world, stopFirst, stopSecond func(*process)) {
			first := w.start(jobOfShape("first", "files"), wholeJob)
			stopFirst(first)
			job := jobOfShape("second", "nested")
			job.replaces = "first"
			second := w.start(job, wholeJob)
			stopSecond(second)
			mustSucceed(second)
			if first.finish() == nil && w.shown["x"] != "" {
				job = first.trialJob // It had yet to take the output, and has now done so.
			}
			w.wantResult(job)
		})
	})
}

func againstALaterCommit(oldShape, shape string) scenario {
	return func(w *world, stopFirst, stopSecond func(*process)) {
		w.prepare(jobOfShape("old", oldShape), wholeJob)
		work := attempts{inTurn(takeOutput, strangerWrites, stageWinners, stageLoser), commitAs("2-9"), inTurn(commitAs("2-10"), cleanUp)}
		succession(w, jobOfShape("first", shape), work, stopFirst, stopSecond)
	}
}

// againstATakeOver wants nothing left of a commit that another job replaces, wherever that had got to.
func againstATakeOver(oldShape, firstShape, secondShape string) scenario {
	return func(w *world, stopFirst, stopSecond func(*process)) {
		w.prepare(jobOfShape("old", oldShape), wholeJob)
		job, rival := jobOfShape("first", firstShape), jobOfShape("second", secondShape)
		rival.replaces = job.id
		w.prepare(job, inTurn(takeOutput, stageWinners))
		first := w.start(job, commitAs("2-1"))
		stopFirst(first)
		second := w.start(rival, inTurn(takeOutput, strangerWrites, stageWinners, commitAs("2-1"), cleanUp))
		stopSecond(second)
		firstErr := first.finish()
		if errors.Is(second.finish(), storage.ErrTaken) && firstErr == nil { // On S3, the first may win the race for the record.
			w.wantResult(job)
			return
		}
		mustSucceed(second)
		w.wantOnly(rival)
	}
}
