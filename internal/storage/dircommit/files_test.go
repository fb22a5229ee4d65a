package dircommit

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Between these two results, a file becomes a directory and a directory a file, and others stay, go and come.
var (
	oldNames = []string{"both/same", "flip", "flop/x", "gone/deep/x"}
	newNames = []string{"both/same", "come/deep/y", "flip/y", "flop"}
)

// with stages files as one more winner. Each holds the job's id and its own name.
func (r *run) with(t *testing.T, names ...string) *run {
	t.Helper()
	if len(names) == 0 {
		return r
	}
	dir := t.TempDir()
	for _, name := range names {
		storagetest.Create(t, dir, name)
		r.result[name] = r.id + " " + name
		testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(r.result[name]), 0o666))
		for above := path.Dir(name); above != "."; above = path.Dir(above) {
			r.result[above] = "/"
		}
	}
	testkit.Check(t, r.stageDir(dir))
	var text strings.Builder
	testkit.Check(t, r.manifest().WriteJSON(&text))
	r.result[storage.ManifestName] = text.String()
	return r
}

func (r *run) stageDir(dir string) error {
	files, err := storage.ListLocalFiles(context.Background(), dir)
	if err != nil {
		return err
	}
	claim := &model.Claim{Task: int32(len(r.lists)), Attempt: "1-1"}
	r.lists = append(r.lists, storage.StagedList{Claim: claim, Files: files})
	return r.StageFiles(context.Background(), claim, dir, files)
}

// everything maps all that is below a directory, other than _sheaf, to its text, to "/" or, for a link, to "@".
func everything(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	testkit.Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, root+"/"); {
		case err != nil || path == root:
		case name == storage.JobsDirName:
			return fs.SkipDir
		case entry.IsDir():
			all[name] = "/"
		case entry.Type() == fs.ModeSymlink:
			all[name] = "@"
		default:
			all[name] = string(testkit.Must(os.ReadFile(path)))
		}
		return err
	}))
	return all
}

func TestAKilledCommitLeavesNoOrphan(t *testing.T) {
	for name, c := range map[string]struct {
		old, next []string
		replaced  bool
	}{
		"continued":            {oldNames, newNames, false},
		"replaced":             {oldNames, newNames, true},
		"from plain, replaced": {nil, newNames[:1], true},
		"to plain, continued":  {oldNames[:1], nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, output string, f *fault) {
				old := start(t, output, "old", "", 2).with(t, c.old...).finish(t, "2-1")
				job := start(t, output, "new", "", 1).with(t, c.next...)
				testkit.Equal(t, job.on(f.crash()).commit("2-1") != nil, f.struck)
				now := everything(t, output)
				if _, finished := now[storage.SuccessName]; finished && !maps.Equal(now, old.result) {
					testkit.Equal(t, now, job.result)
				}
				_, err := New(output).Inspect(t.Context())
				testkit.Check(t, err)
				if c.replaced {
					job = start(t, output, "last", "new", 0)
				}
				job.finish(t, "2-2")
				testkit.Equal(t, everything(t, output), job.result)
			})
		})
	}
}

// The later job's result has neither the directories that the frozen commit makes nor, for the moment, any file in those
// that it removes.
func TestFrozenCommitMakesAndRemovesNoDirectory(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		start(t, output, "old", "", 0).with(t, "gone/x").finish(t, "2-1")
		job := start(t, output, "frozen", "", 0).with(t, "come/y")
		want := job.result
		err := job.on(f.freeze(func() {
			start(t, output, "last", "frozen", 1).finish(t, "2-1")
			storagetest.Create(t, output, "gone/")
			want = everything(t, output)
		})).commit("2-1")
		testkit.Equal(t, err != nil, f.struck)
		testkit.Equal(t, everything(t, output), want)
	})
}

func TestWhatIsInTheWayStopsTheCommitBeforeAnyChange(t *testing.T) {
	outside := t.TempDir()
	for _, stranger := range []string{"come/deep/y", "come/deep/y/", "come", "come/deep -> " + outside, "flop/mine", "flop/a/b/"} {
		output := t.TempDir()
		start(t, output, "old", "", 2).with(t, oldNames...).finish(t, "2-1")
		job := start(t, output, "new", "", 1).with(t, newNames...)
		storagetest.Create(t, output, stranger)
		before := everything(t, output)
		err := job.commit("2-1")
		storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
		testkit.ErrorHas(t, err, `"`+stranger[:4], "in the way")
		testkit.Equal(t, everything(t, output), before)
		testkit.Equal(t, everything(t, outside), map[string]string{})
	}
}

