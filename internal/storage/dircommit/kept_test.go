package dircommit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func siteOn(t *testing.T, root string, d disk) storagetest.Site {
	return storagetest.Site{T: t, Root: root, OutputAt: func(path string) storage.Output { return outputDir{path, d} }}
}

var unsynced = before(func(string, string) error { return nil })

func TestNothingInWhatIsKeptLeadsOutside(t *testing.T) {
	for _, damage := range []string{
		" -> ../outside", " -> ../outside/index", " -> nowhere", "/index -> ../../outside/index", "/index -> ../../outside",
		"/index/x -> ../../../outside", "/old.7.0.1-70 -> ../../outside/index", "/old.7.0.1-70/", "/new.7.0.1-70/x", "/pipes", "/locked",
	} {
		t.Run(damage, func(t *testing.T) {
			s := siteOn(t, inMemory(t), unsynced)
			old := s.RunKeeping("old", "")
			kept := s.At("out/" + storage.KeptDirName)
			testkit.Check(t, os.Rename(kept, s.At("outside")))
			outside := storagetest.Contents(t, s.At("outside"))
			storagetest.Create(t, s.Root, "out/"+storage.KeptDirName+damage)
			switch damage {
			case "/pipes":
				testkit.Check(t, syscall.Mkfifo(kept+"/index", 0o600))
				testkit.Check(t, syscall.Mkfifo(kept+"/"+storage.KeptFileName(old, ""), 0o600))
			case "/locked":
				testkit.Check(t, os.Chmod(kept, 0))
			}
			testkit.Equal(t, testkit.Must(s.Out().Inspect(t.Context())).Finished, true)
			testkit.Equal(t, testkit.Must(s.Out().ReadIndex(t.Context())) == nil, true)
			testkit.Equal(t, s.Out().ReplaceIndex(t.Context(), &model.Index{Job: "old"}) != nil, true)
			job := s.Start("new", "")
			_, err := job.KeptShuffle().Open(t.Context(), old)
			storagetest.WantClass(t, err, model.Problem_CLASS_INPUT_LOST)
			maker := s.Keep(job, "new", 0)
			s.FinishKeeping(job, maker)
			s.WantKept("new", maker)

			testkit.Check(t, os.RemoveAll(kept))
			storagetest.Create(t, s.Root, "out/"+storage.KeptDirName+damage)
			plain := s.Start("plain", "")
			s.Finish(plain, s.StageParts(plain))
			s.WantOutput(map[string]string{storage.SuccessName: ""})
			testkit.Equal(t, storagetest.Contents(t, s.At("outside")), outside)
		})
	}
}

func TestWhatIsKeptIsPrivate(t *testing.T) {
	s := siteOn(t, t.TempDir(), disk{})
	maker := s.RunKeeping("job", "")
	testkit.Check(t, s.Out().ReplaceIndex(t.Context(), testkit.Must(s.Out().ReadIndex(t.Context()))))
	for name, mode := range map[string]fs.FileMode{"": 0o700, storage.IndexName: 0o600, storage.KeptFileName(maker, ""): 0o600} {
		testkit.Equal(t, testkit.Must(os.Stat(s.At("out/.sheaf-kept/"+name))).Mode().Perm(), mode)
	}
}

// The kept directory may be another user's, or a mount point.
func TestAJobThatCanKeepNothingStillRuns(t *testing.T) {
	s := siteOn(t, inMemory(t), before(func(op, path string) error {
		if op == "rename" && filepath.Base(filepath.Dir(path)) == storage.ShuffleName {
			return syscall.EACCES
		}
		return nil
	}))
	job := s.Start("job", "")
	maker := s.Keep(job, "job", 0)
	content := testkit.Must(storage.Read(testkit.Must(job.KeptShuffle().Open(t.Context(), maker)), 0, 0))
	defer content.Close()
	testkit.Equal(t, string(testkit.Must(io.ReadAll(content))), "job")
	testkit.Check(t, job.Publish(t.Context(), "2-1", s.StageParts(job, "part\n")))
	testkit.Equal(t, errors.Is(job.WriteIndex(t.Context(), storagetest.IndexOf(maker)), storage.ErrNotKept), true)
	testkit.Check(t, job.CleanUp(t.Context()))
	s.WantOutput(map[string]string{"part-00000": "part\n", storage.SuccessName: ""})
}

