package graph

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Program is one step's worth of the user's code: commands, or a step of a built-in or Go job.
type Program struct {
	Name string
	// Settings has the code, its environment, and any keys and aggregate for the lines that it emits.
	Settings *model.Step
	Shape    *model.StepShape
	// LacksFormats says that it can neither read nor write a table.
	LacksFormats bool
	// Output, unless it is empty, makes rows of the lines that the program writes last.
	Output []*model.Column
	// Reducers is nil to leave the number to the shape, or else to the size of the input.
	Reducers *int
	// KeepsTypes gives a column that it emits the type with which one of that name was read, while the values fit.
	KeepsTypes bool
}

// Run adds a step that runs a program. One that takes lines gets rows as tab-separated lines.
func (b *Builder) Run(r Result, p Program) (Result, error) {
	if p.Shape.GetReadsRows() && !r.rows {
		return r, fmt.Errorf("%s takes rows, but %s is lines: name their fields with --output-columns", p.Name, r.describe())
	}
	if p.LacksFormats && r.rows && r.input != nil {
		r = b.copyAs("read", r)
	}
	s := b.programStep(r, p)
	s.read(r)
	if err := b.chooseReducers(s, p.Reducers, p.Shape); err != nil {
		return r, err
	}
	if b.Incremental && s.Sampled() && p.hasMapper() {
		return b.mapThenSort(r, p)
	}
	return s.yieldsOutputOf(p), nil
}

// programStep returns a step that runs p, and that will read r.
func (b *Builder) programStep(r Result, p Program) *Step {
	s := b.newStep(p.Name)
	s.Step = proto.CloneOf(p.Settings)
	s.RunsProgram, s.lacksFormats, s.keepsTypes = true, p.LacksFormats, p.KeepsTypes
	if p.KeepsTypes {
		s.expect(r.columns)
	}
	if r.rows && !r.complete && !p.Shape.GetReadsRows() {
		s.columnsFrom = b.learn(r, false) // A line has no names, so each must have the same fields.
	}
	return s
}

func (s *Step) yieldsOutputOf(p Program) Result {
	if p.Shape.GetWritesRows() {
		return s.yieldsRows(columns{})
	}
	if len(p.Output) == 0 {
		return Result{step: s}
	}
	s.OutputColumns = &model.Schema{Columns: p.Output}
	output := columns{complete: true}
	for _, c := range p.Output {
		typ := cmp.Or(c.Type, &model.Type{Kind: model.Type_KIND_TEXT})
		output.list = append(output.list, column{name: c.Name, typ: typ, cast: c.Type != nil, spelled: true})
	}
	return s.yieldsRows(output)
}

// Copy adds a step that is a map alone, and passes everything on in order.
func (b *Builder) Copy(r Result) Result { return b.copyAs("copy", r) }

func (b *Builder) copyAs(name string, r Result) Result {
	s := b.newStep(name)
	s.read(r)
	if !r.rows {
		return Result{step: s}
	}
	s.passesRows = true
	return s.yieldsRows(r.passedOn())
}

// passedOn is the columns as a later step sees them, to which the input's files are no concern.
func (c columns) passedOn() columns {
	passed := columns{complete: c.complete}
	for _, column := range c.list {
		column.absence = nil
		passed.list = append(passed.list, column)
	}
	return passed
}

// learn adds a step that reads all of r, to find its columns and perhaps their types.
func (b *Builder) learn(r Result, types bool) *Step {
	s := b.newStep("learn columns")
	s.read(r)
	s.Describing = &model.Describing{Types: types, Known: r.schemaWith(types)}
	if len(s.former) > 0 {
		s.Describing.Former = &model.Schema{Columns: s.former}
	}
	s.Reducers = 1
	s.WritesRows = true
	return s
}

// schemaWith saves the spec the types unless they are wanted.
func (c columns) schemaWith(types bool) *model.Schema {
	if types {
		return c.Schema()
	}
	return model.SchemaOf(c.Names()...)
}
