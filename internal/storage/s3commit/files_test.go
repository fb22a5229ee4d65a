package s3commit_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// finishWith runs a job whose result is these files.
func finishWith(s Site, job, replace string, names ...string) {
	b := s.Start(job, replace)
	s.Finish(b, s.StageNamed(b, job, names...))
}

func TestOddKeysArePublishedAndRemoved(t *testing.T) {
	names := []string{"a b/c d ", " lead", "50%/%2F%", "k=a%2Fb/c", "a+b=c/x&y?z#", "two\nlines/\n", "tab\t", "é/日本語", `<"'>*[]`, "...", strings.Repeat("x", 255)}
	storagetest.OnEveryBucket(t, func(s Site) {
		s.StageNamed(s.Start("killed", ""), "killed", names...)
		finishWith(s, "first", "killed", names...)
		s.WantNamed("first", nil, names...)
		state, err := s.Out().Inspect(s.Context())
		testkit.Check(s, err)
		testkit.Equal(s.T, state, storage.OutputState{Finished: true, Files: int64(len(names))})
		finishWith(s, "second", "", "plain")
		s.WantNamed("second", nil, "plain")
	})
}

func TestAKeyThatServersMangleIsRefusedByName(t *testing.T) {
	s := siteLike(t, s3test.Dialect{})
	b := s.Start("job", "")
	for _, name := range []string{"a\rb", "bell\a", "\xff", `a\b`, strings.Repeat(strings.Repeat("x", 203)+"/", 5) + "y"} {
		var files storage.FileList
		testkit.Check(t, files.Add(storage.ListedFile{Name: name}))
		err := b.StageFiles(s.Context(), &model.Claim{Attempt: "1-1"}, t.TempDir(), files)
		storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
		storagetest.WantError(t, err, fmt.Sprintf("cannot publish %q", name))
	}
}

func TestAKeyThatTheServerRefusesFailsTheJobAndNotItsCleanUp(t *testing.T) {
	s := siteLike(t, s3test.LikeMinIO)
	b := s.Start("job", "")
	s.Server.Inject(s3test.Refuse(http.StatusBadRequest, "XMinioInvalidObjectName"), func(r *http.Request) bool {
		return strings.Contains(r.URL.String(), "unloved")
	})
	_, err := storagetest.StageFiles(t, b, &model.Claim{Attempt: "1-1"}, map[string]string{"a": "", "unloved": ""})
	storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	storagetest.WantError(t, err, `cannot publish "unloved"`)
	testkit.Equal(t, s.Server.Uploads("out/"), nil)
	testkit.Check(t, b.CleanUp(s.Context()))
	s.WantOutput(map[string]string{})
}

func TestAFileThatChangesWhileItIsStagedFailsTheAttempt(t *testing.T) {
	s := siteLike(t, s3test.Dialect{})
	dir := t.TempDir()
	storagetest.Create(t, dir, "a")
	files := testkit.Must(storage.ListLocalFiles(s.Context(), dir))
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("b"), 0o666))
	err := s.Start("job", "").StageFiles(s.Context(), &model.Claim{Attempt: "1-1"}, dir, files)
	storagetest.WantClass(t, err, model.Problem_CLASS_FAILED)
	testkit.Equal(t, s.Server.Uploads("out/"), nil)
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("d%d/f%06d", i%7, i))
	}
	return names
}

func TestAFileCostsSixRequests(t *testing.T) {
	s := siteLike(t, s3test.Dialect{})
	const files = 300
	b := s.Start("job", "")
	requests := 0
	heal := s.Server.Inject(nil, func(*http.Request) bool {
		requests++
		return false
	})
	s.Finish(b, s.StageNamed(b, "job", numbered(files)...))
	heal()
	if requests > 6*files+60 {
		t.Errorf("%d files took %d requests", files, requests)
	}
	s.WantNamed("job", nil, numbered(files)...)
}

func TestALateAttemptStopsBeginningUploads(t *testing.T) {
	s := siteLike(t, s3test.Dialect{})
	b := s.Start("job", "")
	begun := 0
	frozen := s.Attach(stepped(s, func(op, _ string) {
		if op != "begin" {
			return
		}
		if begun == 0 {
			testkit.Check(t, b.CleanUp(s.Context()))
		}
		begun++
	}), "job")
	names := numbered(300)
	_, err := storagetest.StageFiles(t, frozen, &model.Claim{Attempt: "1-1"}, storagetest.Named("job", names...))
	storagetest.WantError(t, err, "no longer owns")
	if begun == len(names) {
		t.Errorf("it began all %d uploads", begun)
	}
	s.WantOutput(map[string]string{})
}

func TestTheUploadsOfAListAreAborted(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		b := s.Start("first", "")
		manifest := s.StageNamed(b, "first", "a/b", "c")
		_, err := storagetest.StageFiles(s.T, b, &model.Claim{Attempt: "1-2"}, map[string]string{"c": "", "d/e": ""})
		testkit.Check(s, err)
		b.DiscardFiles(manifest.Lists[0].Claim)
		testkit.Equal(s.T, slices.Sorted(slices.Values(s.Server.Uploads("out/"))), []string{"out/c", "out/d/e"})
		s.Start("second", "first")
		testkit.Equal(s.T, append(s.Server.Uploads("out/"), s.Server.List("out/_sheaf/first")...), nil)
	})
}

