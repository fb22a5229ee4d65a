package storage

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A site is an empty directory or bucket. These tests use it as a user, a client and a worker would.
type site struct {
	*testing.T
	root string
	// server is nil for a directory.
	server *s3test.Server
}

func onEveryBucket(t *testing.T, test func(site)) {
	t.Parallel()
	for kind := range s3test.Kinds {
		t.Run(kind, func(t *testing.T) {
			server := serve(t, kind)
			test(site{t, "s3://" + server.Bucket, server})
		})
	}
}

func onEverySite(t *testing.T, test func(site)) {
	onEveryBucket(t, test)
	t.Run("directory", func(t *testing.T) { test(site{T: t, root: resolve(t.TempDir())}) })
}

func (s site) at(name string) string { return s.root + "/" + name }

func (s site) write(name, text string) {
	if s.server != nil {
		s.server.Write(name, text)
		return
	}
	testkit.Check(s, os.MkdirAll(filepath.Dir(s.at(name)), 0o777))
	testkit.Check(s, os.WriteFile(s.at(name), []byte(text), 0o666))
}

func (s site) remove(name string) {
	if s.server != nil {
		s.server.Remove(name)
		return
	}
	testkit.Check(s, os.Remove(s.at(name)))
}

// holds checks all that is in the output.
func (s site) holds(want map[string]string) {
	s.Helper()
	if s.server == nil {
		testkit.Equal(s.T, contents(s.T, s.at("out")), want)
		return
	}
	testkit.Equal(s.T, s.server.Contents("out/"), want)
	testkit.Equal(s.T, s.server.Uploads("out/"), nil)
}

func (s site) output() oldOutput {
	output, err := outputAt(s.at("out"))
	testkit.Check(s, err)
	return output
}

func (s site) start(job, replace string, writing *model.Writing, blobs ...Blob) oldBackend {
	testkit.Check(s, s.output().Take(s.Context(), &model.Owner{Job: job, StateDir: "/state"}, replace, blobs))
	backend, err := attachOld(s.Context(), &model.Spec{Output: s.at("out"), Writing: writing}, job)
	testkit.Check(s, err)
	return backend
}

func (s site) stage(b oldBackend, claim *model.Claim, part bool, text string) *model.Outcome {
	sink, err := b.Stage(s.Context(), claim, part)
	testkit.Check(s, err)
	_, err = io.WriteString(sink.Stream(), text)
	testkit.Check(s, err)
	size, err := sink.Finish()
	testkit.Check(s, errors.Join(err, sink.Close()))
	testkit.Equal(s.T, size, int64(len(text)))
	return &model.Outcome{Claim: claim, Result: &model.Result{Size: size, Digest: xxh3.HashString(text)}}
}

func (s site) stageParts(b oldBackend, texts ...string) (winners []*model.Outcome) {
	for task, text := range texts {
		winners = append(winners, s.stage(b, &model.Claim{Task: int32(task), Attempt: "1-1"}, true, text))
	}
	return winners
}

func (s site) finish(b oldBackend, winners []*model.Outcome) {
	testkit.Check(s, b.Publish(s.Context(), "2-1", winners))
	testkit.Check(s, b.CleanUp(s.Context()))
}

func (s site) list(input string) *model.File {
	files, err := List(s.Context(), []string{s.at(input)}, "")
	testkit.Check(s, err)
	return files[0]
}

