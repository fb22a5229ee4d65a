package storage

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestOverwriteKeepsTheOldResultUntilCommit(t *testing.T) {
	output := filepath.Join(t.TempDir(), "a", "b")
	old := start(t, output, "old", "", 3).finish(t, "2-1")
	testkit.Equal(t, contents(t, output), old.result)
	job := start(t, output, "new", "", 2)
	testkit.Equal(t, published(t, output), old.result)
	job.finish(t, "2-1")
	testkit.Equal(t, contents(t, output), job.result)
}

func TestCommitThatCrashesIsFinishedByTheNext(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		old := start(t, output, "old", "", 3).finish(t, "2-1")
		job := start(t, output, "new", "", 2)
		err := job.on(f.crash()).Publish("2-9", job.winners)
		testkit.Equal(t, err != nil, f.struck)
		now := published(t, output)
		if _, finished := now[successName]; finished && !maps.Equal(now, old.result) {
			testkit.Equal(t, now, job.result)
		}
		holding, err := Inspect(output)
		testkit.Check(t, err)
		testkit.Equal(t, holding.Owner.GetJob(), "new")
		job.finish(t, "2-10")
		testkit.Equal(t, contents(t, output), job.result)
	})
}

func TestFrozenCommitIsFencedByALaterAttempt(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		start(t, output, "old", "", 3).finish(t, "2-1")
		job := start(t, output, "new", "", 2)
		err := job.on(f.freeze(func() { testkit.Check(t, job.Publish("10-1", job.winners)) })).Publish("9-2", job.winners)
		if f.struck {
			wantClass(t, err, model.Problem_CLASS_ABANDONED)
		}
		testkit.Equal(t, published(t, output), job.result)
	})
}

func TestFrozenCommitCannotHarmALaterJob(t *testing.T) {
	for name, handOver := range map[string]func(t *testing.T, job *run) (replace string){
		"finished":   func(t *testing.T, job *run) string { job.finish(t, "2-2"); return "" },
		"taken over": func(_ *testing.T, job *run) string { return job.id },
	} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, output string, f *fault) {
				start(t, output, "old", "", 3).finish(t, "2-1")
				job := start(t, output, "frozen", "", 2)
				last := job
				err := job.on(f.freeze(func() {
					last = start(t, output, "last", handOver(t, job), 4).finish(t, "2-1")
				})).Publish("2-1", job.winners)
				if f.struck {
					wantClass(t, err, model.Problem_CLASS_PERMANENT)
				}
				testkit.Equal(t, published(t, output), last.result)
			})
		})
	}
}

func TestCommitNeverTakesStagingFromALaterAttempt(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		job := start(t, output, "job", "", 2)
		testkit.Check(t, job.on(f.freeze(func() { _ = job.Publish("2-9", job.winners) })).Publish("2-10", job.winners))
		testkit.Equal(t, published(t, output), job.result)
	})
}

// A repeated commit must not take another job's _SUCCESS for its own, even after it has seen its own parts.
func TestRepeatedCommitChecksItsDirectoryLast(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		job := start(t, output, "job", "", 2)
		testkit.Check(t, job.Publish("2-1", job.winners))
		err := job.on(f.freeze(func() { start(t, output, "next", "job", 1).finish(t, "2-1") })).Publish("2-2", job.winners)
		testkit.Equal(t, err != nil, f.struck)
	})
}

func TestRepeatedCommitMovesNothingAndChecksAll(t *testing.T) {
	for name, damage := range map[string]func(output string) error{
		"_SUCCESS":   func(output string) error { return os.Remove(filepath.Join(output, successName)) },
		"part-00001": func(output string) error { return os.Remove(filepath.Join(output, "part-00001")) },
		"part-00000": func(output string) error {
			return os.WriteFile(filepath.Join(output, "part-00000"), []byte("job 7\n"), 0o666)
		},
	} {
		t.Run(name, func(t *testing.T) {
			output := t.TempDir()
			job := start(t, output, "job", "", 2)
			testkit.Check(t, job.Publish("2-1", job.winners))
			testkit.Check(t, job.Publish("2-2", job.winners))
			testkit.Equal(t, published(t, output), job.result)
			testkit.Check(t, damage(output))
			damaged := contents(t, output)
			err := job.Publish("2-3", job.winners)
			wantClass(t, err, model.Problem_CLASS_PERMANENT)
			wantError(t, err, name)
			testkit.Equal(t, contents(t, output), damaged)
		})
	}
}

func TestDamagedStagedPartLeavesTheOldResultWhole(t *testing.T) {
	for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 1) }} {
		output := t.TempDir()
		// The old parts have the same size as the new.
		old := start(t, output, "old", "", 2).finish(t, "2-1")
		job := start(t, output, "new", "", 2)
		testkit.Check(t, damage(job.staged(job.winners[1].Claim, true)))
		wantClass(t, job.Publish("2-1", job.winners), model.Problem_CLASS_PERMANENT)
		testkit.Equal(t, published(t, output), old.result)
	}
}

func TestCommitSyncsAroundSuccess(t *testing.T) {
	output := t.TempDir()
	start(t, output, "old", "", 2).finish(t, "2-1")
	job := start(t, output, "new", "", 1)
	var log []string
	testkit.Check(t, job.on(record(output, &log)).Publish("2-1", job.winners))
	testkit.Equal(t, log, []string{
		"rename _sheaf/new/staging-",
		"rename _SUCCESS", "sync .",
		"rename part-00001", "rename _sheaf/new/staging-2-1/1.0.1-0", "sync .",
		"rename _sheaf/new/staging-2-1/_SUCCESS", "sync .",
	})
}

func TestPartsWithASuffixAndGaps(t *testing.T) {
	output := t.TempDir()
	start(t, output, "old", "", 3).finish(t, "2-1")
	job := start(t, output, "new", "", 3)
	job.writing, job.winners[1].Result.Size = &model.Writing{Suffix: ".bz2", OmitEmpty: true}, 0
	testkit.Check(t, job.Publish("2-1", job.winners))
	job.finish(t, "2-2")
	testkit.Equal(t, contents(t, output), map[string]string{successName: "", lazyName: "", "part-00000.bz2": "new 0\n", "part-00002.bz2": "new 2\n"})
	holding, err := Inspect(output)
	testkit.Check(t, err)
	testkit.Equal(t, holding.Finished, true)
	create(t, output, "part-00000.bak")
	_, err = Inspect(output)
	wantError(t, err, "such as part-00000.bak")
}
