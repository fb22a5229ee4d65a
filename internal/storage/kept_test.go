package storage_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func wantIs(s Site, err, target error) {
	s.Helper()
	if !errors.Is(err, target) {
		s.Fatalf("got %v, want %v", err, target)
	}
}

func finishOld(s Site, texts ...string) {
	old := s.Start("old", "")
	s.Finish(old, s.StageParts(old, texts...))
}

func TestWhatIsKeptLastsUntilASuccessHasNoUseForIt(t *testing.T) {
	onEverySite(t, func(s Site) {
		ctx := s.Context()
		first := s.Start("first", "")
		used, unused := s.Keep(first, "first", 0), s.Keep(first, "first", 1)
		testkit.Equal(s.T, testkit.Must(s.Out().Untouched(ctx, "first")), false)
		s.FinishKeeping(first, used, unused)
		testkit.Equal(s.T, len(testkit.Must(inputfile.List(ctx, []string{s.At("out"), s.At("out/**")}, ""))), 1)

		s.Start("released", "").KeptShuffle().Discard(used)
		testkit.Equal(s.T, testkit.Must(s.Out().Untouched(ctx, "released")), true)
		testkit.Check(s, s.Out().Release(ctx, "released"))
		s.WantKept("first", used, unused)

		s.Remove("out/part-00000")
		s.Remove("out/_SUCCESS")
		testkit.Equal(s.T, testkit.Must(s.Out().Inspect(ctx)), storage.OutputState{})
		second := s.Start("second", "")
		source, err := second.KeptShuffle().Open(ctx, used)
		testkit.Equal(s.T, testkit.Must(readRange(source, err, 0, 5)), "first")
		added := s.Keep(second, "second", 0)
		s.FinishKeeping(second, used, added)
		s.WantKept("second", used, added)

		plain := s.Start("plain", "")
		_, err = plain.KeptShuffle().Open(ctx, unused)
		storagetest.WantClass(s.T, err, model.Problem_CLASS_INPUT_LOST)
		wantIs(s, err, fs.ErrNotExist)
		s.Finish(plain, s.StageParts(plain, "a\n"))
		s.WantOutput(map[string]string{"part-00000": "a\n", "_SUCCESS": ""})
	})
}

func TestAClientReplacesOnlyTheIndexThatItRead(t *testing.T) {
	onEverySite(t, func(s Site) {
		ctx := s.Context()
		testkit.Equal(s.T, testkit.Must(s.Out().ReadIndex(ctx)) == nil, true)
		s.RunKeeping("first", "")
		index := testkit.Must(s.Out().ReadIndex(ctx))
		index.Tasks[0].FilesStamp = 7
		testkit.Check(s, s.Out().ReplaceIndex(ctx, index))
		testkit.Equal(s.T, proto.Equal(testkit.Must(s.Out().ReadIndex(ctx)), index), true)

		second := s.Start("second", "")
		wantIs(s, s.Out().ReplaceIndex(ctx, index), storage.ErrTaken)
		s.FinishKeeping(second)
		wantIs(s, s.Out().ReplaceIndex(ctx, index), storage.ErrTaken)
		s.WantKept("second")
	})
}

func TestJunkInWhatIsKeptCostsOnlyTime(t *testing.T) {
	onEverySite(t, func(s Site) {
		s.Write("out/.sheaf-kept", "a file")
		s.WantKept("first", s.RunKeeping("first", ""))
		for _, name := range []string{"index", "junk", "other"} {
			s.Write("out/.sheaf-kept/"+name, strings.Repeat("junk", 20))
		}
		testkit.Equal(s.T, testkit.Must(s.Out().ReadIndex(s.Context())) == nil, true)
		s.Write("out/.sheaf-kept/deep/_SUCCESS", "")
		testkit.Equal(s.T, testkit.Must(s.Out().Inspect(s.Context())).Finished, true)
		s.WantKept("second", s.RunKeeping("second", ""))
	})
}

func TestPartsShiftAndStay(t *testing.T) {
	onEverySite(t, func(s Site) {
		texts := []string{"stays\n", "one\n", "", "three\n"}
		finishOld(s, texts...)
		stayed := s.Stamp(storagetest.ListedPart(0, texts[0]))
		job := s.Start("job", "")
		manifest := storage.Manifest{Parts: []storage.ManifestEntry{storagetest.PartEntry(0, texts[0])}, Tasks: 4}
		manifest.Parts[0].Stays = true
		// The others go round in a cycle. Only the first has its stamp, so the rest must be read.
		for to, from := range []int32{1: 3, 2: 1, 3: 2}[1:] {
			was, part := storagetest.ListedPart(from, texts[from]), storagetest.PartEntry(int32(to+1), texts[from])
			testkit.Check(s, job.Restage(s.Context(), was, []uint64{s.Stamp(was), 0, 0}[to], part.StagedFile))
			manifest.Parts = append(manifest.Parts, part)
		}
		testkit.Check(s, job.Publish(s.Context(), "2-0", manifest))
		stamps := func() (all []uint64) {
			for file := range manifest.Files() {
				all = append(all, s.Stamp(file))
			}
			return all
		}
		published := stamps()
		s.Finish(job, manifest)
		s.WantOutput(map[string]string{"part-00000": "stays\n", "part-00001": "three\n", "part-00002": "one\n", "part-00003": "", "_SUCCESS": ""})
		testkit.Equal(s.T, stamps(), published)
		testkit.Equal(s.T, published[0], stayed)
	})
}

