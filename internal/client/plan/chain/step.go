package chain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Step is one program and its flags.
type Step struct {
	// Settings are the user's, with the program filled in. Parse may change them.
	Settings *model.Step
	Table    TableFlags
	// Reducers is nil to leave the number to the program, or else to the size of the input.
	Reducers *int
	// Name is what status calls the step, and Position is the file and line that errors name. Both may be "".
	Name, Position string
	Program        *model.Description
	// From names the earlier step that this one reads, or is "" for the one before it.
	From   string
	Output OutputFlags
	// Joined is the table of Table.Join. Only Build needs it.
	Joined *graph.Input

	// from is nil for the job's input, and joinedStep unless Table.JoinStep is set.
	from, joinedStep *Step
	published        bool
	// writesRows says that the step's result is rows.
	writesRows bool

	columns, partitionBy []graph.Name
	types, output        []*model.Column
	on                   []graph.Pair
	how                  model.Join_How
	// inputTypes lists the names of --types that can only be the input's.
	inputTypes []graph.Name
	// grouping has only its keys unless groupsRows is set.
	grouping grouping
	// groupsRows says that what the keys and aggregates apply to, if there are any, is rows.
	groupsRows bool
	// sorts says that the step was the built-in sort, and reads rows.
	sorts bool
}

// TableFlags are a step's flags for rows. The lists are as the user wrote them.
type TableFlags struct {
	Columns, Types, OutputColumns, On, How string
	// Join holds the paths of the other table.
	Join []string
	// JoinStep names an earlier step, whose result is the other table.
	JoinStep string
}

var joinKinds = map[string]model.Join_How{
	"": model.Join_HOW_UNSPECIFIED, "inner": model.Join_HOW_UNSPECIFIED, "left": model.Join_HOW_LEFT, "anti": model.Join_HOW_ANTI,
}

func (s *Step) errorAt(err error) error {
	if s.Position == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Position, err)
}

// parse reads the step's lists.
func (s *Step) parse() (err error) {
	if err := s.checkShape(); err != nil {
		return err
	}
	if err := s.checkFlags(); err != nil {
		return err
	}
	s.how = joinKinds[s.Table.How]
	if s.columns, err = graph.ParseNames("--columns", s.Table.Columns); err != nil {
		return err
	}
	if s.partitionBy, err = graph.ParseNames("--partition-by", s.Output.PartitionBy); err != nil {
		return err
	}
	if s.on, err = graph.ParsePairs("--on", s.Table.On); err != nil {
		return err
	}
	if s.grouping.key, err = graph.ParseKeys("--key", s.Settings.Key); err != nil {
		return err
	}
	if s.grouping.thenBy, err = graph.ParseKeys("--then-by", s.Settings.ThenBy); err != nil {
		return err
	}
	if s.Table.Types != "" {
		if s.types, err = types.Parse(s.Table.Types); err != nil {
			return err
		}
	}
	output, err := graph.ParseNames("--output-columns", s.Table.OutputColumns)
	for _, name := range output {
		s.output = append(s.output, &model.Column{Name: name.Text})
	}
	if err != nil {
		return err
	}
	return s.assignTypes()
}

// assignTypes gives each entry of --types to the column of --output-columns that it names, or else to the input.
func (s *Step) assignTypes() error {
	output := (&model.Schema{Columns: s.output}).Names()
	for _, c := range s.types {
		switch i, err := row.Find(c.Name, output); {
		case err != nil:
			return fmt.Errorf("--types: %w", err)
		case i < 0:
			s.inputTypes = append(s.inputTypes, graph.Name{Text: c.Name, Flag: "--types"})
		case s.output[i].Type != nil:
			return fmt.Errorf("--types names the column %q twice", output[i])
		default:
			s.output[i].Type = c.Type
		}
	}
	return nil
}

