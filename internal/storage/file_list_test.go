package storage_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func fileListOf(t testing.TB, names ...string) (list storage.FileList) {
	for _, name := range slices.SortedFunc(slices.Values(names), storage.CompareNames) {
		testkit.Check(t, list.Add(storage.ListedFile{Name: name, Size: int64(len(name)), Digest: xxh3.HashString(name)}))
	}
	return list
}

func manifestOfLists(lists ...storage.FileList) (m storage.Manifest) {
	for task, list := range lists {
		m.Lists = append(m.Lists, storage.StagedList{Claim: &model.Claim{Task: int32(task)}, Files: list})
	}
	return m
}

func TestAnyBytesSurviveTheListsAndTheJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "a/b", ".x", " ", "\n", `"`, `\`, "\xff", "\xc3", "é", "\uFFFD", "<", "\x01"}
	var names []string
	for range 2000 {
		name := ""
		for range 1 + random.IntN(4) {
			name += pieces[random.IntN(len(pieces))]
		}
		names = append(names, name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	var lists []storage.FileList
	for some := range slices.Chunk(names, 100) {
		list := fileListOf(t, some...)
		lists = append(lists, testkit.Must(storage.DecodeFileList(list.Encoded(), list.Summary())))
	}
	manifest := manifestOfLists(lists...)
	var text bytes.Buffer
	testkit.Check(t, manifest.WriteJSON(&text))
	testkit.Equal(t, json.Valid(text.Bytes()), true)
	read := testkit.Must(storage.ReadManifestJSON("m", &text))
	testkit.Equal(t, slices.Collect(read.All()), slices.Collect(fileListOf(t, names...).All()))
	testkit.Equal(t, storage.DigestOf(read.All()), storage.DigestOf(manifest.Files()))
}

func TestAListIsSmallAndChecked(t *testing.T) {
	var names []string
	for i := range 10_000 {
		names = append(names, fmt.Sprintf("photos/2026/holidays/IMG_%06d.jpg", i))
	}
	list := fileListOf(t, names...)
	if size := len(list.Encoded()); size > 20*len(names) {
		t.Errorf("the list takes %d bytes", size)
	}
	_, err := storage.DecodeFileList(list.Encoded()[:100], list.Summary())
	testkit.ErrorHas(t, err, "not what its task wrote")
}

func TestAManifestThatSheafDidNotWrite(t *testing.T) {
	file := func(name string) string { return fmt.Sprintf(`{"name":%q,"size":1,"xxh3":"0"}`, name) }
	for text, want := range map[string]string{
		``:                                "EOF",
		`[]`:                              "missing",
		`{"files":[]}`:                    "no version",
		`{"sheaf_manifest":2,"files":{}}`: "upgrade",
		`{"sheaf_manifest":1,"files":[` + file("a"):                          "not as Sheaf wrote it",
		`{"sheaf_manifest":1,"files":[` + file("../a") + `]}`:                "inside the output",
		`{"sheaf_manifest":1,"files":[` + file("b") + "," + file("a") + `]}`: "listed after",
	} {
		_, err := storage.ReadManifestJSON("out/_manifest.json", strings.NewReader(text))
		testkit.ErrorHas(t, err, "out/_manifest.json", want)
		storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	}
	_, err := storage.ReadManifestJSON("m", iotest.ErrReader(syscall.EIO))
	storagetest.WantClass(t, err, model.Problem_CLASS_UNSPECIFIED)
}

func TestOnlyFilesWithFreeNamesAreListed(t *testing.T) {
	for name, want := range map[string]string{
		"a/link -> /etc": `"a/link": it is a symbolic link`, "_SUCCESS": `"_SUCCESS"`, "_sheaf/x": `"_sheaf/x"`,
		"_manifest.json/x": `"_manifest.json/x"`, ".lazy-output": `".lazy-output"`, "fifo": `"fifo": it is a device, a pipe`,
	} {
		dir := t.TempDir()
		if name == "fifo" {
			testkit.Check(t, syscall.Mkfifo(filepath.Join(dir, name), 0o600))
		} else {
			storagetest.Create(t, dir, name)
		}
		_, err := storage.ListLocalFiles(t.Context(), dir)
		testkit.ErrorHas(t, err, want)
		storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	}
	dir := t.TempDir()
	storagetest.Create(t, dir, "a.txt", "a/_SUCCESS", "a b", "empty/")
	list := testkit.Must(storage.ListLocalFiles(t.Context(), dir))
	testkit.Equal(t, list.Encoded(), fileListOf(t, "a.txt", "a/_SUCCESS", "a b").Encoded())
}

// Only in the order of CompareNames does "a.txt" not come between "a" and "a/b".
func TestAClashIsFoundWhateverLiesBetween(t *testing.T) {
	spec := &model.Spec{Stages: []*model.Stage{{Name: "map"}}}
	for other, want := range map[string]string{
		"a": `map/0 and map/1 both wrote "a"`, "a/b/c": `map/0 wrote the file "a", and map/1 needs a directory of that name for "a/b/c"`, "ab": "",
	} {
		manifest := manifestOfLists(fileListOf(t, "a", "a.txt"), fileListOf(t, "a b", other))
		err := spec.CheckWinners(nil, func(yield func(string, model.TaskID) bool) {
			for file := range manifest.All() {
				if !yield(file.Name, file.Claim.TaskID()) {
					return
				}
			}
		})
		if want == "" {
			testkit.Check(t, err)
		} else {
			testkit.ErrorHas(t, err, want)
		}
	}
}

func FuzzReadManifestJSON(f *testing.F) {
	f.Add(`{"sheaf_manifest":1,"files":[{"name":"a/b","name_base64":"YS//","size":1,"xxh3":"0f"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := storage.ReadManifestJSON("m", strings.NewReader(text))
		for file := range list.All() {
			if !filepath.IsLocal(file.Name) || !list.Names().HasFile(file.Name) {
				t.Errorf("it lists %q", file.Name)
			}
		}
	})
}
