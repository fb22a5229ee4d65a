package plan

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestWhichVariablesCount(t *testing.T) {
	enter(t, "in/a")
	for _, c := range []struct {
		name, first, second string
		counts              bool
	}{
		{"WINDOW", "7", "30", true},
		{"LINES", "7", "30", true},
		{"SHEAF_DAY", "mon", "tue", true},
		{"TEMP", "7", "30", true},
		{"TEMP", "/scratch/1", "/scratch/2", false},
		{"SLURM_JOB_ID", "1", "2", false},
	} {
		specWith := func(value string) *model.Spec {
			t.Setenv(c.name, value)
			return planned(t, request(Step{Settings: &model.Step{Mapper: "grep $" + c.name}})).Spec
		}
		if same := specWith(c.first).SameJob(specWith(c.second)); same == c.counts {
			t.Errorf("%s=%s and %s: the same job is %v", c.name, c.first, c.second, same)
		}
	}
}

func TestAJobOfFormat1IsRecognised(t *testing.T) {
	enter(t, "in/a")
	plan := func(mapper string) *Planned { return planned(t, request(Step{Settings: &model.Step{Mapper: mapper}})) }
	old := plan("cat").Spec
	old.Format, old.Plan = 1, plan("cat").InputKey()
	for _, stage := range old.Stages {
		stage.Outside, stage.Variables, stage.Fingerprints = "", nil, nil
	}
	testkit.Equal(t, plan("cat").SameAsFormat1(old), true)
	testkit.Equal(t, plan("cat").SameAsFormat1(old.Migrated()), true)
	testkit.Equal(t, plan("tac").SameAsFormat1(old), false)
	testkit.Equal(t, plan("cat").SameAsFormat1(plan("cat").Spec), false)
}
