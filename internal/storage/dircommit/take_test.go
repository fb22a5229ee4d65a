package dircommit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var someBlob = storage.BlobOf([]byte("the plan"))

func takeOn(d disk, output, id, replace string) error {
	return outputDir{output, d}.job(id).take(&model.Owner{Job: id}, replace, []storage.Blob{someBlob, someBlob})
}

func ownerOf(t *testing.T, output string) string {
	t.Helper()
	state, err := New(output).Inspect(t.Context())
	testkit.Check(t, err)
	return state.Owner.GetJob()
}

func readBlob(job *jobDir, digest string) (string, error) {
	blob, err := storage.ReadBlob(context.Background(), job, digest)
	if err != nil {
		return "", err
	}
	defer blob.Close()
	data, err := io.ReadAll(blob)
	return string(data), err
}

func TestOneOfTwoClientsTakesTheOutput(t *testing.T) {
	for _, ended := range []string{"", "ended"} {
		t.Run("replace="+ended, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, output string, f *fault) {
				if ended != "" {
					start(t, output, ended, "", 1)
				}
				winner, second := "first", storage.ErrTaken
				loss := takeOn(f.freeze(func() { second = takeOn(disk{}, output, "second", ended) }), output, "first", ended)
				if second == nil {
					winner = "second"
				} else {
					testkit.Check(t, loss)
					loss = second
				}
				testkit.Equal(t, errors.Is(loss, storage.ErrTaken), true)
				testkit.Equal(t, ownerOf(t, output), winner)
				testkit.Equal(t, storagetest.Contents(t, output), map[string]string{storage.JobsDirName: "/"})
				testkit.Equal(t, storagetest.Contents(t, filepath.Join(output, storage.JobsDirName)), map[string]string{winner: "/"})
				_, err := readBlob(forJob(output, winner), someBlob.Digest)
				testkit.Check(t, err)
			})
		})
	}
}

func TestClientThatSleepsThroughAJobGetsAllOrNothing(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		err := takeOn(f.freeze(func() {
			if ownerOf(t, output) == "" {
				start(t, output, "quick", "", 1).finish(t, "2-1")
			}
		}), output, "slow", "")
		if errors.Is(err, storage.ErrTaken) {
			testkit.Equal(t, storagetest.Contents(t, output), map[string]string{storage.SuccessName: "", "part-00000": "quick 0\n"})
			return
		}
		testkit.Check(t, err)
		_, err = readBlob(forJob(output, "slow"), someBlob.Digest)
		testkit.Check(t, errors.Join(err, forJob(output, "slow").Publish(t.Context(), "2-1", storage.Manifest{})))
	})
}

func TestCrashedClientDoesNotBlockTheNext(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		// This job ended in the middle of its commit.
		start(t, output, "ended", "", 1)
		storagetest.Create(t, output, "part-00007")
		_ = takeOn(f.crash(), output, "crashed", "ended")
		job := start(t, output, "next", ownerOf(t, output), 2).finish(t, "2-1")
		testkit.Equal(t, storagetest.Contents(t, output), job.result)
	})
}

func TestReplacedJobNoLongerOwnsTheOutput(t *testing.T) {
	output := t.TempDir()
	old := start(t, output, "old", "", 1)
	testkit.Check(t, old.checkOwner())
	next := start(t, output, "next", "old", 1)
	storagetest.WantError(t, old.checkOwner(), "no longer owns")
	_, err := old.Stage(t.Context(), storage.PartOf(&model.Claim{Attempt: "3-1"}, nil))
	storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	_, err = old.Shuffle().Create(t.Context(), &model.Claim{Attempt: "3-1"})
	storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	_, err = old.Shuffle().Open(t.Context(), &model.Claim{Attempt: "3-1"})
	storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	testkit.Equal(t, errors.Is(err, fs.ErrNotExist), false)
	next.finish(t, "2-1")
	storagetest.WantError(t, old.checkOwner(), "no longer owns")
	testkit.Equal(t, storagetest.Contents(t, output), next.result)
}

// Deleting a tree is one step in these tests, but many on a disk, and an attempt could wake between them.
func TestTakeOverRenamesBeforeItDeletes(t *testing.T) {
	output := t.TempDir()
	old := start(t, output, "old", "", 1)
	var ops []string
	testkit.Check(t, takeOn(before(func(op, path string) error {
		if strings.HasPrefix(path, old.dir()) {
			ops = append(ops, op+" "+path)
		}
		return nil
	}), output, "next", "old"))
	testkit.Equal(t, ops, []string{"rename " + old.dir()})
}

