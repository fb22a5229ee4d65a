package storagetest

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Named gives each file a text of its job's and its own name.
func Named(job string, names ...string) map[string]string {
	texts := map[string]string{}
	for _, name := range names {
		texts[name] = job + " " + name
	}
	return texts
}

// StageFiles stages an attempt's files, and returns the outcome that its worker would report.
func StageFiles(t *testing.T, job storage.Committer, claim *model.Claim, texts map[string]string) (*model.Outcome, error) {
	return stageFilesFrom(t.TempDir(), job, claim, texts)
}

func stageFilesFrom(dir string, job storage.Committer, claim *model.Claim, texts map[string]string) (*model.Outcome, error) {
	for name, text := range texts {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return nil, err
		}
	}
	files := listOf(texts)
	winner := &model.Outcome{Claim: claim, Result: &model.Result{Files: files.Summary()}}
	return winner, job.StageFiles(context.Background(), claim, dir, files)
}

func listOf(texts map[string]string) (files storage.FileList) {
	for _, name := range slices.SortedFunc(maps.Keys(texts), storage.CompareNames) {
		text := texts[name]
		testkit.Must(0, files.Add(storage.ListedFile{Name: name, Size: int64(len(text)), Digest: xxh3.HashString(text)}))
	}
	return files
}

// withManifest returns a finished result of these files.
func withManifest(texts map[string]string) map[string]string {
	var text strings.Builder
	manifest := storage.Manifest{Lists: []storage.StagedList{{Claim: &model.Claim{}, Files: listOf(texts)}}}
	testkit.Must(0, manifest.WriteJSON(&text))
	result := map[string]string{storage.SuccessName: "", storage.ManifestName: text.String()}
	maps.Copy(result, texts)
	return result
}

// StageNamed stages the files of Named as those of one attempt.
func (s Site) StageNamed(to storage.Committer, job string, names ...string) storage.Manifest {
	if len(names) == 0 {
		return storage.Manifest{}
	}
	winner, err := StageFiles(s.T, to, &model.Claim{Attempt: "1-1"}, Named(job, names...))
	testkit.Check(s, err)
	lists, err := storage.ReadLists(s.Context(), to, []*model.Outcome{winner}, nil)
	testkit.Check(s, err)
	return storage.Manifest{Lists: lists}
}

// WantNamed checks that a bucket's output holds the result of StageNamed, and the others.
func (s Site) WantNamed(job string, others map[string]string, names ...string) {
	s.Helper()
	want := withManifest(Named(job, names...))
	maps.Copy(want, others)
	s.WantOutput(want)
}
