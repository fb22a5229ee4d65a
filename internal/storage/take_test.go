package storage

import (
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
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var someBlob = BlobOf([]byte("the plan"))

func takeOn(d disk, output, id, replace string) error {
	return ForJob(output, id).on(d).take(&model.Owner{Job: id}, replace, []Blob{someBlob, someBlob})
}

func ownerOf(t *testing.T, output string) string {
	t.Helper()
	holding, err := Inspect(output)
	testkit.Check(t, err)
	return holding.Owner.GetJob()
}

func readBlob(job *Job, digest string) (string, error) {
	blob, err := job.OpenBlob(digest)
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
				winner, second := "first", ErrTaken
				loss := takeOn(f.freeze(func() { second = takeOn(disk{}, output, "second", ended) }), output, "first", ended)
				if second == nil {
					winner = "second"
				} else {
					testkit.Check(t, loss)
					loss = second
				}
				testkit.Equal(t, errors.Is(loss, ErrTaken), true)
				testkit.Equal(t, ownerOf(t, output), winner)
				testkit.Equal(t, contents(t, output), map[string]string{markerName: "/"})
				testkit.Equal(t, contents(t, filepath.Join(output, markerName)), map[string]string{winner: "/"})
				_, err := readBlob(ForJob(output, winner), someBlob.Digest)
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
		if errors.Is(err, ErrTaken) {
			testkit.Equal(t, contents(t, output), map[string]string{successName: "", "part-00000": "quick 0\n"})
			return
		}
		testkit.Check(t, err)
		_, err = readBlob(ForJob(output, "slow"), someBlob.Digest)
		testkit.Check(t, errors.Join(err, ForJob(output, "slow").Publish("2-1", nil)))
	})
}

func TestCrashedClientDoesNotBlockTheNext(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		// This job ended in the middle of its commit.
		start(t, output, "ended", "", 1)
		create(t, output, "part-00007")
		_ = takeOn(f.crash(), output, "crashed", "ended")
		job := start(t, output, "next", ownerOf(t, output), 2).finish(t, "2-1")
		testkit.Equal(t, contents(t, output), job.result)
	})
}

func TestReplacedJobNoLongerOwnsTheOutput(t *testing.T) {
	output := t.TempDir()
	old := start(t, output, "old", "", 1)
	testkit.Check(t, old.Owned())
	next := start(t, output, "next", "old", 1)
	wantError(t, old.Owned(), "no longer owns")
	for _, part := range []bool{true, false} {
		_, err := old.Stage(&model.Claim{Attempt: "3-1"}, part)
		wantClass(t, err, model.Problem_CLASS_PERMANENT)
	}
	_, err := old.OpenStaged(&model.Claim{Attempt: "3-1"})
	wantClass(t, err, model.Problem_CLASS_PERMANENT)
	testkit.Equal(t, errors.Is(err, fs.ErrNotExist), false)
	next.finish(t, "2-1")
	wantError(t, old.Owned(), "no longer owns")
	testkit.Equal(t, contents(t, output), next.result)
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
				create(t, output, draftPrefix+"crashed/crashed/blobs/x")
				testkit.Check(t, job.Publish("2-1", job.winners))
				testkit.Equal(t, job.on(f.crash()).CleanUp() != nil, f.struck)
				if resumed || ownerOf(t, output) == "job" {
					testkit.Check(t, job.CleanUp())
				}
				testkit.Equal(t, contents(t, output), job.result)
			})
		})
	}
}

func TestFrozenCleanUpCannotReleaseTheNextJob(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		job := start(t, output, "job", "", 1)
		testkit.Check(t, job.Publish("2-1", job.winners))
		last := job
		testkit.Check(t, job.on(f.freeze(func() {
			testkit.Check(t, job.CleanUp())
			last = start(t, output, "next", "", 2)
		})).CleanUp())
		if f.struck {
			last.finish(t, "2-1")
		}
		testkit.Equal(t, contents(t, output), last.result)
	})
}

func TestLateCleanUpLeavesTheNextClientAlone(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		old := start(t, output, "old", "", 1).finish(t, "2-1")
		testkit.Check(t, takeOn(f.freeze(func() { testkit.Check(t, old.CleanUp()) }), output, "next", ""))
		testkit.Check(t, ForJob(output, "next").Owned())
	})
}

func TestTakeSyncsAllBeforeItRenames(t *testing.T) {
	root := t.TempDir()
	var log []string
	testkit.Check(t, takeOn(record(root, &log), filepath.Join(root, "out"), "j", ""))
	const draft = "out/_sheaf.new-j"
	rename := slices.Index(log, "rename "+draft)
	testkit.Equal(t, slices.Sorted(slices.Values(log[:rename])), []string{
		"sync " + draft, "sync " + draft + "/j", "sync " + draft + "/j/blobs", "sync " + draft + "/j/blobs/" + someBlob.Digest,
		"sync " + draft + "/j/owner.json", "sync " + draft + "/j/staging-", "sync " + draft + "/j/staging-/_SUCCESS",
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
	wantError(t, takeOn(full, output, "job", ""), output+": no space left")
	changed := Blob{Digest: someBlob.Digest, Open: BlobOf([]byte("edited")).Open}
	wantError(t, Take(output, &model.Owner{Job: "job"}, "", []Blob{changed}), "changed while the job was starting")
	gone := Blob{Digest: someBlob.Digest, Open: func() (io.ReadCloser, error) { return os.Open(output + "/map.py") }}
	wantError(t, Take(output, &model.Owner{Job: "job"}, "", []Blob{gone}), "map.py: no such file")
	wantError(t, takeOn(disk{}, output, "job", ".."), "cannot name a job")
	testkit.Equal(t, contents(t, output), map[string]string{})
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
		create(t, dir, c.names...)
		holding, err := Inspect(filepath.Join(dir, "out"))
		if c.refusal != "" {
			wantError(t, err, c.refusal)
		} else if err != nil || holding != (OutputState{Finished: c.finished}) {
			t.Errorf("%q: got %+v, %v", c.names, holding, err)
		}
	}
	_, err := parseOwner("j/owner.json", []byte(`{"format": 99, "job": "j", "later": 1}`))
	wantError(t, err, "newer Sheaf")
}
