package display

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Column is a column of a table that a job reads or writes.
type Column struct {
	Name string
	// Type is "" if only the values can tell.
	Type string
	Used bool
}

// ColumnsOf lists the columns of a schema, and marks those in used, which is nil for all. A used field is also listed
// after the columns, and so is a used column that the schema does not know of.
func ColumnsOf(schema *model.Schema, used []string) []Column {
	var columns []Column
	for _, column := range schema.GetColumns() {
		columns = append(columns, Column{Name: column.Name, Type: typeName(column.Type), Used: used == nil})
	}
	places, _ := row.Match(used, schema.Names()) // The planner has refused a name that matches twice.
	for i, place := range places {
		if place.Column < 0 {
			columns = append(columns, Column{Name: used[i], Used: true})
			continue
		}
		columns[place.Column].Used = true
		if place.Field != "" {
			field := row.FieldType(schema.Columns[place.Column].Type, place.Field)
			columns = append(columns, Column{Name: used[i], Type: typeName(field), Used: true})
		}
	}
	return columns
}

func typeName(t *model.Type) string {
	if t == nil {
		return ""
	}
	return types.String(t)
}

// Columns writes the columns of each table that a job reads, and of the one that it writes in the named format.
func (p *Printer) Columns(tables *plan.Columns, written string) {
	if tables == nil {
		return
	}
	for _, read := range tables.Read {
		note := ""
		if read.Known == format.NoColumns {
			note = "; other rows may have other columns"
		}
		p.Linef("  reads       %s (%s%s)", p.relative(read.Input), read.Format, note)
		p.columnList(ColumnsOf(read.Schema, read.Used))
	}
	written = cmp.Or(tables.WrittenFormat, written)
	switch {
	case written == "":
		p.Linef("  writes      lines")
	case tables.WrittenKnown == format.NoColumns:
		p.Linef("  writes      %s, with the columns that the rows have", written)
	default:
		p.Linef("  writes      %s", written)
		p.columnList(ColumnsOf(tables.Written, nil))
	}
}

func (p *Printer) columnList(columns []Column) {
	typed := slices.ContainsFunc(columns, func(c Column) bool { return c.Type != "" })
	t := p.table()
	for _, column := range columns {
		cells := []string{strings.Repeat(" ", 14), columnName(column.Name)}
		if typed {
			cells = append(cells, cmp.Or(column.Type, "?"))
		}
		if !column.Used {
			cells = append(cells, "not used")
		}
		t.row(cells...)
	}
	t.flush()
}

// columnName quotes a name that would otherwise be hard to tell from another, or from the text around it.
func columnName(name string) string {
	if plainWord().MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}
