package storage_test

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Site is an empty directory or bucket. These tests hold both commit protocols, and input from both, to one contract.
type Site = storagetest.Site

func TestMain(m *testing.M) { storagetest.Main(m) }

func onEverySite(t *testing.T, test func(Site)) {
	storagetest.OnEveryBucket(t, test)
	t.Run("directory", func(t *testing.T) {
		test(Site{T: t, Root: testkit.Must(filepath.EvalSymlinks(t.TempDir())), OutputAt: dircommit.New})
	})
}

// startWithInputs starts a job, and returns the storage that its workers get.
func startWithInputs(s Site, blobs ...storage.Blob) storage.Backend {
	s.Start("job", "", blobs...)
	backend, err := outputs.Attach(s.Context(), &model.Spec{Output: s.At("out")}, "job")
	testkit.Check(s, err)
	return backend
}

func listOne(s Site, input string) *model.File {
	files, err := inputfile.List(s.Context(), []string{s.At(input)}, "")
	testkit.Check(s, err)
	return files[0]
}

func readRange(source storage.Source, err error, offset, length int64) (string, error) {
	if err != nil {
		return "", err
	}
	defer source.Close()
	stream, err := source.Range(offset, length)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(stream, length))
	return string(data), err
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestContractOfListing(t *testing.T) {
	onEverySite(t, func(s Site) {
		for _, name := range []string{"in/b", "in/a/z.gz", "in/a.gz", "in/_SUCCESS", "in/.git/x.gz", "in/out/part-00000", "in2/c",
			"odd/x[1]", "odd/x1", "odd/a b+c%20&é?#", "dark/_a"} {
			s.Write(name, name)
		}
		s.Write("none", "")
		for inputs, want := range map[string]string{
			"in":               "in/a/z.gz,in/a.gz,in/b",
			"in/":              "in/a/z.gz,in/a.gz,in/b",
			"in/b,in2,in,none": "in/b,in2/c,in/a/z.gz,in/a.gz,none",
			"in/**/*.gz":       "in/a/z.gz,in/a.gz",
			"in/*.gz":          "in/a.gz",
			"in/a*":            "in/a/z.gz,in/a.gz",
			"in/a*/":           "in/a/z.gz",
			"i*/[bc]":          "in/b,in2/c",
			"in/_*,in/.git":    "in/_SUCCESS,in/.git/x.gz",
			"odd/x[1],odd":     "odd/x[1],odd/a b+c%20&é?#,odd/x1",

			"i":           "does not exist",
			"in/*.zst":    "matches no files",
			"in/[":        "not a valid glob",
			"dark":        "holds no files",
			"in/out/*":    "is or holds",
			"in/*/part-*": "is or holds",
		} {
			files, err := inputfile.List(s.Context(), strings.Split(s.At(strings.ReplaceAll(inputs, ",", ","+s.At(""))), ","), s.At("in/out"))
			var names []string
			for _, file := range files {
				head, err := format.Head(func(offset, length int64) (io.ReadCloser, error) {
					return inputfile.Read(s.Context(), file, offset, length)
				}, file, 100)
				testkit.Check(s, err)
				name := strings.TrimPrefix(file.Path, s.At(""))
				names = append(names, name)
				if string(head) != name && file.Size > 0 {
					s.Errorf("%s holds %q", name, head)
				}
			}
			if got := strings.Join(names, ","); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
				s.Errorf("%s: got %q and %v, want %q", inputs, got, err, want)
			}
		}
	})
}