func TestAPartThatHasChangedIsNotRestaged(t *testing.T) {
	onEverySite(t, func(s Site) {
		finishOld(s, "right\n")
		was := storagetest.ListedPart(0, "right\n")
		stamp := s.Stamp(was)
		job := s.Start("job", "")
		to := storagetest.PartEntry(1, "right\n").StagedFile
		s.Write("out/part-00000", "wrong\n")
		if s.Server == nil { // The commit may have been within the same tick of the file system's clock.
			testkit.Check(s, os.Chtimes(s.At("out/part-00000"), time.Time{}, time.Now().Add(time.Second)))
		}
		wantIs(s, job.Restage(s.Context(), was, stamp, to), fs.ErrNotExist)
		s.Remove("out/part-00000")
		wantIs(s, job.Restage(s.Context(), was, stamp, to), fs.ErrNotExist)
		s.Write("outside", "right\n")
		was.Name = "../outside"
		wantIs(s, job.Restage(s.Context(), was, stamp, to), fs.ErrNotExist)
	})
}

func TestAStayingFileThatIsNotThereLeavesTheOldResultWhole(t *testing.T) {
	onEverySite(t, func(s Site) {
		finishOld(s, "a\n", "b\n")
		job := s.Start("job", "")
		manifest := s.StageParts(job, "new\n")
		for _, staying := range []storage.ManifestEntry{storagetest.PartEntry(1, "longer\n"), storagetest.PartEntry(2, "b\n")} {
			staying.Stays = true
			manifest.Parts = append(manifest.Parts[:1], staying)
			err := job.Publish(s.Context(), "2-1", manifest)
			storagetest.WantClass(s.T, err, model.Problem_CLASS_PERMANENT)
			storagetest.WantError(s.T, err, staying.Name)
		}
		testkit.Check(s, s.Out().Release(s.Context(), "job"))
		s.WantOutput(map[string]string{"part-00000": "a\n", "part-00001": "b\n", "_SUCCESS": ""})
	})
}

func TestWhatAnEarlierAttemptStagedCanBePublished(t *testing.T) {
	onEverySite(t, func(s Site) {
		ctx := s.Context()
		job := s.Start("job", "")
		maker := &model.Claim{Stage: 3, Task: 5, Attempt: "1-1"}
		part := storagetest.PartEntry(0, "a\n")
		part.Claim = maker
		testkit.Check(s, storagetest.Fill(testkit.Must(job.Stage(ctx, part.StagedFile)), "a\n"))
		lister := testkit.Must(storagetest.StageFiles(s.T, job, maker, storagetest.Named("job", "d/x")))
		listed, longer, renamed := storagetest.ListedPart(0, "a\n"), storagetest.ListedPart(0, "ab\n"), storagetest.ListedPart(1, "a\n")
		testkit.Check(s, job.StillStaged(ctx, maker, &listed, lister.Result.Files))
		testkit.Equal(s.T, job.StillStaged(ctx, maker, &longer, nil) != nil, true)
		testkit.Equal(s.T, job.StillStaged(ctx, maker, &renamed, nil) != nil, s.Server != nil)
		job.DiscardFiles(maker)
		testkit.Equal(s.T, job.StillStaged(ctx, maker, nil, lister.Result.Files) != nil, true)
		s.Finish(job, storage.Manifest{Parts: []storage.ManifestEntry{part}, Tasks: 1})
		s.WantOutput(map[string]string{"part-00000": "a\n", "_SUCCESS": ""})
	})
}

func TestNoFileOfAResultLiesInWhatIsKept(t *testing.T) {
	testkit.ErrorHas(t, storage.CheckFileName(".sheaf-kept/index"), "Sheaf uses the name")
	dir := t.TempDir()
	storagetest.Create(t, dir, "part-00000", ".sheaf-kept/index")
	testkit.Equal(t, len(testkit.Must(inputfile.ListTree(t.Context(), dir, ""))), 1)
	testkit.Equal(t, strings.Contains(storage.KeptFileName(&model.Claim{Job: "../../x"}, "job"), "/"), false)
}

func TestADamagedIndexIsNone(t *testing.T) {
	decodes := func(data []byte, size int) bool {
		return testkit.Must(storage.DecodeIndex(bytes.NewReader(data), int64(size))) != nil
	}
	data := testkit.Must(storage.EncodeIndex(storagetest.IndexOf(&model.Claim{Job: "maker", Attempt: "1-1"}), "job"))
	testkit.Equal(t, decodes(data, len(data)), true)
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		if decodes(flipped, len(data)) || decodes(data[:i], i) {
			t.Errorf("damage at byte %d went unseen", i)
		}
	}
	// A file that has grown is not read into memory.
	testkit.Equal(t, testing.AllocsPerRun(1, func() { decodes(data, 1<<30) }) <= 2, true)

	message := testkit.Must(proto.Marshal(&model.Index{Format: model.IndexFormat + 1}))
	newer := binary.LittleEndian.AppendUint64(data[:8], uint64(len(message)))
	newer = append(binary.LittleEndian.AppendUint64(newer, xxh3.Hash(message)), message...)
	testkit.Equal(t, decodes(newer, len(newer)), false)
}
