package row

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Row is named values in order. Both fields are borrowed, and must not be changed.
type Row struct {
	Columns *Columns
	Values  []Value
}

// ItemColumn is the one column of a row that stands for a bare value, such as a string that a Python function returns.
// No table has a column of that name.
const ItemColumn = "\x00item"

// IsItem reports whether the row stands for a bare value, which is then its only one.
func (r Row) IsItem() bool { return len(r.Values) == 1 && r.Columns.Names[0] == ItemColumn }

// Columns names the values of a row. Rows that have the same names should share one, since work that follows from the
// names is done again whenever the pointer changes.
type Columns struct {
	Names []string
	// Types is nil, or holds for each column the type that its file declares, which may be nil too.
	Types []*model.Type
	// FieldTypes has what --types declares for fields, such as "a.b", of columns whose own type is not known.
	FieldTypes []*model.Column
	// Result says, of a row that a step emits, which of the step's results it belongs to.
	Result  int
	encoded string
}

// NewColumns keeps names.
func NewColumns(names ...string) *Columns {
	var encoded []byte
	for _, name := range names {
		encoded = AppendName(encoded, name)
	}
	return &Columns{Names: names, encoded: string(encoded)}
}

// ColumnsOf returns the columns of a schema, with their types.
func ColumnsOf(schema *model.Schema) *Columns {
	c := NewColumns(schema.Names()...)
	for _, column := range schema.GetColumns() {
		c.Types = append(c.Types, column.Type)
	}
	return c
}

// SameNames reports whether both have the same names in the same order.
func (c *Columns) SameNames(other *Columns) bool { return c.encoded == other.encoded }

// Type returns the declared type of a column, or nil.
func (c *Columns) Type(index int) *model.Type {
	if c.Types == nil {
		return nil
	}
	return c.Types[index]
}

// ListNames shows the first few of some names in a message.
func ListNames(names []string) string {
	const mostBytes, longestName = 300, 40
	var quoted []string
	size := 0
	for i, name := range names {
		if size > mostBytes {
			quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-i))
			break
		}
		if utf8.RuneCountInString(name) > longestName {
			name = fmt.Sprintf("%.*s...", longestName, name)
		}
		quoted = append(quoted, strconv.Quote(name))
		if name == ItemColumn {
			quoted[i] = "no columns (it is not a dict)"
		}
		size += len(quoted[i])
	}
	return strings.Join(quoted, ", ")
}

// maxCachedNames bounds what a cache keeps for rows whose columns keep changing.
const maxCachedNames = 1 << 16

// A ColumnsCache lets rows that have the same names share their Columns. The zero ColumnsCache is empty.
type ColumnsCache struct {
	last    *Columns
	byNames map[string]*Columns
	names   int
}

// Get returns the Columns of names, which holds AppendName of each.
func (c *ColumnsCache) Get(names []byte) *Columns {
	if c.last != nil && c.last.encoded == string(names) {
		return c.last
	}
	c.last = c.byNames[string(names)]
	if c.last != nil {
		return c.last
	}
	c.last = &Columns{encoded: string(names)}
	for rest := names; len(rest) > 0; {
		var name []byte
		name, rest = cutSized(rest)
		c.last.Names = append(c.last.Names, string(name))
	}
	if c.byNames == nil || c.names > maxCachedNames {
		c.byNames = map[string]*Columns{}
		c.names = 0
	}
	c.byNames[c.last.encoded] = c.last
	c.names += len(c.last.Names)
	return c.last
}

// PerColumns remembers something that follows from a row's columns. The zero PerColumns is empty.
type PerColumns[T any] struct {
	last      *Columns
	lastValue T
	all       map[*Columns]T
	names     int
}

// Get returns what derive has returned for c, and calls it if need be.
func (p *PerColumns[T]) Get(c *Columns, derive func(*Columns) T) T {
	if c != p.last {
		p.change(c, derive)
	}
	return p.lastValue
}

func (p *PerColumns[T]) change(c *Columns, derive func(*Columns) T) {
	value, known := p.all[c]
	if !known {
		if p.all == nil || p.names > maxCachedNames {
			p.all = map[*Columns]T{}
			p.names = 0
		}
		value = derive(c)
		p.all[c] = value
		// What is derived may be far wider than c, so even few names count for some.
		p.names += max(len(c.Names), 256)
	}
	p.last, p.lastValue = c, value
}
