package graph

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Result is lines or rows that a step can read: an input's, a step's, or those of a Union. Select and Cast cost no step,
// since they only say how the next one reads. No operation changes the Result that it is given.
type Result struct {
	// One of these is set.
	input   *Input
	step    *Step
	members []Result
	// nth says which of the step's results it is.
	nth int32

	rows bool
	// columns are those that a reader gets.
	columns
	selected bool
	casts    []*model.Column
	// required holds the names that could not be checked, so that the job must find them in some row.
	required []Name
	// These are as in model.RowReading.
	lineColumn, sourceColumn string
}

// A Name is a column as the user wrote it.
type Name struct {
	Text string
	// Flag is where, such as "--key".
	Flag string
	// Position is the file and line of that, if it has one.
	Position string

	// side tells apart the keys of a join, each of which its own side must have.
	side string
}

func (n Name) String() string {
	text := fmt.Sprintf("%q, which %s names", n.Text, n.Flag)
	if n.side != "" {
		text += " for " + n.side
	}
	if n.Position != "" {
		text += " at " + n.Position
	}
	return text
}

// Rows reports whether the result is rows, and not lines.
func (r Result) Rows() bool { return r.rows }

// Step returns the step whose result it is, or nil for an input.
func (r Result) Step() *Step { return r.step }

// Nth returns one of the results of a step that has several.
func (r Result) Nth(index int) Result {
	r.nth = int32(index)
	return r
}

// unchanged reports whether no operation has been applied to what an input, a step or a union gives.
func (r Result) unchanged() bool {
	return !r.selected && len(r.casts)+len(r.required) == 0 && r.sourceColumn == ""
}

// asStored reports whether a reader would get just what a step has written.
func (r Result) asStored() bool {
	return r.step != nil && r.step.Results < 2 && !r.selected && len(r.casts) == 0
}

// maker returns the step that makes all of r and nothing else, or nil.
func (r Result) maker() *Step {
	if leaves := r.leaves(); len(leaves) == 1 && leaves[0].step != nil && leaves[0].step.Results < 2 {
		return leaves[0].step
	}
	return nil
}

// describe names the result in a message.
func (r Result) describe() string {
	switch {
	case r.input != nil:
		return r.input.Name
	case r.step != nil:
		return fmt.Sprintf("the result of %q", r.step.Name)
	case len(r.members) == 1:
		return r.members[0].describe()
	}
	return "the union"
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
	if len(r.casts) > 0 && len(casts) > 0 {
		r = r.afresh()
	}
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
	case !r.complete && r.index(name.Text) >= 0 && (name.Text == r.sourceColumn || name.Text == orderColumn):
		return r.list[place.Column], nil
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
		b.warnf("%s has no column %q, so it is null there", a.path, name.Text)
	} else if a != nil {
		b.warnf("%s and %s have no column %q, so it is null there", a.path, english.Plural(a.files-1, "other file", ""), name.Text)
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