func readRange(source Source, err error, offset, length int64) (string, error) {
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
	onEverySite(t, func(s site) {
		for _, name := range []string{"in/b", "in/a/z.gz", "in/a.gz", "in/_SUCCESS", "in/.git/x.gz", "in/out/part-00000", "in2/c",
			"odd/x[1]", "odd/x1", "odd/a b+c%20&é?#", "dark/_a"} {
			s.write(name, name)
		}
		s.write("none", "")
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
			files, err := List(s.Context(), strings.Split(s.at(strings.ReplaceAll(inputs, ",", ","+s.at(""))), ","), s.at("in/out"))
			var names []string
			for _, file := range files {
				head, err := Head(s.Context(), file, 100)
				testkit.Check(s, err)
				name := strings.TrimPrefix(file.Path, s.at(""))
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
	onEverySite(t, func(s site) {
		b := s.start("job", "", nil)
		s.write("in", "0123456789")
		file := s.list("in")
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
			{func() { s.write("in", "0123456789abc") }, " changed while"},
			{func() { s.write("in", "0") }, " changed while"},
			{func() { s.remove("in") }, " was removed while"},
		} {
			c.spoil()
			_, err := read(3, 3)
			for _, err := range []error{err, b.Unchanged(s.Context(), file)} {
				wantError(s.T, err, s.at("in")+c.says)
				wantClass(s.T, err, model.Problem_CLASS_PERMANENT)
			}
		}
	})
}

func TestContractOfBlobs(t *testing.T) {
	onEverySite(t, func(s site) {
		texts := []string{"", "short", "short", noise(3 * tailSize)}
		var blobs []Blob
		for _, text := range texts {
			blobs = append(blobs, BlobOf([]byte(text)))
		}
		b := s.start("job", "", nil, blobs...)
		read := func(blob Blob) (string, error) {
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
		spooled, err := b.Open(s.Context(), &model.File{Path: Stdin, Blob: blobs[3].Digest})
		got, err := readRange(spooled, err, 5, 10)
		testkit.Check(s, err)
		testkit.Equal(s.T, got, texts[3][5:15])

		s.write("out/_sheaf/job/blobs/"+blobs[1].Digest, "other")
		_, err = read(blobs[1])
		wantError(s.T, err, "is corrupt")
	})
}

func TestContractOfShuffleFiles(t *testing.T) {
	onEverySite(t, func(s site) {
		b, claim, text := s.start("job", "", nil), &model.Claim{Attempt: "1-1"}, noise(2*tailSize)
		for _, want := range []bool{true, false} {
			untouched, err := s.output().Untouched(s.Context(), "job")
			testkit.Check(s, err)
			testkit.Equal(s.T, untouched, want)
			if want {
				s.stage(b, claim, false, text)
			}
		}
		for _, offset := range []int64{0, tailSize - 3, 2*tailSize - 16} {
			source, err := b.OpenStaged(s.Context(), claim)
			testkit.Check(s, err)
			entry := make([]byte, 16)
			_, err = source.ReadAt(entry, offset)
			got, err := readRange(source, err, offset, 16)
			testkit.Check(s, err)
			testkit.Equal(s.T, []string{string(entry), got}, []string{text[offset:][:16], text[offset:][:16]})
		}
		b.Discard(claim, false)
		_, err := b.OpenStaged(s.Context(), claim)
		wantClass(s.T, err, model.Problem_CLASS_INPUT_LOST)
		if !errors.Is(err, fs.ErrNotExist) {
			s.Fatal(err)
		}
		// Nothing is lost to a job that has no output to run again for.
		s.start("next", "job", nil)
		_, err = b.OpenStaged(s.Context(), claim)
		wantError(s.T, err, "no longer owns")
		_, err = b.Stage(s.Context(), claim, true)
		wantError(s.T, err, "no longer owns")
	})
}

func TestContractOfResults(t *testing.T) {
	onEverySite(t, func(s site) {
		b := s.start("first", "", nil)
		s.stage(b, &model.Claim{Attempt: "1-0"}, true, "a loser\n")
		winners := s.stageParts(b, "a\n", "", "c\n")
		if err := s.output().Take(s.Context(), &model.Owner{Job: "rival"}, "", []Blob{BlobOf(nil)}); !errors.Is(err, ErrTaken) {
			s.Fatal(err)
		}
		holding, err := s.output().Inspect(s.Context())
		testkit.Check(s, err)
		testkit.Equal(s.T, []any{holding.Owner.GetJob(), holding.Finished}, []any{"first", false})
		s.finish(b, winners)
		s.holds(map[string]string{successName: "", "part-00000": "a\n", "part-00001": "", "part-00002": "c\n"})

		b = s.start("second", "", &model.Writing{Suffix: ".gz", OmitEmpty: true})
		s.finish(b, s.stageParts(b, "", "b\n"))
		lazy := map[string]string{successName: "", "part-00001.gz": "b\n"}
		if s.server == nil {
			lazy[lazyName] = ""
		}
		s.holds(lazy)
		holding, err = s.output().Inspect(s.Context())
		testkit.Check(s, err)
		testkit.Equal(s.T, holding, OutputState{Finished: true})

		s.remove("out/" + successName)
		s.write("out/notes/a", "mine")
		_, err = s.output().Inspect(s.Context())
		wantError(s.T, err, "holds other files, such as notes")
	})
}
