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
)

// settings is a job's step with the user's flags applied.
type settings struct {
	Step
	params map[string]string
	order  task.Order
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
	if err := s.checkFields(); err != nil {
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

func (s *settings) checkFields() error {
	switch {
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

func (s *settings) checkFlags(flags *model.Step) error {
	const ownCode, ownKeys = "it runs its own code", "it chooses its own keys"
	for _, f := range []struct {
		name    string
		refused bool
		why     string
	}{
		{"--mapper", flags.Mapper != "" || strings.Join(flags.InputMappers, "") != "", ownCode},
		{"--combiner", flags.Combiner != "", ownCode},
		{"--reducer", flags.Reducer != "", ownCode},
		{"--aggregate", flags.Aggregate != "", ownCode},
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
