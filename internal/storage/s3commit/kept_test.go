package s3commit_test

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAStayingFileCostsNoRequest(t *testing.T) {
	s := siteLike(t, s3test.Dialect{})
	old := s.Start("old", "")
	manifest := s.StageNamed(old, "old", numbered(20)...)
	s.Finish(old, manifest)
	manifest.Lists[0].Stays = true
	job := s.Start("job", "")
	heal := s.Server.Inject(s3test.Refuse(http.StatusForbidden, "AccessDenied"), func(r *http.Request) bool {
		return strings.Contains(r.URL.Path+r.URL.Query().Get("prefix"), "out/d")
	})
	testkit.Check(t, job.Publish(s.Context(), "2-0", manifest))
	s.Finish(job, manifest)
	testkit.Equal(t, heal(), 0)
	s.WantNamed("old", nil, numbered(20)...)
}

// shiftPart stages the one part of an earlier result again, and calls before ahead of each request for that.
func shiftPart(s Site, before func(op, key string)) (storage.Manifest, error) {
	old := s.Start("old", "")
	s.Finish(old, s.StageParts(old, "right\n"))
	s.Start("job", "")
	was, part := storagetest.ListedPart(0, "right\n"), storagetest.PartEntry(1, "right\n")
	err := s.Attach(stepped(s, before), "job").Restage(s.Context(), was, s.Stamp(was), part.StagedFile)
	return storage.Manifest{Parts: []storage.ManifestEntry{part}, Tasks: 1}, err
}

func TestAShiftedPartIsCopiedByTheServerIfItCan(t *testing.T) {
	shift := func(s Site, wantRead bool) {
		read := false
		manifest, err := shiftPart(s, func(op, key string) { read = read || op == "read" && key == "out/part-00000" })
		testkit.Check(s, err)
		testkit.Equal(s.T, read, wantRead)
		s.Finish(s.Attach(s.Out(), "job"), manifest)
		s.WantOutput(map[string]string{"part-00001": "right\n", storage.SuccessName: ""})
	}
	storagetest.OnEveryBucket(t, func(s Site) { shift(s, false) })
	shift(storagetest.Bucket(t, s3test.Dialect{CopiesNoParts: true}.Serve(t)), true)
}

func TestAPartThatIsReplacedJustBeforeItIsCopiedIsNotStaged(t *testing.T) {
	replace := func(s Site) {
		_, err := shiftPart(s, func(op, _ string) {
			if op == "copy a part" {
				s.Write("out/part-00000", "wrong\n")
			}
		})
		if !errors.Is(err, fs.ErrNotExist) {
			s.Fatalf("got %v", err)
		}
		testkit.Equal(s.T, s.Server.Uploads("out/"), nil)
	}
	storagetest.OnEveryBucket(t, replace)
	replace(storagetest.Bucket(t, s3test.Dialect{IgnoresCopyCondition: true}.Serve(t)))
	replace(storagetest.Bucket(t, s3test.Dialect{CopiesNoParts: true}.Serve(t)))
}

// A plain job's clean-up freezes before it changes the record, or before it deletes the index.
func TestALateCleanUpSparesWhatTheNextJobKeeps(t *testing.T) {
	for _, at := range []string{"write out/" + recordName, "delete out/.sheaf-kept/index"} {
		t.Run(strings.Fields(at)[0], func(t *testing.T) {
			storagetest.OnEveryBucket(t, func(s Site) {
				s.RunKeeping("old", "")
				plain := s.Start("plain", "")
				testkit.Check(s, plain.Publish(s.Context(), "2-1", s.StageParts(plain)))
				var maker *model.Claim
				late := s.Attach(stepped(s, func(op, key string) {
					if op+" "+key == at && maker == nil {
						maker = s.RunKeeping("next", "plain")
					}
				}), "plain")
				testkit.Check(s, late.CleanUp(s.Context()))
				s.WantKept("next", maker)
			})
		})
	}
}
