// Package chain gives the flags of `sheaf run`, and the steps of a pipeline file, their meaning. They describe a chain of
// steps, each of which reads the one before it, unless it names another.
//
// Parse decides where the records are lines and where they are rows, which its caller must know to inspect the input.
// Build then turns each step into operations of package graph. Neither does any I/O.
package chain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Chain is a job whose flags have been checked, as far as they can be without its files.
type Chain struct {
	Steps []*Step
	// RowsBecause names the flag that makes the job read its input as rows. It is "" for lines.
	RowsBecause string
}

// Parse checks the steps and completes them. The formats are those of --input-format and --format, or "".
func Parse(steps []*Step, inputFormat, outputFormat string) (*Chain, error) {
	for _, s := range steps {
		if err := s.parse(); err != nil {
			return nil, s.errorAt(err)
		}
	}
	if err := link(steps); err != nil {
		return nil, err
	}
	c := &Chain{Steps: steps}
	c.RowsBecause = c.whyRows(inputFormat, outputFormat)
	for _, s := range steps {
		if err := s.settleRows(c.RowsBecause != ""); err != nil {
			return nil, s.errorAt(err)
		}
	}
	if outputFormat != "" && !slices.ContainsFunc(steps, func(s *Step) bool { return s.published && s.writesRows }) {
		return nil, fmt.Errorf("--format %s is for rows, and the job's result is lines: name their fields with --output-columns", outputFormat)
	}
	return c, nil
}

func (c *Chain) whyRows(inputFormat, outputFormat string) string {
	if inputFormat != "" {
		return "--input-format"
	}
	for _, s := range c.Steps {
		// Any other step reads what the user's code has made.
		if flag := s.needsRows(); flag != "" && !s.from.upstream((*Step).runsCode) {
			return flag
		}
		if s.joinedStep != nil && !s.joinedStep.upstream((*Step).runsCode) {
			return "--join"
		}
	}
	for _, s := range c.Steps {
		if flag := s.Output.rowsFlag(); flag != "" && !s.upstream((*Step).makesRows) {
			return flag
		}
	}
	if outputFormat != "" && !slices.ContainsFunc(c.Steps, (*Step).makesRows) {
		return "--format"
	}
	return ""
}

// settleRows decides whether the step's result is rows, once that is known of the steps before it.
func (s *Step) settleRows(inputIsRows bool) (err error) {
	readsRows := inputIsRows
	if s.from != nil {
		readsRows = s.from.writesRows
	}
	if s.writesRows, err = s.follow(readsRows); err != nil {
		return err
	}
	if s.joinedStep != nil && !s.joinedStep.writesRows {
		return fmt.Errorf("--join is for rows, and the step %q writes lines: name their fields with --output-columns", s.Table.JoinStep)
	}
	if flag := s.Output.rowsFlag(); flag != "" && !s.writesRows {
		return fmt.Errorf("%s is for rows, and the result is lines: name their fields with --output-columns", flag)
	}
	return nil
}

// follow decides what the step groups, given whether it reads rows, and reports whether its result is rows.
func (s *Step) follow(readsRows bool) (writesRows bool, _ error) {
	if flag := s.needsRows(); flag != "" && !readsRows {
		return false, fmt.Errorf("%s is for rows, and this step reads lines: name their fields with --output-columns in the step before", flag)
	}
	if readsRows && s.isSort() {
		s.sorts = true
		s.Settings.Builtin, s.Settings.TotalOrder = "", true
	}
	hasReducer, hasOutput := s.Settings.Reducer != "", len(s.output) > 0
	switch {
	case s.isJob():
		// If a job sorts lines, then numbers are their fields.
		forRows := s.lastShape().MapOnly || s.groupsByName() != "" || s.Settings.Aggregate != "" || s.Settings.Top > 0
		s.groupsRows = s.lastShape().WritesRows || hasOutput && forRows
	case s.maps() || !readsRows:
		s.groupsRows = hasOutput && !hasReducer
	case hasOutput && !hasReducer:
		return false, errors.New("--output-columns names the fields that a command writes, and this step reads rows and has no command: choose columns with --columns")
	default:
		s.groupsRows = true
	}
	switch flag := s.groupsByName(); {
	case flag != "" && !s.groupsRows && hasReducer:
		return false, fmt.Errorf("%s names a column, but the mapper's lines go to the reducer as they are: give the number of a field, as in 1,3nr", flag)
	case flag != "" && !s.groupsRows:
		return false, fmt.Errorf("%s is for rows, and %s writes lines: name their fields with --output-columns, or use their numbers",
			flag, cmp.Or(s.jobName(), "the mapper"))
	case s.groupsRows && s.Settings.Combiner != "":
		return false, errors.New("--combiner is for lines, and this step groups rows: use --aggregate, which combines by itself")
	case !s.groupsRows:
		return s.makesRows(), nil
	}
	g := &s.grouping
	g.Top, g.TotalOrder, g.Reducers = s.Settings.Top, s.Settings.TotalOrder, s.Reducers
	g.wholeRow = s.sorts
	if hasReducer {
		g.Reducer = &graph.Program{Name: s.programName(), Settings: s.programSettings(), Output: s.output}
	}
	return hasOutput || !hasReducer, g.setAggregate("--aggregate", s.Settings.Aggregate)
}

// Name is what to call the job if the user does not.
func (c *Chain) Name() string { return c.Steps[0].programName() }

// Named lists the columns that the input's header must have. Only the key is sure to be on this side of a join.
func (c *Chain) Named() []string {
	s := c.Steps[0]
	var names []graph.Name
	for _, pair := range s.on {
		names = append(names, pair.Left)
	}
	if len(names) > 0 {
		return texts(names)
	}
	names = slices.Concat(s.columns, s.inputTypes, s.columnsOf(s.Program.Steps[0]))
	if !s.maps() {
		g := graph.Grouping{Aggregates: s.grouping.Aggregates}
		for _, key := range slices.Concat(s.grouping.key, s.grouping.thenBy) {
			if !key.Numbered {
				g.Key = append(g.Key, key.SortKey)
			}
		}
		names = append(names, g.Uses()...)
	}
	return texts(names)
}

// JoinNamed is Named for the table that the step joins with.
func (s *Step) JoinNamed() []string {
	var names []graph.Name
	for _, pair := range s.on {
		names = append(names, pair.Right)
	}
	return texts(names)
}

func texts(names []graph.Name) (unique []string) {
	for _, name := range names {
		if !slices.Contains(unique, name.Text) {
			unique = append(unique, name.Text)
		}
	}
	return unique
}

// WithoutGrouping returns settings without the flags that are no concern of a program's if they turn out to be for rows.
func WithoutGrouping(settings *model.Step) *model.Step {
	settings = proto.CloneOf(settings)
	settings.Key, settings.ThenBy, settings.Aggregate, settings.Top = "", "", "", 0
	return settings
}

// GroupsLines reports whether the step has some of those flags, and they are the program's to judge after all.
func (s *Step) GroupsLines() bool { return !s.groupsRows && s.hasGroupingFlag() }
