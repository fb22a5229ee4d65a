package mr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/mr/internal/bridge"
)

// settings is a job's step with the user's flags applied.
type settings struct {
	Step
	params map[string]string
	order  task.Order
	rows   *bridge.RowStep
}

// resolve applies the flags to a step. It refuses a job that contradicts itself, and flags that it cannot honour.
func (j Job) resolve(flags *model.Step) (*settings, error) {
	switch {
	case j.Name == "":
		return nil, errors.New("the mr.Job has no Name")
	case int(flags.Index) >= len(j.Steps):
		return nil, fmt.Errorf("%s has no step %d", j.Name, flags.Index+1)
	}
	s := &settings{Step: j.Steps[flags.Index]}
	if err := cmp.Or(s.resolveRows(), s.checkFields()); err != nil {
		if len(j.Steps) > 1 {
			err = fmt.Errorf("step %d: %w", flags.Index+1, err)
		}
		return nil, fmt.Errorf("%s: %w", j.Name, err)
	}
	if err := s.checkFlags(flags); err != nil {
		return nil, fmt.Errorf("%s %w", j.Name, err)
	}
	var err error
	if s.params, err = j.resolveParams(flags.Params); err != nil {
		return nil, err
	}
	s.TotalOrder = s.TotalOrder || flags.TotalOrder
	s.order.Secondary = s.OrderValues
	if f := s.Fields; f != nil {
		s.order, err = task.ByFields(cmp.Or(flags.Key, f.Key), cmp.Or(flags.ThenBy, f.ThenBy), s.fold())
	}
	return s, err
}

// fold is what the sorter can do in place of a combiner.
func (s *settings) fold() fold.Op {
	if s.Combine == nil {
		return foldOf(s.Reduce)
	}
	return foldOf(s.Combine)
}

// resolveRows sets s.rows, even after an error.
func (s *settings) resolveRows() error {
	s.rows = &bridge.RowStep{Shape: &model.StepShape{}}
	switch {
	case s.Input == nil && s.Output == nil:
		return nil
	case bridge.NewRowStep == nil:
		return errors.New("Step.Input and Step.Output must come from package rows")
	}
	rows, err := bridge.NewRowStep(s.Step)
	if err == nil {
		s.rows = rows
	}
	return err
}

func (s *settings) checkFields() error {
	switch {
	case s.Input != nil && (s.Map != nil || s.Blocks):
		return errors.New("Step.Input excludes Map and Blocks: a rows.Input has its own Map")
	case s.Output != nil && (s.Combine != nil || s.Reduce != nil || s.Partition != nil || s.OrderValues != nil || s.Fields != nil):
		return errors.New("Step.Output excludes Combine, Reduce, Partition, OrderValues and Fields, which are for pairs")
	case s.MapOnly && s.rows.Shape.GroupsRows():
		return errors.New("Step.MapOnly excludes an Output that groups rows")
	case s.Reducers < 0 || s.Reducers > model.MaxReducers:
		return fmt.Errorf("Step.Reducers is %d, and must be from 0 to %d", s.Reducers, model.MaxReducers)
	case s.Combine != nil && s.Reduce == nil:
		return errors.New("Step.Combine needs a Reduce")
	case s.MapOnly && (s.Reduce != nil || s.Reducers > 0 || s.TotalOrder):
		return errors.New("Step.MapOnly excludes Reduce, Reducers and TotalOrder")
	case s.TotalOrder && s.Partition != nil:
		return errors.New("Step.TotalOrder excludes Partition")
	case s.Fields != nil && (s.Partition != nil || s.OrderValues != nil || s.Combine != nil):
		return errors.New("Step.Fields excludes Partition, OrderValues and Combine")
	}
	return nil
}

// checkFlags never sees the flags that group rows, since the planner has made a Grouping of them.
func (s *settings) checkFlags(flags *model.Step) error {
	const ownCode, ownKeys = "it runs its own code", "it chooses its own keys"
	const noRows = "it emits pairs, and only rows can be aggregated or ranked: see --output-columns"
	for _, f := range []struct {
		name    string
		refused bool
		why     string
	}{
		{"--mapper", flags.Mapper != "" || strings.Join(flags.InputMappers, "") != "", ownCode},
		{"--combiner", flags.Combiner != "", ownCode},
		{"--reducer", flags.Reducer != "", ownCode},
		{"--aggregate", flags.Aggregate != "", noRows},
		{"--top", flags.Top > 0 && flags.Grouping == nil, noRows},
		{"--ok-exit", len(flags.OkExits) > 0, ownCode},
		{"--key", flags.Key != "" && s.Fields == nil, ownKeys},
		{"--then-by", flags.ThenBy != "" && s.Fields == nil, ownKeys},
		{"--total-order", flags.TotalOrder && s.Partition != nil, "it has its own partitioner"},
	} {
		if f.refused {
			return fmt.Errorf("takes no %s: %s", f.name, f.why)
		}
	}
	return nil
}

func (j Job) resolveParams(given map[string]string) (map[string]string, error) {
	params := map[string]string{}
	for _, p := range j.Params {
		if _, ok := params[p.Name]; ok {
			return nil, fmt.Errorf("%s: Job.Params lists %q twice", j.Name, p.Name)
		}
		params[p.Name] = p.Default
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := params[name]; !ok {
			known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(params)), ", "), "none")
			return nil, fmt.Errorf("%s has no --param %q: it takes %s", j.Name, name, known)
		}
	}
	maps.Copy(params, given)
	for _, p := range j.Params {
		value, ok := given[p.Name]
		if !ok && p.Required {
			return nil, fmt.Errorf("%s needs --param %s=VALUE", j.Name, p.Name)
		}
		if ok && p.Check != nil {
			if err := p.Check(value); err != nil {
				return nil, fmt.Errorf("--param %s: %w", p.Name, err)
			}
		}
	}
	return params, nil
}