func TestContractOfInput(t *testing.T) {
	onEverySite(t, func(s Site) {
		b := startWithInputs(s)
		s.Write("in", "0123456789")
		file := listOne(s, "in")
		read := func(offset, length int64) (string, error) {
			source, err := b.Open(s.Context(), file)
			return readRange(source, err, offset, length)
		}
		for want, offset := range map[string]int64{"0123456789": 0, "345": 3, "": 10} {
			got, err := read(offset, int64(len(want)))
			testkit.Check(s, errors.Join(err, b.Unchanged(s.Context(), file)))
			testkit.Equal(s.T, got, want)
		}
		for _, c := range []struct {
			spoil func()
			says  string
		}{
			{func() { s.Write("in", "0123456789abc") }, " changed while"},
			{func() { s.Write("in", "0") }, " changed while"},
			{func() { s.Remove("in") }, " was removed while"},
		} {
			c.spoil()
			_, err := read(3, 3)
			for _, err := range []error{err, b.Unchanged(s.Context(), file)} {
				storagetest.WantError(s.T, err, s.At("in")+c.says)
				storagetest.WantClass(s.T, err, model.Problem_CLASS_PERMANENT)
			}
		}
	})
}

func TestContractOfBlobs(t *testing.T) {
	onEverySite(t, func(s Site) {
		texts := []string{"", "short", "short", noise(3 * storage.TailSize)}
		var blobs []storage.Blob
		for _, text := range texts {
			blobs = append(blobs, storage.BlobOf([]byte(text)))
		}
		b := startWithInputs(s, blobs...)
		read := func(blob storage.Blob) (string, error) {
			content, err := b.OpenBlob(s.Context(), blob.Digest)
			testkit.Check(s, err)
			defer content.Close()
			data, err := io.ReadAll(content)
			return string(data), err
		}
		for i, blob := range blobs {
			got, err := read(blob)
			testkit.Check(s, err)
			testkit.Equal(s.T, got, texts[i])
		}
		spooled, err := b.Open(s.Context(), &model.File{Path: model.Stdin, Blob: blobs[3].Digest})
		got, err := readRange(spooled, err, 5, 10)
		testkit.Check(s, err)
		testkit.Equal(s.T, got, texts[3][5:15])

		s.Write("out/_sheaf/job/blobs/"+blobs[1].Digest, "other")
		_, err = read(blobs[1])
		storagetest.WantError(s.T, err, "is corrupt")
	})
}

func TestContractOfShuffleFiles(t *testing.T) {
	onEverySite(t, func(s Site) {
		b, claim, text := s.Start("job", ""), &model.Claim{Attempt: "1-1"}, noise(2*storage.TailSize)
		for _, want := range []bool{true, false} {
			untouched, err := s.Out().Untouched(s.Context(), "job")
			testkit.Check(s, err)
			testkit.Equal(s.T, untouched, want)
			if want {
				sink, err := b.Shuffle().Create(s.Context(), claim)
				testkit.Check(s, err)
				testkit.Check(s, storagetest.Fill(sink, text))
			}
		}
		for _, offset := range []int64{0, storage.TailSize - 3, 2*storage.TailSize - 16} {
			source, err := b.Shuffle().Open(s.Context(), claim)
			testkit.Check(s, err)
			entry := make([]byte, 16)
			_, err = source.ReadAt(entry, offset)
			got, err := readRange(source, err, offset, 16)
			testkit.Check(s, err)
			testkit.Equal(s.T, []string{string(entry), got}, []string{text[offset:][:16], text[offset:][:16]})
		}
		b.Shuffle().Discard(claim)
		_, err := b.Shuffle().Open(s.Context(), claim)
		storagetest.WantClass(s.T, err, model.Problem_CLASS_INPUT_LOST)
		if !errors.Is(err, fs.ErrNotExist) {
			s.Fatal(err)
		}
		// Nothing is lost to a job that has no output to run again for.
		s.Start("next", "job")
		_, err = b.Shuffle().Open(s.Context(), claim)
		storagetest.WantError(s.T, err, "no longer owns")
		_, err = b.Stage(s.Context(), storage.PartOf(claim, nil))
		storagetest.WantError(s.T, err, "no longer owns")
	})
}