// restage starts a job that shifts the one part of an earlier result.
func restage(s storagetest.Site) (storage.JobOutput, storage.Manifest, error) {
	old := s.Start("old", "")
	s.Finish(old, s.StageParts(old, "right\n"))
	job := s.Start("job", "")
	was, part := storagetest.ListedPart(0, "right\n"), storagetest.PartEntry(1, "right\n")
	err := job.Restage(s.Context(), was, s.Stamp(was), part.StagedFile)
	return job, storage.Manifest{Parts: []storage.ManifestEntry{part}, Tasks: 1}, err
}

func TestAShiftedPartIsLinkedOrElseCopied(t *testing.T) {
	for _, refusal := range []error{nil, syscall.EPERM} {
		s := siteOn(t, t.TempDir(), before(func(op, _ string) error {
			if op == "link" {
				return refusal
			}
			return nil
		}))
		job, manifest, err := restage(s)
		testkit.Check(t, err)
		was := testkit.Must(os.Stat(s.At("out/part-00000")))
		s.Finish(job, manifest)
		s.WantOutput(map[string]string{"part-00001": "right\n", storage.SuccessName: ""})
		testkit.Equal(t, os.SameFile(was, testkit.Must(os.Stat(s.At("out/part-00001")))), refusal == nil)
	}
}

func TestAPartThatIsReplacedJustBeforeItIsLinkedIsNotStaged(t *testing.T) {
	root := t.TempDir()
	s := siteOn(t, root, before(func(op, path string) error {
		if op == "link" {
			storagetest.Create(t, root, "wrong\n")
			return os.Rename(filepath.Join(root, "wrong\n"), path)
		}
		return nil
	}))
	job, manifest, err := restage(s)
	testkit.ErrorHas(t, err, "is not as its task wrote it")
	testkit.Check(t, storagetest.Fill(testkit.Must(job.Stage(t.Context(), manifest.Parts[0].StagedFile)), "right\n"))
}

func TestAWriteThroughTheOldNameOfAShiftedPartIsNotPublished(t *testing.T) {
	s := siteOn(t, t.TempDir(), unsynced)
	job, manifest, err := restage(s)
	testkit.Check(t, err)
	s.Write("out/part-00000", "wrong\n")
	testkit.ErrorHas(t, job.Publish(t.Context(), "2-1", manifest), "was changed while the job ran")
}

// A commit that was killed among shifting parts leaves one file under two names. A rename between those does nothing.
func TestAPartIsShiftedOntoItsOwnLink(t *testing.T) {
	s := siteOn(t, t.TempDir(), unsynced)
	job, manifest, err := restage(s)
	testkit.Check(t, err)
	testkit.Check(t, os.Link(s.At("out/part-00000"), s.At("out/part-00001")))
	testkit.Check(t, job.Publish(t.Context(), "2-0", manifest))
	testkit.Equal(t, links(testkit.Must(os.Stat(s.At("out/part-00001")))), 1)
	s.Finish(job, manifest)
	s.WantOutput(map[string]string{"part-00001": "right\n", storage.SuccessName: ""})
}

// overStaying starts a job that leaves an earlier result's files in place, ten to a directory, and adds some.
func overStaying(t *testing.T, output string, staying, added int) *run {
	names := make([]string, staying+added)
	for i := range names {
		names[i] = fmt.Sprintf("d%05d/f%d", i/10, i%10)
	}
	lists := start(t, output, "old", "", 0).with(t, names[:staying]...).finish(t, "2-1").lists
	job := start(t, output, "new", "", 0).with(t, names[staying:]...)
	for _, list := range lists {
		list.Stays = true
		job.lists = append(job.lists, list)
	}
	return job
}

func TestAStayingFileIsNeitherMovedNorSynced(t *testing.T) {
	changes := func(staying int) int {
		var log []string
		output := inMemory(t)
		testkit.Check(t, overStaying(t, output, staying, 10).on(record(output, &log)).commit("2-1"))
		return len(log)
	}
	testkit.Equal(t, changes(100), changes(10))
}
