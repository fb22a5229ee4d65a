package graph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Result is lines or rows that a step can read: an input's, or a step's. Select and Cast cost no step, since they only
// say how the next one reads. No operation changes the Result that it is given.
type Result struct {
	// One of these is set.
	input *Input
	step  *Step

	rows bool
	// columns are those that a reader gets.
	columns
	selected bool
	casts    []*model.Column
	// required holds the names that could not be checked, so that the job must find them in some row.
	required []Name
}

// A Name is a column as the user wrote it.
type Name struct {
	Text string
	// Flag is where, such as "--key".
	Flag string

	// side tells apart the keys of a join, each of which its own side must have.
	side string
}

func (n Name) String() string {
	if n.side != "" {
		return fmt.Sprintf("%q, which %s names for %s", n.Text, n.Flag, n.side)
	}
	return fmt.Sprintf("%q, which %s names", n.Text, n.Flag)
}

// Rows reports whether the result is rows, and not lines.
func (r Result) Rows() bool { return r.rows }

// Step returns the step whose result it is, or nil for an input.
func (r Result) Step() *Step { return r.step }

// asStored reports whether a reader would get just what a step has written.
func (r Result) asStored() bool { return r.step != nil && !r.selected && len(r.casts) == 0 }

// describe names the result in a message.
func (r Result) describe() string {
	if r.input != nil {
		return r.input.Name
	}
	return fmt.Sprintf("the result of %q", r.step.Name)
}

// clone lets an operation change its own copy.
func (r Result) clone() Result {
	r.list, r.casts, r.required = slices.Clone(r.list), slices.Clone(r.casts), slices.Clone(r.required)
	return r
}

// Select keeps these columns in this order, and reads no others.
func (b *Builder) Select(r Result, names []Name) (Result, error) {
	r = r.clone()
	var kept columns
	for _, name := range names {
		c, err := b.use(&r, name)
		if err != nil {
			return r, err
		}
		if kept.index(c.name) >= 0 {
			return r, fmt.Errorf("%s names the column %q twice", name.Flag, c.name)
		}
		kept.list = append(kept.list, c)
	}
	r.keep(kept.list)
	return r, nil
}

func (r *Result) keep(list []column) {
	r.columns = columns{list: list, complete: true}
	r.selected = true
}

// Cast converts columns as they are read. It passes over one that the rows lack; Require refuses that.
func Cast(r Result, casts []*model.Column) (Result, error) {
	r = r.clone()
	for _, cast := range casts {
		place, err := r.find(cast.Name)
		switch {
		case err != nil:
			return r, err
		case place.Column < 0 && r.complete:
			continue
		case place.Column < 0:
		case place.Field == "":
			r.list[place.Column].typ, r.list[place.Column].cast = cast.Type, true
		default:
			r.list[place.Column].typ = nil
		}
		r.casts = append(r.casts, cast)
	}
	return r, nil
}

// Require refuses a column that no row has: now if the columns are known, and otherwise when they are read.
func (b *Builder) Require(r Result, name Name) (Result, error) {
	r = r.clone()
	_, err := b.use(&r, name)
	return r, err
}

// Lacks reports whether no row can have a column.
func (r Result) Lacks(name string) bool {
	place, err := r.find(name)
	return r.complete && place.Column < 0 && err == nil
}

// use returns the column that a name stands for, under the name by which the reader of r will get it.
func (b *Builder) use(r *Result, name Name) (column, error) {
	if !r.rows {
		return column{}, fmt.Errorf("%s names the column %q, but %s is lines", name.Flag, name.Text, r.describe())
	}
	place, err := r.find(name.Text)
	switch {
	case !r.complete:
		if place.Column >= 0 && place.Field == "" && r.list[place.Column].name != name.Text {
			r.list = r.list[:place.Column] // A header takes the job's spelling and a JSON field does not, so this is in doubt.
		}
		r.required = append(r.required, name)
		return r.withCast(column{name: name.Text, spelled: true}), nil
	case err != nil:
		return column{}, fmt.Errorf("%s: %w", name.Flag, err)
	case place.Column < 0 && r.selected:
		return column{}, fmt.Errorf("%s names the column %q, which is not among those that are read: %s",
			name.Flag, name.Text, row.ListNames(r.Names()))
	case place.Column < 0:
		return column{}, fmt.Errorf("%s names the column %q, which %s does not have: it has %s",
			name.Flag, name.Text, r.describe(), row.ListNames(r.Names()))
	}
	c := &r.list[place.Column]
	if a := c.absence; a != nil && a.files == 1 {
		b.Warnf("%s has no column %q, so it is null there", a.path, name.Text)
	} else if a != nil {
		b.Warnf("%s and %s have no column %q, so it is null there", a.path, english.Plural(a.files-1, "other file", ""), name.Text)
	}
	if place.Field != "" {
		return r.withCast(column{name: name.Text, typ: row.FieldType(c.typ, place.Field), spelled: true}), nil
	}
	if !c.spelled {
		c.name, c.spelled = name.Text, true
	}
	return *c, nil
}

// withCast gives a column that is not in the list the type that Cast has for it, if any.
func (r Result) withCast(c column) column {
	for _, cast := range r.casts {
		if row.Loose(cast.Name) == row.Loose(c.name) {
			c.typ, c.cast = cast.Type, true
		}
	}
	return c
}

// read adds a source to the step.
func (s *Step) read(r Result) {
	source := &model.Source{}
	s.Sources = append(s.Sources, source)
	s.from = append(s.from, r)
	if !r.rows {
		return
	}
	reading := &model.RowReading{AllColumns: !r.complete}
	source.Rows = reading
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
