package s3commit_test

import (
	"slices"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAnOutputLeavesItsNeighboursAlone(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		others := []string{"out.bak", "out/deeper/part-00000", "out/video", "out2/_SUCCESS", "out2/_sheaf/job/blobs/a", "out2/part-00000"}
		for _, key := range others {
			_, err := s.Client.Begin(s.Context(), s.At(key), "")
			testkit.Check(s, err)
		}
		s.Write("out2/part-00007", "theirs")
		s.StageParts(s.Start("first", ""), "a\n", "b\n")
		b := s.Start("second", "first")
		s.Finish(b, s.StageParts(b, "c\n"))
		testkit.Equal(s.T, slices.Sorted(slices.Values(s.Server.Uploads("out"))), others)
		testkit.Equal(s.T, s.Server.Contents("out"), map[string]string{"/_SUCCESS": "", "/part-00000": "c\n", "2/part-00007": "theirs"})
	})
}

// The parts of all three jobs have the same bytes, and so the same ETag, as has every _SUCCESS.
func TestALateDeletionSparesALaterResult(t *testing.T) {
	for _, name := range []string{storage.SuccessName, "part-00001"} {
		t.Run(name, func(t *testing.T) {
			storagetest.OnEveryBucket(t, func(s Site) {
				b := s.Start("first", "")
				s.Finish(b, s.StageParts(b, "a\n", "a\n"))
				manifest := s.StageParts(s.Start("second", ""), "a\n")
				frozen := s.Attach(stepped(s, func(op, key string) {
					if op == "delete" && key == "out/"+name {
						b := s.Start("third", "second")
						s.Finish(b, s.StageParts(b, "a\n", "a\n"))
					}
				}), "second")
				storagetest.WantError(s.T, frozen.Publish(s.Context(), "2-1", manifest), "no longer owns")
				s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "a\n", "part-00001": "a\n"})
			})
		})
	}
}

func TestALateCleanUpSparesTheNextJob(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		s.Start("first", "")
		var next storage.JobOutput
		var manifest storage.Manifest
		frozen := s.Attach(stepped(s, func(op, _ string) {
			if op == "list uploads" && next == nil {
				next = s.Start("second", "first")
				manifest = s.StageParts(next, "a\n")
			}
		}), "first")
		testkit.Check(s, frozen.CleanUp(s.Context()))
		s.Finish(next, manifest)
		s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "a\n"})
	})
}

func TestATakeOverAbortsUploads(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		s.StageParts(s.Start("first", ""), "a\n")
		s.Start("second", "first")
		testkit.Equal(s.T, append(s.Server.Uploads("out/"), s.Server.List("out/_sheaf/first")...), nil)
	})
}

func TestAnUploadThatIsGoneLeavesTheOldResultWhole(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		b := s.Start("first", "")
		s.Finish(b, s.StageParts(b, "old\n"))
		b = s.Start("second", "")
		manifest := s.StageParts(b, "new\n")
		b.Discard(manifest.Parts[0].StagedFile)
		err := b.Publish(s.Context(), "2-1", manifest)
		storagetest.WantClass(s.T, err, model.Problem_CLASS_PERMANENT)
		storagetest.WantError(s.T, err, s.At("out/part-00000"))
		testkit.Check(s, b.CleanUp(s.Context()))
		s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "old\n"})
	})
}

func TestAnAttemptThatFailsAbortsItsUploads(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		sink, err := s.Start("job", "").Stage(s.Context(), storage.PartOf(&model.Claim{Attempt: "1-1"}, nil))
		testkit.Check(s, err)
		testkit.Equal(s.T, len(s.Server.Uploads("out/")), 1)
		testkit.Check(s, sink.Close())
		testkit.Equal(s.T, s.Server.Uploads("out/"), nil)
	})
}
