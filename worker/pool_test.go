package worker

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestOnlyBuiltInStepsShareAChild(t *testing.T) {
	spec := &model.Spec{Steps: []*model.Step{
		{Builtin: "grep"}, {Mapper: "cat"}, {Binary: "digest"}, {Builtin: "python", Python: &model.PythonStep{}}, {Builtin: "sort"},
	}}
	var programs []int32
	for step := range spec.Steps {
		programs = append(programs, programOf(spec, &model.Stage{Step: int32(step)}))
	}
	testkit.Equal(t, programs, []int32{anyBuiltin, 1, 2, 3, anyBuiltin})
}
