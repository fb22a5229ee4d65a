package worker

import (
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func newIncrementalJob(t *testing.T) *testJob {
	j := newJob(t, "", "b a")
	j.spec.Incremental = true
	return j
}

// afterARun runs an incremental job, and returns the next one on its output. edit may change what that is told.
func afterARun(t *testing.T, edit func(*model.Index)) (*leader, *testJob) {
	l, _ := setUp(t, 1)
	first := l.accept(newIncrementalJob(t))
	for stage := range int32(cleanUpStage + 1) {
		l.runStage(first, stage)
	}
	index := testkit.Must(dircommit.New(first.spec.Output).ReadIndex(t.Context()))
	edit(index)
	next := &testJob{id: "next", spec: proto.CloneOf(first.spec), blobs: first.blobs, revision: 1}
	next.spec.Known = next.message(t, index)
	return l, l.accept(next)
}

func asItIs(*model.Index) {}

func (l *leader) reuses(j *testJob, stage int32) bool {
	return l.runStage(j, stage)[0].Result.Origin != nil
}

func flipLastByte(t *testing.T, pattern string) {
	path := testkit.Must(filepath.Glob(pattern))[0]
	data := testkit.Must(os.ReadFile(path))
	data[len(data)-1] ^= 1
	testkit.Check(t, os.WriteFile(path+".new", data, 0o600)) // A new inode shows however coarse the clock is.
	testkit.Check(t, os.Rename(path+".new", path))
}

func TestKnownResultsAreReused(t *testing.T) {
	l, j := afterARun(t, asItIs)
	testkit.Equal(t, l.reuses(j, mapStage), true)
	testkit.Equal(t, l.reuses(j, reduceStage), true)
	l.ends(l.assignCheck(j), success, "")
}

func TestAResultWithAnotherStampIsNotReused(t *testing.T) {
	l, j := afterARun(t, func(index *model.Index) { index.Tasks[mapStage].Result.InputStamp++ })
	testkit.Equal(t, l.reuses(j, mapStage), false)
}

func TestADamagedKeptFileIsNotReused(t *testing.T) {
	l, j := afterARun(t, asItIs)
	flipLastByte(t, filepath.Join(j.spec.Output, storage.KeptDirName, "*.*"))
	testkit.Equal(t, l.reuses(j, mapStage), false)
	testkit.Equal(t, l.reuses(j, reduceStage), true) // The map has written the same again.
}

func TestAPartThatIsNoLongerStagedIsNotReused(t *testing.T) {
	l, j := afterARun(t, func(index *model.Index) { index.Tasks[reduceStage].Result.Origin.Published = false })
	l.runStage(j, mapStage)
	testkit.Equal(t, l.reuses(j, reduceStage), false)
}

func TestTheCheckRefusesAStayingPartThatHasChanged(t *testing.T) {
	l, j := afterARun(t, asItIs)
	l.runStage(j, mapStage)
	testkit.Equal(t, l.reuses(j, reduceStage), true)
	flipLastByte(t, filepath.Join(j.spec.Output, "part-*"))
	l.ends(l.assignCheck(j), model.Problem_CLASS_PERMANENT, "was changed or removed while the job ran")
}

func (l *leader) assignCheck(j *testJob) (claim *model.Claim) {
	l.change(func() {
		l.serial++
		claim = &model.Claim{Job: j.id, Stage: commitStage, Attempt: model.AttemptName(1, l.serial), Revision: j.revision, Check: true}
		l.claims = append(l.claims, claim)
	})
	return claim
}
