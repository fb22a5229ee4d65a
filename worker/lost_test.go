package worker

import (
	"errors"
	"os"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAReducerNamesEveryMissingFile(t *testing.T) {
	l, _ := setUp(t, 1)
	j := l.accept(newJob(t, "", "a", "b", "c", "d"))
	maps := l.runStage(j, mapStage)
	testkit.Check(t, errors.Join(os.Remove(j.fileOf(maps[0].Claim)), os.Remove(j.fileOf(maps[2].Claim)), os.Remove(j.fileOf(maps[3].Claim))))
	p := l.ends(l.assign(j, reduceStage, 0), model.Problem_CLASS_INPUT_LOST, "map/0").Problem
	if others := p.OtherLostSources; len(others) != 2 || others[0].Task != 2 || others[1].Attempt != maps[3].Claim.Attempt {
		t.Errorf("reported %v", p)
	}
}