func TestACommitSparesWhatIsNotSheafs(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		finishWith(s, "old", "", "a/old", "a/kept")
		b := s.Start("new", "")
		manifest := s.StageNamed(b, "new", "a/kept", "b/new")
		others := map[string]string{"a/note": "1", "b/c/note": "2", "part-00000": "3", "job/part-00000": "4", "job/_SUCCESS": ""}
		for name, text := range others {
			s.Write("out/"+name, text)
		}
		s.Finish(b, manifest)
		s.WantNamed("new", others, "a/kept", "b/new")
		_, err := s.Out().Inspect(s.Context())
		storagetest.WantError(s.T, err, "holds other files, such as a/note")
	})
}

func TestAStrangerInTheWayStopsTheCommitBeforeItTouchesAnything(t *testing.T) {
	for _, stranger := range []string{"b/new", "b", "b/new/deeper", "b/_SUCCESS", "a/_sheaf/owner.json"} {
		t.Run(stranger, func(t *testing.T) {
			s := siteLike(t, s3test.Dialect{})
			finishWith(s, "old", "", "a/old")
			want := s.Server.Contents("out/")
			b := s.Start("new", "")
			manifest := s.StageNamed(b, "new", "b/new")
			s.Write("out/"+stranger, "theirs")
			err := b.Publish(s.Context(), "2-1", manifest)
			storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
			storagetest.WantError(t, err, fmt.Sprintf("%q in %s is not Sheaf's", stranger, s.At("out")))
			got := s.Server.Contents("out/")
			maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, "_sheaf/") })
			want[stranger] = "theirs"
			testkit.Equal(t, got, want)

			s.Remove("out/" + stranger)
			if strings.Contains(err.Error(), "--fresh") {
				b = s.Start("fresh", "new")
				manifest = s.StageNamed(b, "new", "b/new")
			}
			testkit.Check(t, b.Publish(s.Context(), "2-2", manifest))
			testkit.Check(t, b.CleanUp(s.Context()))
			s.WantNamed("new", nil, "b/new")
		})
	}
}

func TestAnEditedManifestRemovesNothing(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		finishWith(s, "old", "", "a")
		b := s.Start("new", "")
		manifest := s.StageNamed(b, "new", "b")
		text, _ := s.Server.Read("out/" + storage.ManifestName)
		s.Remove("out/a")
		s.Write("out/theirs", "old a")
		s.Write("out/"+storage.ManifestName, strings.Replace(text, `"a"`, `"theirs"`, 1))
		_, err := s.Out().Inspect(s.Context())
		storagetest.WantError(s.T, err, "is not as Sheaf wrote it")
		storagetest.WantError(s.T, b.Publish(s.Context(), "2-1", manifest), "is not as Sheaf wrote it")
		testkit.Check(s, b.CleanUp(s.Context()))
		testkit.Equal(s.T, s.Server.List("out/"), []string{storage.SuccessName, storage.ManifestName, "theirs"})
	})
}

func TestAnInspectionDuringACommitFindsNoStranger(t *testing.T) {
	s := siteLike(t, s3test.Dialect{})
	finishWith(s, "old", "", "a/old")
	replaced := false
	client := stepped(s, func(op, key string) {
		if op == "list" && strings.HasSuffix(key, "out/") && !replaced {
			replaced = true
			finishWith(s, "new", "", "b/new")
		}
	})
	_, err := client.Inspect(s.Context())
	testkit.Check(t, err)
	testkit.Equal(t, replaced, true)
}

func TestALateManifestDoesNotReplaceTheNextJobs(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		manifest := s.StageNamed(s.Start("first", ""), "first", "a/b")
		frozen := s.Attach(stepped(s, func(op, key string) {
			if op == "complete" && key == "out/"+storage.ManifestName {
				s.Start("second", "first")
			}
		}), "first")
		storagetest.WantError(s.T, frozen.Publish(s.Context(), "2-1", manifest), "no longer owns")
		testkit.Check(s, s.Out().Release(s.Context(), "second"))
		s.WantOutput(map[string]string{})
	})
}

// The first job is replaced just before each of its changes to the result. On a real server it is replaced only once,
// halfway, since SeaweedFS takes 5 s each time that a file replaces a directory.
func TestAKilledCommitLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	for shape, names := range map[string][]string{"files": {"a", "b/c", "b/d"}, "plain": nil} {
		t.Run(shape, func(t *testing.T) {
			storagetest.OnEveryBucket(t, func(s Site) {
				if s.Server.IsReal() {
					testkit.Equal(s.T, killCommit(s, names, 3), true)
					return
				}
				stop := 0
				for killCommit(s, names, stop) {
					stop++
				}
				if stop < 5 {
					s.Fatalf("the commit made only %d changes", stop)
				}
			})
		})
	}
}

// killCommit reports whether the commit came to that change.
func killCommit(s Site, names []string, stop int) (replaced bool) {
	s.Server.ResetClock()
	finishWith(s, fmt.Sprint("old", stop), "", "a/1", "b")
	job := fmt.Sprint("first", stop)
	manifest := s.StageNamed(s.Start(job, ""), job, names...)
	changes := 0
	frozen := s.Attach(stepped(s, func(op, key string) {
		if op != "complete" && op != "delete" || strings.Contains(key, "_sheaf") {
			return
		}
		if changes == stop {
			replaced = true
			_, err := s.Out().Inspect(s.Context())
			testkit.Check(s, err)
			finishWith(s, "second", job, "z")
		}
		changes++
	}), job)
	err := frozen.Publish(s.Context(), "2-1", manifest)
	if !replaced {
		testkit.Check(s, err)
		return false
	}
	storagetest.WantError(s.T, err, "no longer owns")
	s.WantNamed("second", nil, "z")
	return true
}