func TestAStrangersFileSurvivesWheneverItComes(t *testing.T) {
	for _, stranger := range []string{"gone/mine", "come/y"} {
		t.Run(stranger, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, output string, f *fault) {
				start(t, output, "old", "", 0).with(t, "gone/x").finish(t, "2-1")
				job := start(t, output, "new", "", 0).with(t, "come/y")
				err := job.on(f.freeze(func() { storagetest.Create(t, output, stranger) })).commit("2-1")
				if stranger == "gone/mine" {
					testkit.Check(t, err)
				}
				if f.struck {
					testkit.Equal(t, everything(t, output)[stranger], stranger)
				}
			})
		})
	}
}

func TestALinkLeadsNothingOutside(t *testing.T) {
	for _, dir := range []string{"gone", "come"} {
		t.Run(dir, func(t *testing.T) {
			atEveryStep(t, func(t *testing.T, output string, f *fault) {
				outside := t.TempDir()
				storagetest.Create(t, outside, "x")
				start(t, output, "old", "", 0).with(t, "gone/x").finish(t, "2-1")
				job := start(t, output, "new", "", 0).with(t, "come/y")
				_ = job.on(f.freeze(func() {
					testkit.Check(t, os.RemoveAll(filepath.Join(output, dir)))
					storagetest.Create(t, output, dir+" -> "+outside)
				})).commit("2-1")
				testkit.Equal(t, everything(t, outside), map[string]string{"x": "x"})
			})
		})
	}
}

func TestATamperedManifestRemovesNothing(t *testing.T) {
	for _, name := range []string{"../victim", "a/../../victim", "/victim", "_sheaf/new/owner.json", "link/victim", "link"} {
		root := t.TempDir()
		output := filepath.Join(root, "out")
		job := start(t, output, "new", "", 1)
		storagetest.Create(t, root, "victim", "out/link -> "+root)
		text := fmt.Sprintf(`{"sheaf_manifest":1,"files":[{"name":%q,"size":6,"xxh3":"0"}]}`, name)
		testkit.Check(t, os.WriteFile(filepath.Join(output, storage.ManifestName), []byte(text), 0o666))
		_, err := New(output).Inspect(t.Context())
		testkit.ErrorHas(t, err, output)
		testkit.Equal(t, job.commit("2-1") == nil, strings.HasPrefix(name, "link"))
		testkit.Check(t, job.checkOwner())
		now := everything(t, root)
		testkit.Equal(t, []string{now["victim"], now["out/link"]}, []string{"victim", "@"})
	}
}

func TestInspectTellsAResultFromOtherFiles(t *testing.T) {
	for _, stranger := range []string{"gone/deep/mine", "gone/empty/", "part-00007", "both/_SUCCESS", "both/link -> same"} {
		output := t.TempDir()
		start(t, output, "old", "", 1).with(t, oldNames...).finish(t, "2-1")
		testkit.Equal(t, testkit.Must(New(output).Inspect(t.Context())), storage.OutputState{Finished: true, Files: int64(len(oldNames)) + 1})
		testkit.Check(t, os.Remove(filepath.Join(output, storage.SuccessName)))
		testkit.Equal(t, testkit.Must(New(output).Inspect(t.Context())), storage.OutputState{Partial: true, Files: int64(len(oldNames)) + 1})
		storagetest.Create(t, output, stranger)
		_, err := New(output).Inspect(t.Context())
		testkit.ErrorHas(t, err, "such as "+stranger[:9])
	}
}

func TestInspectIsNotMisledByACommit(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		start(t, output, "old", "", 0).with(t, oldNames...).finish(t, "2-1")
		job := start(t, output, "new", "", 0).with(t, newNames...)
		_, err := outputDir{output, f.freeze(func() { testkit.Check(t, job.commit("2-1")) })}.Inspect(t.Context())
		testkit.Check(t, err)
	})
}

func TestALateAttemptStagesNothingAfterTheCleanUp(t *testing.T) {
	atEveryStep(t, func(t *testing.T, output string, f *fault) {
		job := start(t, output, "job", "", 1).with(t, "a/winner")
		dir := t.TempDir()
		storagetest.Create(t, dir, "a/loser", "b/loser")
		_ = job.on(f.freeze(func() { job.finish(t, "2-1") })).stageDir(dir)
		if f.struck {
			testkit.Equal(t, everything(t, output), job.result)
			testkit.Equal(t, storagetest.Contents(t, output)[storage.JobsDirName], "")
		}
	})
}