func TestContractOfResults(t *testing.T) {
	onEverySite(t, func(s Site) {
		b := s.Start("first", "")
		_, err := storagetest.StagePart(b, &model.Claim{Attempt: "1-0"}, nil, "a loser\n")
		testkit.Check(s, err)
		manifest := s.StageParts(b, "a\n", "", "c\n")
		if err := s.Out().Take(s.Context(), &model.Owner{Job: "rival"}, "", []storage.Blob{storage.BlobOf(nil)}); !errors.Is(err, storage.ErrTaken) {
			s.Fatal(err)
		}
		state, err := s.Out().Inspect(s.Context())
		testkit.Check(s, err)
		testkit.Equal(s.T, []any{state.Owner.GetJob(), state.Finished}, []any{"first", false})
		s.Finish(b, manifest)
		s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "a\n", "part-00001": "", "part-00002": "c\n"})

		s.Writing = &model.Writing{Suffix: ".gz", OmitEmpty: true}
		b = s.Start("second", "")
		s.Finish(b, s.StageParts(b, "", "b\n"))
		lazy := map[string]string{storage.SuccessName: "", "part-00001.gz": "b\n"}
		if s.Server == nil {
			lazy[storage.LazyOutputName] = ""
		}
		s.WantOutput(lazy)
		state, err = s.Out().Inspect(s.Context())
		testkit.Check(s, err)
		testkit.Equal(s.T, state, storage.OutputState{Finished: true, Files: 1})

		s.Remove("out/" + storage.SuccessName)
		s.Write("out/notes/a", "mine")
		_, err = s.Out().Inspect(s.Context())
		storagetest.WantError(s.T, err, "holds other files, such as notes")
	})
}

func TestAddedBlobs(t *testing.T) {
	onEverySite(t, func(s Site) {
		first, second := storage.BlobOf([]byte("first")), storage.BlobOf([]byte("second"))
		backend := s.Start("a", "", first)
		changed := storage.Blob{Digest: second.Digest, Open: first.Open}
		if s.Out().AddBlobs(s.Context(), "a", []storage.Blob{changed}) == nil {
			s.Error("a blob was stored under another's digest")
		}
		testkit.Check(s, s.Out().AddBlobs(s.Context(), "a", []storage.Blob{first, second, second}))
		content, err := storage.ReadBlob(s.Context(), backend, second.Digest)
		testkit.Check(s, err)
		defer content.Close()
		text, err := io.ReadAll(content)
		testkit.Check(s, err)
		testkit.Equal(s.T, string(text), "second")

		s.Start("b", "a")
		testkit.Check(s, s.Out().Release(s.Context(), "b"))
		if s.Out().AddBlobs(s.Context(), "a", []storage.Blob{second}) == nil {
			s.Error("a job that has lost its output stored a blob")
		}
		s.WantOutput(map[string]string{})
	})
}

func TestAJobGetsThroughEveryPassingFault(t *testing.T) {
	for name, fault := range map[string]s3test.Fault{
		"throttled": s3test.Throttle, "failed": s3test.Fail, "request cut": s3test.CutRequest, "reply cut": s3test.CutReply,
	} {
		t.Run(name, func(t *testing.T) {
			storagetest.OnEveryBucket(t, func(s Site) {
				s.Write("out/"+storage.SuccessName, "")
				s.Write("out/part-00001", "old\n")
				text := noise(100_000)
				s.Write("in/a", text)
				// Each kind of request on each key fails the first time, and after that now and then.
				seen, rng := map[string]bool{}, rand.New(rand.NewPCG(1, 1))
				heal := s.Server.Inject(fault, func(r *http.Request) bool {
					op, _, _ := strings.Cut(r.URL.RawQuery, "=")
					op += r.Method + r.URL.Path
					defer func() { seen[op] = true }()
					return !seen[op] || rng.IntN(8) == 0
				})
				b := s.Start("job", "", storage.BlobOf([]byte("plan")))
				source, err := inputfile.Opener{}.Open(s.Context(), listOne(s, "in"))
				got, err := readRange(source, err, 1, 99_999)
				testkit.Check(s, err)
				s.Finish(b, s.StageParts(b, got))
				if struck := heal(); struck < 20 {
					s.Errorf("only %d requests failed", struck)
				}
				s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": text[1:]})
			})
		})
	}
}
