package storage_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func localFile(s Site, text string) *model.File {
	path := filepath.Join(s.TempDir(), "in")
	testkit.Check(s, os.WriteFile(path, []byte(text), 0o600))
	return testkit.Must(inputfile.Stat(path))
}

// startWithUpload starts a job that reads copies, and returns the storage that its workers get.
func startWithUpload(s Site) storage.Backend {
	s.Start("job", "")
	return testkit.Must(outputs.Attach(s.Context(), &model.Spec{Output: s.At("out"), Policy: &model.Policy{Upload: true}}, "job"))
}

func countMissing(s Site, chunks []storage.Blob) int {
	return len(testkit.Must(s.Out().MissingBlobs(s.Context(), "job", chunks)))
}

func TestContractOfCopies(t *testing.T) {
	onEverySite(t, func(s Site) {
		b := startWithUpload(s)
		for _, text := range []string{"", "short", noise(1<<20 + 1)} {
			file := localFile(s, text)
			testkit.Check(s, s.Out().AddBlobs(s.Context(), "job", inputfile.Chunks(s.Context(), file)))
			testkit.Check(s, os.Remove(file.Path))
			// What is there is not read again.
			testkit.Check(s, s.Out().AddBlobs(s.Context(), "job", inputfile.Chunks(s.Context(), file)))

			source, err := b.Open(s.Context(), file)
			got, err := readRange(source, err, 0, file.Size)
			testkit.Check(s, err)
			testkit.Equal(s.T, got == text, true)
			testkit.Check(s, b.Unchanged(s.Context(), file))
		}
		testkit.Check(s, s.Out().Release(s.Context(), "job"))
		late := inputfile.Chunks(s.Context(), localFile(s, "late"))
		storagetest.WantError(s.T, s.Out().AddBlobs(s.Context(), "job", late), "no longer owns")
		s.WantOutput(map[string]string{})
	})
}

func TestACopyThatIsMissingOrCutShortIsReportedAndUploadedAgain(t *testing.T) {
	onEverySite(t, func(s Site) {
		b := startWithUpload(s)
		file := localFile(s, "whole")
		chunks := inputfile.Chunks(s.Context(), file)
		_, err := b.Open(s.Context(), file)
		storagetest.WantError(s.T, err, "there is no copy of "+file.Path)
		storagetest.WantClass(s.T, err, model.Problem_CLASS_PERMANENT)

		s.Write("out/_sheaf/job/blobs/"+chunks[0].Digest, "who")
		_, err = b.Open(s.Context(), file)
		storagetest.WantError(s.T, err, "is damaged")
		testkit.Check(s, s.Out().AddBlobs(s.Context(), "job", chunks))
		source, err := b.Open(s.Context(), file)
		testkit.Equal(s.T, testkit.Must(readRange(source, err, 0, file.Size)), "whole")
	})
}

func TestAFileThatChangesWhileItIsCopiedLeavesNoCopy(t *testing.T) {
	onEverySite(t, func(s Site) {
		startWithUpload(s)
		file := localFile(s, "before")
		chunks := inputfile.Chunks(s.Context(), file)
		open := chunks[0].Open
		chunks[0].Open = func() (io.ReadCloser, error) {
			content, err := open()
			testkit.Check(s, os.WriteFile(file.Path, []byte("longer now"), 0o600))
			return content, err
		}
		storagetest.WantError(s.T, s.Out().AddBlobs(s.Context(), "job", chunks), file.Path+" changed before it had been uploaded")
		testkit.Equal(s.T, countMissing(s, chunks), 1)
	})
}

func TestAFileThatWasReplacedByItsLikeGetsANewCopy(t *testing.T) {
	nameOf := func(file *model.File) string { return inputfile.Chunks(t.Context(), file)[0].Digest }
	if nameOf(&model.File{Path: "/in", Size: 1, Inode: 1, ChangedAt: 1}) == nameOf(&model.File{Path: "/in", Size: 1, Inode: 1, ChangedAt: 2}) {
		t.Error("a write that restored the modification time would be missed")
	}
}

func TestAHugeFileResumesByChunksAndIsReadAcrossThem(t *testing.T) {
	s := Site{T: t, Root: t.TempDir(), OutputAt: dircommit.New}
	b := startWithUpload(s)
	const text, at = "across the edge", inputfile.ChunkSize - 7
	path := filepath.Join(t.TempDir(), "huge")
	sparse := testkit.Must(os.Create(path))
	testkit.Must(sparse.WriteAt([]byte(text), at))
	testkit.Check(t, sparse.Close())
	file := testkit.Must(inputfile.Stat(path))

	interrupted, stop := context.WithCancel(t.Context())
	stop()
	chunks := inputfile.Chunks(t.Context(), file)
	testkit.Check(t, s.Out().AddBlobs(t.Context(), "job", chunks[1:]))
	storagetest.WantError(t, s.Out().AddBlobs(t.Context(), "job", inputfile.Chunks(interrupted, file)), "canceled")
	testkit.Equal(t, countMissing(s, chunks), 1)
	testkit.Equal(t, len(testkit.Must(os.ReadDir(s.At("out/_sheaf/job/blobs")))), 1)
	source, err := b.Open(t.Context(), file)
	_, err = readRange(source, err, at, 1)
	storagetest.WantError(t, err, "there is no copy of "+path)

	testkit.Check(t, s.Out().AddBlobs(t.Context(), "job", chunks))
	for from := range len(text) + 1 {
		for to := from; to <= len(text); to++ {
			source, err := b.Open(t.Context(), file)
			testkit.Equal(t, testkit.Must(readRange(source, err, int64(at+from), int64(to-from))), text[from:to])
		}
	}
	source = testkit.Must(b.Open(t.Context(), file))
	defer source.Close()
	got := make([]byte, len(text)+1)
	n, err := source.ReadAt(got, at)
	testkit.Equal(t, string(got[:n]), text)
	storagetest.WantError(t, err, "EOF")
}
