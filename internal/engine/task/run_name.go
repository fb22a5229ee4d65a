package task

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A run's name is $SHEAF_RUN. It follows from the plan and the data alone, so it is the same in every attempt. Its numbers
// are padded, so that the files which have it in their names sort in input order, unless the job is incremental.
//
// All that the user's code can learn of which task it is comes from Task.id, which the task's fingerprint covers. Its place
// in its stage is only for messages.

// NameForCode is what the user's code knows the task as, such as "map/0".
func (a *Attempt) NameForCode() string { return nameByID(a.Stage(), a.task.Id) }

func nameByID(stage *model.Stage, id int64) string { return fmt.Sprintf("%s/%d", stage.Name, id) }

// RunName names the run of a task that has only one, such as "reduce-00003".
func (a *Attempt) RunName() string { return fmt.Sprintf("%s-%05d", a.Stage().Name, a.task.Id) }

// RunName names the run of a mapper on this piece, such as "map-00003-0012".
func (p *Piece) RunName() string {
	return fmt.Sprintf("%s-%04d", p.a.RunName(), max(slices.Index(p.a.task.Pieces, p.piece), 0))
}

// NextGroupsRunName names a new run of a reducer or a combiner. A combiner's runs are counted apart from the mapper's,
// since the two overlap. The sorter starts them by counts of records and bytes, never by time.
func (a *Attempt) NextGroupsRunName() string {
	if a.Stage().Kind == model.Stage_KIND_REDUCE {
		return a.RunName()
	}
	return fmt.Sprintf("%s-combine-%04d", a.RunName(), a.combinerRuns.Add(1)-1)
}

// RunEnv returns the variables that tell a command which run it is, and where to leave files for the output.
func (a *Attempt) RunEnv(name, dir string) []string {
	return []string{"SHEAF_TASK=" + a.NameForCode(), "SHEAF_ATTEMPT=" + a.task.Claim.Attempt, "SHEAF_RUN=" + name, "SHEAF_OUTPUT_DIR=" + dir}
}
