package sched

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// One change loses no more winners than fit beside a full batch. The next report names the rest.
const (
	maxLostAtOnce    = 500
	maxLostBytesOnce = 256 << 10
)

func (j *job) reads(c *claim, source *model.Claim) bool {
	return source != nil && slices.Contains(j.stages[c.Stage].Reads, source.Stage) && j.Spec.Has(source.TaskID())
}

// sources returns the tasks whose files the report misses, where the attempt that it names is still the winner.
func (j *job) sources(c *claim) (tasks []*task) {
	bytes := 0
	for _, named := range slices.Concat([]*model.Claim{c.report.Problem.LostSource}, c.otherSources) {
		if len(tasks) >= maxLostAtOnce || bytes >= maxLostBytesOnce {
			break
		}
		if !j.reads(c, named) {
			continue
		}
		t := j.task(named.TaskID())
		if t.winner != nil && !t.winner.Lost && t.winner.Claim.Attempt == named.Attempt && !slices.Contains(tasks, t) {
			tasks = append(tasks, t)
			bytes += proto.Size(t.winner)
		}
	}
	return tasks
}

func (j *job) lose(change *model.Change, t *task) {
	lost := proto.CloneOf(t.winner)
	lost.Lost, lost.LossNotCounted = true, j.excused[lost.Claim.Worker]
	record := model.Record{Table: model.Done, Value: lost}
	change.Verb = "lose"
	change.If = append(change.If, model.Compare{Key: record.Key(), ModRevision: t.stored})
	change.Put = append(change.Put, record)
}
