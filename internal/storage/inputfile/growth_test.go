package inputfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func writeAt(path string, offset int64, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt([]byte(text), offset)
	return errors.Join(err, file.Close())
}

func TestOnlyGrowthIsAllowed(t *testing.T) {
	const size = model.ChunkSize + 10
	log := bytes.Repeat([]byte("a\n"), size/2)
	grow := func(p string) error { return writeAt(p, size, "more\n") }
	for name, c := range map[string]struct {
		change func(path string) error
		says   string
	}{
		"grown":                 {grow, ""},
		"in the middle of that": {func(p string) error { return os.Chtimes(p, time.Time{}, time.Now().Add(time.Second)) }, ""},
		"edited": {func(p string) error {
			return errors.Join(writeAt(p, 9999, "b"), os.Chtimes(p, time.Time{}, time.Unix(1, 0)))
		}, "bytes 0-4194304"},
		"edited and grown": {func(p string) error { return errors.Join(writeAt(p, size-2, "b"), grow(p)) }, "bytes 4194304-4194314"},
		"truncated":        {func(p string) error { return os.Truncate(p, size-1) }, "and now has"},
		// A writer without O_APPEND goes on at its old offset.
		"truncated and written": {func(p string) error { return errors.Join(os.Truncate(p, 0), grow(p)) }, "rewritten"},
		"rotated": {func(p string) error {
			return errors.Join(os.Rename(p, p+".1"), os.WriteFile(p, bytes.Repeat([]byte("b\n"), size), 0o666))
		}, "rewritten"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "log")
			testkit.Check(t, os.WriteFile(path, log, 0o666))
			file := testkit.Must(Stat(path))
			testkit.Check(t, errors.Join(AllowGrowth(t.Context(), []*model.File{file}, false), c.change(path)))
			// A worker on another machine has no inode to go by.
			err := Opener{}.Unchanged(t.Context(), file)
			if c.says == "" {
				testkit.Check(t, err)
				return
			}
			storagetest.WantError(t, err, c.says)
			storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
		})
	}
}

func TestALogThatGrowsWhileItIsListedIsPlannedOnce(t *testing.T) {
	for keepSizes, want := range map[bool][2]int64{false: {6, 6}, true: {2, 4}} {
		path := filepath.Join(t.TempDir(), "log")
		testkit.Check(t, os.WriteFile(path, []byte("a\n"), 0o666))
		var files []*model.File
		for _, size := range []int64{2, 4} {
			files = append(files, testkit.Must(Stat(path)))
			testkit.Check(t, writeAt(path, size, "a\n"))
		}
		testkit.Check(t, AllowGrowth(t.Context(), files, keepSizes))
		testkit.Equal(t, [2]int64{files[0].Size, files[1].Size}, want)
		for _, file := range files {
			testkit.Check(t, Opener{Local: true}.Unchanged(t.Context(), file))
		}
	}
}

func TestAGrowingLogIsUploadedOnlyIfItEndedALine(t *testing.T) {
	for text, says := range map[string]string{"a\nb\n": "", "a\nb": "its last line was half written"} {
		path := filepath.Join(t.TempDir(), "log")
		testkit.Check(t, os.WriteFile(path, []byte(text), 0o666))
		file := testkit.Must(Stat(path))
		testkit.Check(t, errors.Join(AllowGrowth(t.Context(), []*model.File{file}, false), writeAt(path, file.Size, "c\n")))
		chunk := testkit.Must(Chunks(t.Context(), file)[0].Open())
		got, err := io.ReadAll(chunk)
		testkit.Check(t, chunk.Close())
		testkit.Equal(t, string(got), text)
		if says == "" {
			testkit.Check(t, err)
		} else {
			storagetest.WantError(t, err, says)
		}
	}
}

func TestFewOldFilesAreOpened(t *testing.T) {
	now := time.Now()
	aged := func(path string, size int64, age time.Duration) *model.File {
		return &model.File{Path: path, Size: size, ModifiedAt: now.Add(-age).UnixNano(), Inode: 1}
	}
	files := []*model.File{
		aged("/live", 1<<40, time.Second), aged("/out/part-00000", 1, 0), aged("/log.gz", 1, 0), aged("/misdated", 1<<40, -time.Hour),
		aged("/large", quietBytes+1, time.Hour), aged("/newer", quietBytes-5, 2*time.Hour), aged("/older", 6, 3*time.Hour), aged("/small", 5, 4*time.Hour),
		{Path: "s3://bucket/log", Size: 1},
	}
	testkit.Equal(t, slices.Sorted(maps.Keys(likelyToGrow(files, now))), []string{"/live", "/newer", "/small"})

	files = nil
	for i := range 2 * maxGrowing {
		files = append(files, aged(fmt.Sprint("/", i), 1, time.Duration(i)*time.Second))
	}
	if chosen := likelyToGrow(files, now); len(chosen) != maxGrowing || chosen["/0"] == nil {
		t.Errorf("%d files are chosen, or not the newest", len(chosen))
	}
}
