package graph

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// This file turns a Result into the sources of the step that reads it.

// A source is one of a step's, with the Result of the input or step that it reads.
type source struct {
	*model.Source
	from Result
}

// read adds a source to the step, or one for each member of a union.
func (s *Step) read(r Result) {
	if len(s.from) == 0 {
		s.first = r
	}
	s.inheritTypes(r)
	s.inheritSize(r)
	for _, source := range s.sourcesOf(r) {
		s.Sources = append(s.Sources, source.Source)
		s.from = append(s.from, source.from)
	}
}

func (s *Step) sourcesOf(r Result) (sources []source) {
	own := s.reading(r)
	if r.members == nil {
		return []source{{&model.Source{Rows: own, Result: r.nth, FilePaths: r.input != nil && r.input.Paths}, r}}
	}
	for _, member := range r.members {
		if r.selected && member.members == nil && member.unchanged() && member.lineColumn == "" {
			// The member's own reader can leave the other columns out.
			narrowed := r
			narrowed.input, narrowed.step, narrowed.nth, narrowed.members = member.input, member.step, member.nth, nil
			sources = append(sources, s.sourcesOf(narrowed)...)
			continue
		}
		for _, source := range s.sourcesOf(member) {
			if !r.unchanged() {
				lastOf(source.Rows).Then = proto.CloneOf(own)
			}
			sources = append(sources, source)
		}
	}
	return sources
}

func lastOf(reading *model.RowReading) *model.RowReading {
	for reading.Then != nil {
		reading = reading.Then
	}
	return reading
}

// reading says what is selected and converted of r, leaving aside what is of its members. It is nil unless r is rows.
func (s *Step) reading(r Result) *model.RowReading {
	if !r.rows {
		return nil
	}
	reading := &model.RowReading{AllColumns: !r.complete, LineColumn: r.lineColumn, SourceColumn: r.sourceColumn}
	if r.input != nil {
		reading.Named = r.input.Named
	}
	if r.complete {
		reading.Columns = r.Names()
	}
	for _, cast := range r.casts {
		if place, _ := r.find(cast.Name); !r.complete || place.Field != "" { // Cast has reported any error.
			reading.Types = append(reading.Types, cast)
		} else if place.Column >= 0 {
			reading.Types = append(reading.Types, &model.Column{Name: r.list[place.Column].name, Type: cast.Type})
		}
	}
	reading.Required = s.require(r)
	if !r.complete {
		reading.Spellings = slices.Sorted(maps.Keys(reading.Required))
	}
	return reading
}

// shapeOutput has the step that makes r select and convert the rows as it emits them. Nothing else may read those.
func (s *Step) shapeOutput(r Result) Result {
	shaping := s.sourcesOf(r)[0].Rows
	s.inheritTypes(r)
	if s.Reducers > 0 {
		s.ReduceOutput = shaping
	} else {
		s.MapOutput = shaping
	}
	return s.yieldsRows(r.passedOn())
}

// require has the step look for those of r's required columns that it reads, and returns their places in its list.
// Sources that require a column in the same words share an entry, so that a row of any of them satisfies it.
func (s *Step) require(r Result) (places map[string]int32) {
	for _, name := range r.required {
		if _, done := places[name.Text]; done || r.complete && r.index(name.Text) < 0 {
			continue
		}
		if places == nil {
			places = map[string]int32{}
		}
		if !slices.Contains(s.RequiredColumns, name.String()) {
			s.RequiredColumns = append(s.RequiredColumns, name.String())
		}
		places[name.Text] = int32(slices.Index(s.RequiredColumns, name.String()))
	}
	return places
}

// expect lets the step store rows that have these columns without their names.
func (s *Step) expect(c columns) {
	names := c.Names()
	if len(names) > 0 && !slices.ContainsFunc(s.UsualColumns, func(usual *model.Schema) bool { return slices.Equal(usual.Names(), names) }) {
		s.UsualColumns = append(s.UsualColumns, model.SchemaOf(names...))
	}
}
