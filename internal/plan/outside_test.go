package plan

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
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
			return planned(t, Request{Step: &model.Step{Mapper: "grep $" + c.name}}).Spec
		}
		if same := specWith(c.first).SameJob(specWith(c.second)); same == c.counts {
			t.Errorf("%s=%s and %s: the same job is %v", c.name, c.first, c.second, same)
		}
	}
}