func (s *Step) checkFlags() error {
	flags, joins := s.Settings, s.joins()
	_, knownHow := joinKinds[s.Table.How]
	switch {
	case flags.Top < 0:
		return fmt.Errorf("--top is %d, and must be at least 1", flags.Top)
	case flags.Top > 0 && flags.Aggregate != "":
		return errors.New("a step does either --aggregate or --top: to rank totals, put --top in a second step")
	case flags.Top > 0 && flags.Reducer != "":
		return errors.New("a step does either --top or --reducer: leave one out, or put it in a second step")
	case flags.Aggregate != "" && flags.Reducer != "":
		return errors.New("--aggregate is a combiner and a reducer: leave out either it, or --combiner and --reducer")
	case len(s.Table.Join) > 0 && s.Table.JoinStep != "":
		return errors.New(`a step has either "join" or "join-step": put one of them in a second step`)
	case !joins && s.Table.On != "":
		return errors.New("--on needs --join, to name the other table")
	case !joins && s.Table.How != "":
		return errors.New("--how needs --join, to name the other table")
	case joins && s.Table.On == "":
		return errors.New("--join needs --on, to name the columns that must be equal")
	case !knownHow:
		return fmt.Errorf("--how %q is unknown: use inner, left or anti", s.Table.How)
	case s.Table.OutputColumns != "" && s.lastShape().WritesRows:
		return fmt.Errorf("%s takes no --output-columns: it writes rows already", s.Program.Name)
	}
	return nil
}

// needsRows names a flag, or a program, that makes sense only if the step reads rows.
func (s *Step) needsRows() string {
	switch {
	case len(s.columns) > 0:
		return "--columns"
	case len(s.on) > 0:
		return "--join"
	case len(s.inputTypes) > 0:
		return "--types " + s.inputTypes[0].Text
	case s.Program.Steps[0].ReadsRows:
		return s.Program.Name
	case s.maps() || len(s.output) > 0 && s.Settings.Reducer == "":
		return "" // Its keys are not the input's.
	}
	return s.groupsByName()
}

// groupsByName names a key or an aggregate that lines cannot have, if there is one.
func (s *Step) groupsByName() string {
	for _, key := range slices.Concat(s.grouping.key, s.grouping.thenBy) {
		if !key.Numbered {
			return key.Flag + " " + key.Text
		}
	}
	if strings.ContainsAny(s.Settings.Aggregate, "(,=") {
		return "--aggregate " + s.Settings.Aggregate
	}
	return ""
}

func (s *Step) hasGroupingFlag() bool {
	return s.Settings.Key+s.Settings.ThenBy+s.Settings.Aggregate != "" || s.Settings.Top > 0
}

func (s *Step) joins() bool { return len(s.Table.Join) > 0 || s.Table.JoinStep != "" }

// runsCode reports whether the step's result is what the user's code has made, and not the records that it has read.
func (s *Step) runsCode() bool { return s.maps() || s.Settings.Reducer != "" || len(s.output) > 0 }

func (s *Step) lastShape() *model.StepShape { return s.Program.Steps[len(s.Program.Steps)-1] }

// isJob reports whether the step runs a built-in or Go job, and not commands.
func (s *Step) isJob() bool { return s.Settings.Builtin+s.Settings.Binary != "" }

func (s *Step) jobName() string {
	if s.isJob() {
		return s.Program.Name
	}
	return ""
}

// isSort reports whether the step is the built-in sort, which passes its records on and so can sort rows as well.
func (s *Step) isSort() bool { return s.Settings.Builtin == "sort" && len(s.output) == 0 }

// maps reports whether code of the user's comes before the step's keys.
func (s *Step) maps() bool {
	return s.isJob() && !s.isSort() || s.Settings.Mapper+strings.Join(s.Settings.InputMappers, "") != ""
}

// makesRows reports whether the step's result is rows even if it reads lines.
func (s *Step) makesRows() bool { return len(s.output) > 0 || s.lastShape().WritesRows }

// programName is the program's own name or, if the step has only Sheaf's operations, says what those do.
func (s *Step) programName() string {
	flags := s.Settings
	switch {
	case s.sorts || s.maps() || flags.Reducer != "":
		return s.Program.Name
	case flags.Top > 0:
		return fmt.Sprint("top ", flags.Top) + clause("of each", flags.Key) + clause("by", flags.ThenBy)
	case !s.groupsRows:
		return s.Program.Name
	case flags.Aggregate != "":
		return flags.Aggregate + clause("by", flags.Key)
	case len(s.on) > 0:
		return "join" + clause("on", s.Table.On)
	case s.hasGroupingFlag():
		return "sort" + clause("by", cmp.Or(flags.Key, flags.ThenBy))
	case len(s.columns) > 0:
		return "select " + s.Table.Columns
	}
	return "convert"
}

// clause is "" for an empty list.
func clause(preposition, list string) string {
	if list == "" {
		return ""
	}
	return " " + preposition + " " + list
}
