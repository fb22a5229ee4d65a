package worker

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Empty segments are dropped, so the child numbers the others differently from their maps.
func TestEveryKindOfSegmentIsReadAndBlamedOnItsMap(t *testing.T) {
	texts := []string{"", "barley", "", "millet" + strings.Repeat("m", smallSegment)}
	for len(texts) < 5+maxGatheredInMemory/(smallSegment/2) {
		texts = append(texts, "oats"+strings.Repeat("o", smallSegment/2))
	}
	l, _ := setUp(t, 1)
	j := l.accept(newJob(t, "", texts...))
	maps := l.runStage(j, mapStage)
	for _, bad := range []struct {
		task int32
		word string
	}{{1, "barley"}, {3, "millet"}, {5, "oats"}} {
		// What the worker has cached of the earlier winner must not hide the damage.
		winner := l.ends(l.assign(j, mapStage, bad.task), success, "").Claim
		data := testkit.Must(os.ReadFile(j.fileOf(winner)))
		testkit.Check(t, os.WriteFile(j.fileOf(winner), bytes.Replace(data, []byte(bad.word), bytes.ToUpper([]byte(bad.word)), 1), 0o600))
		j.inputs++
		if o := l.ends(l.assign(j, reduceStage, 0), model.Problem_CLASS_INPUT_LOST, ""); !proto.Equal(o.Problem.LostSource, winner) {
			t.Errorf("blamed %v, want %v", o.Problem.LostSource, winner)
		}
		l.ends(l.assign(j, mapStage, bad.task), success, "")
	}
	// Its index is known by now, and says that it has nothing.
	testkit.Check(t, os.Remove(j.fileOf(maps[0].Claim)))
	j.inputs++
	l.runStage(j, reduceStage)
	l.runStage(j, commitStage)
	l.runStage(j, cleanUpStage)
	j.wantOutput(t, strings.Join(strings.Fields(strings.Join(texts, " ")), " "))
}

func TestLargeSegmentsBeyondThoseReadInPlaceAreCopied(t *testing.T) {
	var texts []string
	for i := range maxInPlace + 2 {
		texts = append(texts, string(rune(0x100+i))+strings.Repeat("z", smallSegment))
	}
	l, _ := setUp(t, 1)
	j := l.accept(newJob(t, "", texts...))
	for stage := range j.spec.Stages {
		l.runStage(j, int32(stage))
	}
	j.wantOutput(t, strings.Join(texts, " "))
}