func TestFilesAreSyncedBeforeTheyCount(t *testing.T) {
	output := t.TempDir()
	start(t, output, "old", "", 0).with(t, "both/gone").finish(t, "2-1")
	var log []string
	job := start(t, output, "new", "", 0).on(record(output, &log)).with(t, "both/y")
	synced := slices.DeleteFunc(log, func(entry string) bool { return !strings.HasPrefix(entry, "sync") })
	slices.Sort(synced)
	testkit.Equal(t, synced, []string{
		"sync _sheaf/new", "sync _sheaf/new/lists", "sync _sheaf/new/lists/0.0.1-1", "sync _sheaf/new/staging-",
		"sync _sheaf/new/staging-/0.0.1-1.files", "sync _sheaf/new/staging-/0.0.1-1.files/both", "sync _sheaf/new/staging-/0.0.1-1.files/both/y",
	})
	log = nil
	testkit.Check(t, job.commit("2-1"))
	manifest := strings.TrimPrefix(log[1], "sync ")
	slices.Sort(log[len(log)-4 : len(log)-2]) // These two run at once.
	testkit.Equal(t, log, []string{
		"rename _sheaf/new/staging-", "sync " + manifest,
		"rename _SUCCESS", "sync .",
		"rename both/gone", "sync both", "sync .",
		"rename " + manifest, "sync .",
		"rename _sheaf/new/staging-2-1/0.0.1-1.files/both/y", "sync .", "sync both",
		"rename _sheaf/new/staging-2-1/_SUCCESS", "sync .",
	})
}

func TestAFileIsMovedIfItMayBeAndHasTheUsualMode(t *testing.T) {
	dir, output := t.TempDir(), t.TempDir()
	input := filepath.Join(t.TempDir(), "input")
	storagetest.Create(t, dir, "private", "read-only/tool")
	testkit.Check(t, os.WriteFile(input, nil, 0o600))
	testkit.Check(t, os.Link(input, filepath.Join(dir, "linked")))
	for name, mode := range map[string]fs.FileMode{"private": 0o600, "read-only/tool": 0o777 | fs.ModeSetuid, "read-only": 0o500} {
		testkit.Check(t, os.Chmod(filepath.Join(dir, name), mode))
	}
	inode := func(path string) uint64 { return testkit.Must(inputfile.Stat(path)).Inode }
	mode := func(path string) fs.FileMode { return testkit.Must(os.Stat(path)).Mode() }
	private := inode(dir + "/private")
	job := start(t, output, "job", "", 1)
	testkit.Check(t, job.stageDir(dir))
	job.finish(t, "2-1")

	usual := mode(output + "/part-00000")
	testkit.Equal(t, []fs.FileMode{mode(output + "/private"), mode(output + "/linked"), mode(input)}, []fs.FileMode{usual, usual, 0o600})
	testkit.Equal(t, mode(output+"/read-only/tool"), mode(output+"/read-only").Perm())
	testkit.Equal(t, inode(output+"/private"), private)
	testkit.Equal(t, inode(output+"/linked") == inode(input), false)
}

func TestANameThatTheOutputCannotHoldIsRefused(t *testing.T) {
	long := strings.Repeat(strings.Repeat("d", 200)+"/", (maxPath-300)/201) + "name"
	dir := t.TempDir()
	storagetest.Create(t, dir, long)
	output := filepath.Join(t.TempDir(), strings.Repeat("o", 250), strings.Repeat("o", 250))
	err := start(t, output, "job", "", 0).stageDir(dir)
	storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	testkit.ErrorHas(t, err, long, "cannot hold")
}

// BenchmarkFiles stages, syncs and publishes small files, a thousand for each task.
func BenchmarkFiles(b *testing.B) {
	for _, files := range []int{5_000, 10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				var dirs []string
				for i := range files {
					if i%1000 == 0 {
						dirs = append(dirs, b.TempDir())
					}
					storagetest.Create(b, dirs[len(dirs)-1], fmt.Sprint("file-", i))
				}
				job := &run{jobDir: forJob(b.TempDir(), "job")}
				b.StartTimer()
				testkit.Check(b, job.take(&model.Owner{Job: "job"}, "", nil))
				for _, dir := range dirs {
					testkit.Check(b, job.stageDir(dir))
				}
				testkit.Check(b, job.commit("2-1"))
				testkit.Check(b, job.release())
			}
		})
	}
}