func TestCleanUpThatCrashesLeavesAnOwnerOrNothing(t *testing.T) {
	for _, resumed := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, output string, f *fault) {
				job := start(t, output, "job", "", 1)
				storagetest.Create(t, output, storage.PendingDirPrefix+"crashed/crashed/blobs/x")
				testkit.Check(t, job.commit("2-1"))
				testkit.Equal(t, job.on(f.crash()).release() != nil, f.struck)
				if resumed || ownerOf(t, output) == "job" {
					testkit.Check(t, job.release())
				}
				testkit.Equal(t, storagetest.Contents(t, output), job.result)
			})
		})
	}
}

func TestFrozenCleanUpCannotReleaseTheNextJob(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		job := start(t, output, "job", "", 1)
		testkit.Check(t, job.commit("2-1"))
		last := job
		testkit.Check(t, job.on(f.freeze(func() {
			testkit.Check(t, job.release())
			last = start(t, output, "next", "", 2)
		})).release())
		if f.struck {
			last.finish(t, "2-1")
		}
		testkit.Equal(t, storagetest.Contents(t, output), last.result)
	})
}

func TestLateCleanUpLeavesTheNextClientAlone(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		old := start(t, output, "old", "", 1).finish(t, "2-1")
		testkit.Check(t, takeOn(f.freeze(func() { testkit.Check(t, old.release()) }), output, "next", ""))
		testkit.Check(t, forJob(output, "next").checkOwner())
	})
}

func TestTakeSyncsAllBeforeItRenames(t *testing.T) {
	root := t.TempDir()
	var log []string
	testkit.Check(t, takeOn(record(root, &log), filepath.Join(root, "out"), "j", ""))
	const pending = "out/_sheaf.new-j"
	rename := slices.Index(log, "rename "+pending)
	testkit.Equal(t, slices.Sorted(slices.Values(log[:rename])), []string{
		"sync " + pending, "sync " + pending + "/j", "sync " + pending + "/j/blobs", "sync " + pending + "/j/blobs/" + someBlob.Digest,
		"sync " + pending + "/j/owner.json", "sync " + pending + "/j/staging-", "sync " + pending + "/j/staging-/_SUCCESS",
	})
	testkit.Equal(t, slices.Sorted(slices.Values(log[rename+1:])), []string{"sync .", "sync out"})
}

func TestTakeThatFailsLeavesNothing(t *testing.T) {
	output := t.TempDir()
	full := before(func(op, _ string) error {
		if op == "create" {
			return syscall.ENOSPC
		}
		return nil
	})
	storagetest.WantError(t, takeOn(full, output, "job", ""), output+": no space left")
	changed := storage.Blob{Digest: someBlob.Digest, Open: storage.BlobOf([]byte("edited")).Open}
	storagetest.WantError(t, New(output).Take(t.Context(), &model.Owner{Job: "job"}, "", []storage.Blob{changed}), "changed while the job was starting")
	gone := storage.Blob{Digest: someBlob.Digest, Open: func() (io.ReadCloser, error) { return os.Open(output + "/map.py") }}
	storagetest.WantError(t, New(output).Take(t.Context(), &model.Owner{Job: "job"}, "", []storage.Blob{gone}), "map.py: no such file")
	storagetest.WantError(t, takeOn(disk{}, output, "job", ".."), "cannot name a job")
	testkit.Equal(t, storagetest.Contents(t, output), map[string]string{})
}

func TestInspect(t *testing.T) {
	for _, c := range []struct {
		names    []string
		finished bool
		refusal  string
	}{
		{},
		{names: []string{"out/"}},
		{names: []string{"out/_SUCCESS", "out/part-00000"}, finished: true},
		{names: []string{"out/_SUCCESS", "out/_sheaf/cut-short/"}, finished: true},
		{names: []string{"out"}, refusal: "not a directory"},
		{names: []string{"out/_SUCCESS", "out/notes"}, refusal: "such as notes"},
		{names: []string{"out/_SUCCESS", "out/part-00000.bak"}, refusal: "such as part-00000.bak"},
		{names: []string{"out/_SUCCESS", "out/part-00000/x"}, refusal: "such as part-00000"},
		{names: []string{"out/part-00000"}, refusal: "with no _SUCCESS"},
		{names: []string{"out/_sheaf/notes"}, refusal: "other files"},
		{names: []string{"out/_sheaf/j/blobs/x"}, refusal: "owner.json is missing"},
		{names: []string{"out/_sheaf/j/owner.json"}, refusal: "owner.json is corrupt"},
	} {
		dir := t.TempDir()
		storagetest.Create(t, dir, c.names...)
		state, err := New(filepath.Join(dir, "out")).Inspect(t.Context())
		if c.refusal != "" {
			storagetest.WantError(t, err, c.refusal)
		} else if err != nil || state != (storage.OutputState{Finished: c.finished, Files: state.Files}) {
			t.Errorf("%q: got %+v, %v", c.names, state, err)
		}
	}
	_, err := parseOwner("j/owner.json", []byte(`{"format": 99, "job": "j", "later": 1}`))
	storagetest.WantError(t, err, "newer Sheaf")
}
