// Package streaming is the program that runs the tasks of a Hadoop Streaming job. The step's Params are Hadoop's
// properties.
package streaming

import (
	"cmp"
	"context"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/fields"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/command"
	"github.com/sheaf-mr/sheaf/internal/program/streaming/keys"
)

// Name is the program's name in a step. Its number versions the properties' meaning and the shuffled records.
const Name = "hadoop-streaming-1"

// Program is a child.Program.
type Program struct{}

// Describe checks the properties.
func (Program) Describe(step *model.Step) (*model.Description, error) {
	p := Properties(step.Params)
	if _, err := parseSettings(p); err != nil {
		return nil, task.Permanent(err)
	}
	name := command.Name(p.Command(Mapper), p.Command(Reducer))
	return &model.Description{Name: name, Steps: []*model.StepShape{{}}}, nil
}

// An attempt is one try at a map or reduce task.
type attempt struct {
	*task.Attempt
	*settings
	host       child.Host
	properties Properties
	// unread counts the bytes that the mapper has left in its stdin.
	unread int64
}

// Run computes one attempt.
func (Program) Run(ctx context.Context, t *model.Task, host child.Host) (*model.Result, error) {
	a := &attempt{host: host}
	result, err := task.Run(ctx, t, host, func(engine *task.Attempt) (work task.Work, err error) {
		a.Attempt = engine
		a.properties = taskProperties(engine)
		if a.settings, err = parseSettings(a.properties); err != nil {
			return work, err
		}
		work = task.Work{Map: a.mapPiece, Reduce: a.reduce, Partition: a.partitioner(), KeyText: a.keyText}
		if a.properties[Combiner] != "" && !a.aggregate {
			work.Combine = a.combine
		}
		return work, nil
	})
	if err != nil {
		return nil, err
	}
	result.UnreadBytes = a.unread
	return result, nil
}

func (a *attempt) mapPiece(in *task.Piece, out *task.Output) error {
	emit := a.toShuffle(out)
	if a.Stage().WritesParts {
		emit = a.toPart(out)
	}
	return a.run(commandRun{
		property: Mapper, name: in.RunName(), framing: a.mapFraming, emit: emit, out: out,
		feed: func(w *inputWriter) error { return a.feedPiece(in, w) },
	})
}

func (a *attempt) combine(in *task.Groups, out *task.Output) error {
	return a.runOnSorted(Combiner, in, a.toShuffle(out), out)
}

func (a *attempt) reduce(in *task.Groups, out *task.Output) error {
	write := a.toPart(out)
	switch {
	case a.aggregate:
		return a.aggregateAll(in, write)
	case a.properties[Reducer] != "":
		return a.runOnSorted(Reducer, in, write, out)
	}
	for k, v, ok := in.Next(); ok; k, v, ok = in.Next() {
		if err := cmp.Or(write(a.order.Key(k), v), out.Err()); err != nil {
			return err
		}
	}
	return nil
}

// runOnSorted runs the command even with no records, but then heeds only its exit status.
func (a *attempt) runOnSorted(property string, in *task.Groups, emit emitter, out *task.Output) error {
	k, v, ok := in.Next()
	feed := func(w *inputWriter) error {
		for ; ok; k, v, ok = in.Next() {
			if err := w.pair(a.order.Key(k), a.reduceFraming.in, v); err != nil {
				return err
			}
		}
		return nil
	}
	return a.run(commandRun{
		property: property, name: a.NextGroupsRunName(), framing: a.reduceFraming, feed: feed, emit: emit, out: out, discardOutput: !ok,
	})
}

// An emitter copies a pair to where it goes next.
type emitter func(key, value []byte) error

func (a *attempt) toPart(out *task.Output) emitter {
	var line []byte
	return func(key, value []byte) error {
		line = append(append(append(line[:0], key...), a.partSeparator...), value...)
		out.Emit(line, nil)
		return nil
	}
}

func (a *attempt) toShuffle(out *task.Output) emitter {
	if a.aggregate {
		return a.toAggregate(out)
	}
	var buf []byte
	return func(key, value []byte) error {
		out.Emit(a.order.SortKey(&buf, key), value)
		return nil
	}
}

func (a *attempt) keyText(k []byte) []byte {
	if a.aggregate {
		k = fields.SplitPair(nil, k)
	}
	return a.order.Key(k)
}

func (a *attempt) partitioner() func(k []byte, partitions int) int {
	var unpaired, valid []byte
	return func(k []byte, partitions int) int {
		if a.aggregate {
			unpaired = fields.SplitPair(unpaired[:0], k)
			k = unpaired
		}
		if a.partitionBy == nil {
			return keys.Partition(a.order.Key(k), partitions)
		}
		return a.partitionBy.Partition(&valid, a.order.Key(k), partitions)
	}
}
