package replay

import (
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAStalledAttemptDoesNotLengthenTheSearchTimeout(t *testing.T) {
	attempt := &model.Outcome{EndedAt: int64(time.Minute), Problem: &model.Problem{Class: model.Problem_CLASS_FAILED}}
	task := &Task{spec: &model.Spec{}, earlier: []*model.Outcome{attempt}}
	testkit.Equal(t, task.SearchStallTimeout(), 2*time.Minute)
	attempt.Problem.Stalled = true
	testkit.Equal(t, task.SearchStallTimeout(), minSearchStallTimeout)
}
