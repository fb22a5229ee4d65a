package memstore

import (
	"fmt"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Describe writes a change as one line of a transcript. spec gives the names of a job's stages.
func Describe(c model.Change, spec func(job string) *model.Spec) string {
	attempt := func(c *model.Claim) string {
		return fmt.Sprintf("%s %s %s", c.Job, spec(c.Job).TaskName(c.Stage, c.Task), c.Attempt)
	}
	var writes []string
	for _, record := range c.Put {
		switch v := record.Value.(type) {
		case *model.Worker:
			writes = append(writes, v.Id)
		case *model.Job:
			writes = append(writes, v.Id+" is "+v.State.Label())
		case *model.Claim:
			text := attempt(v) + " to " + v.Worker
			if v.Check {
				text += " to check"
			}
			if v.Isolated {
				text += " alone"
			}
			writes = append(writes, text)
		case *model.Outcome:
			writes = append(writes, attempt(v.Claim)+outcomeSuffix(v, record.Table))
		}
	}
	for _, span := range c.Clear {
		stages := spec(span.Job).Stages // A revision may have left it fewer than the span covers.
		stages = stages[min(int(span.From.Stage), len(stages)):min(int(span.To.Stage), len(stages))]
		if len(stages) < len(spec(span.Job).Stages) && len(stages) > 0 {
			writes = append(writes, fmt.Sprintf("no %s from %s to %s", span.Table, stages[0].Name, stages[len(stages)-1].Name))
		} else {
			writes = append(writes, fmt.Sprintf("no %s", span.Table))
		}
	}
	return strings.TrimSpace(c.Verb + " " + strings.Join(writes, ", "))
}

// outcomeSuffix says how an attempt ended, unless it won.
func outcomeSuffix(o *model.Outcome, table model.Table) string {
	switch {
	case o.Problem != nil:
		return " " + strings.TrimPrefix(o.Problem.Class.String(), "CLASS_")
	case table == model.Failures:
		return " replaced"
	case o.LossNotCounted:
		return " lost, excused"
	case o.Lost:
		return " lost"
	}
	return ""
}
