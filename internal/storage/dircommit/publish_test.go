package dircommit

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestOverwriteKeepsTheOldResultUntilCommit(t *testing.T) {
	output := filepath.Join(t.TempDir(), "a", "b")
	old := start(t, output, "old", "", 3).finish(t, "2-1")
	testkit.Equal(t, storagetest.Contents(t, output), old.result)
	job := start(t, output, "new", "", 2)
	testkit.Equal(t, published(t, output), old.result)
	job.finish(t, "2-1")
	testkit.Equal(t, storagetest.Contents(t, output), job.result)
}

func TestCommitThatCrashesIsFinishedByTheNext(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		old := start(t, output, "old", "", 3).finish(t, "2-1")
		job := start(t, output, "new", "", 2)
		err := job.on(f.crash()).commit("2-9")
		testkit.Equal(t, err != nil, f.struck)
		now := published(t, output)
		if _, finished := now[storage.SuccessName]; finished && !maps.Equal(now, old.result) {
			testkit.Equal(t, now, job.result)
		}
		state, err := New(output).Inspect(t.Context())
		testkit.Check(t, err)
		testkit.Equal(t, state.Owner.GetJob(), "new")
		job.finish(t, "2-10")
		testkit.Equal(t, storagetest.Contents(t, output), job.result)
	})
}

func TestFrozenCommitIsFencedByALaterAttempt(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		start(t, output, "old", "", 3).finish(t, "2-1")
		job := start(t, output, "new", "", 2)
		err := job.on(f.freeze(func() { testkit.Check(t, job.commit("10-1")) })).commit("9-2")
		if f.struck {
			storagetest.WantClass(t, err, model.Problem_CLASS_ABANDONED)
		}
		testkit.Equal(t, published(t, output), job.result)
	})
}

func TestFrozenCommitCannotHarmALaterJob(t *testing.T) {
	for name, endJob := range map[string]func(t *testing.T, job *run) (replace string){
		"finished":   func(t *testing.T, job *run) string { job.finish(t, "2-2"); return "" },
		"taken over": func(_ *testing.T, job *run) string { return job.id },
	} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, output string, f *fault) {
				start(t, output, "old", "", 3).finish(t, "2-1")
				job := start(t, output, "frozen", "", 2)
				last := job
				err := job.on(f.freeze(func() {
					last = start(t, output, "last", endJob(t, job), 4).finish(t, "2-1")
				})).commit("2-1")
				if f.struck {
					storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
				}
				testkit.Equal(t, published(t, output), last.result)
			})
		})
	}
}

func TestCommitNeverTakesStagingFromALaterAttempt(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		job := start(t, output, "job", "", 2)
		testkit.Check(t, job.on(f.freeze(func() { _ = job.commit("2-9") })).commit("2-10"))
		testkit.Equal(t, published(t, output), job.result)
	})
}

// A repeated commit must not take another job's _SUCCESS for its own, even after it has seen its own parts.
func TestRepeatedCommitChecksItsDirectoryLast(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		job := start(t, output, "job", "", 2)
		testkit.Check(t, job.commit("2-1"))
		err := job.on(f.freeze(func() { start(t, output, "next", "job", 1).finish(t, "2-1") })).commit("2-2")
		testkit.Equal(t, err != nil, f.struck)
	})
}

func TestRepeatedCommitMovesNothingAndChecksAll(t *testing.T) {
	for name, damage := range map[string]func(output string) error{
		"_SUCCESS":   func(output string) error { return os.Remove(filepath.Join(output, storage.SuccessName)) },
		"part-00001": func(output string) error { return os.Remove(filepath.Join(output, "part-00001")) },
		"part-00000": func(output string) error {
			return os.WriteFile(filepath.Join(output, "part-00000"), []byte("job 7\n"), 0o666)
		},
	} {
		t.Run(name, func(t *testing.T) {
			output := t.TempDir()
			job := start(t, output, "job", "", 2)
			testkit.Check(t, job.commit("2-1"))
			testkit.Check(t, job.commit("2-2"))
			testkit.Equal(t, published(t, output), job.result)
			testkit.Check(t, damage(output))
			damaged := storagetest.Contents(t, output)
			err := job.commit("2-3")
			storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
			storagetest.WantError(t, err, name)
			testkit.Equal(t, storagetest.Contents(t, output), damaged)
		})
	}
}

func TestDamagedStagedPartLeavesTheOldResultWhole(t *testing.T) {
	for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 1) }} {
		output := t.TempDir()
		// The old parts have the same size as the new.
		old := start(t, output, "old", "", 2).finish(t, "2-1")
		job := start(t, output, "new", "", 2)
		testkit.Check(t, damage(job.stagedPath(storage.PartOf(job.winners[1].Claim, nil))))
		storagetest.WantClass(t, job.commit("2-1"), model.Problem_CLASS_PERMANENT)
		testkit.Equal(t, published(t, output), old.result)
	}
}

func TestCommitSyncsAroundSuccess(t *testing.T) {
	output := t.TempDir()
	start(t, output, "old", "", 2).finish(t, "2-1")
	job := start(t, output, "new", "", 1)
	var log []string
	testkit.Check(t, job.on(record(output, &log)).commit("2-1"))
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
	job.writing = &model.Writing{Suffix: ".bz2", OmitEmpty: true}
	job.winners[1].Result.Size = 0
	testkit.Check(t, job.commit("2-1"))
	job.finish(t, "2-2")
	testkit.Equal(t, storagetest.Contents(t, output), map[string]string{storage.SuccessName: "", storage.LazyOutputName: "", "part-00000.bz2": "new 0\n", "part-00002.bz2": "new 2\n"})
	state, err := New(output).Inspect(t.Context())
	testkit.Check(t, err)
	testkit.Equal(t, state.Finished, true)
	storagetest.Create(t, output, "part-00000.bak")
	_, err = New(output).Inspect(t.Context())
	storagetest.WantError(t, err, "such as part-00000.bak")
}
