package coord

import (
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// logChange logs what an operator may want to know of a stored change. It never logs a spec, which holds --env values.
func logChange(log hclog.Logger, change model.Change) {
	for _, record := range change.Put {
		switch v := record.Value.(type) {
		case *model.Worker:
			log.Info("worker joined", "worker", v.Id, "name", v.Name, "slots", v.Slots, "version", v.Version)
		case *model.Job:
			log.Info("job changed", "by", change.Verb, "job", v.Id, "state", v.State.Label(), "revision", v.Revision)
		case *model.Outcome:
			if v.Problem != nil && v.Problem.Class != model.Problem_CLASS_ABANDONED {
				c := v.Claim
				log.Info("attempt did not win", "job", c.Job, "stage", c.Stage, "task", c.Task, "attempt", c.Attempt,
					"worker", c.Worker, "class", v.Problem.Class, "cause", hclog.Quote(v.Problem.Message))
			}
		}
	}
}
