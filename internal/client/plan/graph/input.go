package graph

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// An Input is files that a job reads together. Any number of steps may read it.
type Input struct {
	// Name is what messages call it.
	Name string
	// Bytes is the size of what is read of its files, or 0 if that is not known.
	Bytes int64
	// Paths says that each file is one record, which is its path.
	Paths bool
	// Rows says that the files are tables. The other fields are only for those.
	Rows bool
	// Named is the RowReading.Named with which the files were inspected.
	Named []string
	// Files are those that were inspected, without any that is empty.
	Files []File
	// Uninspected says that there are more.
	Uninspected bool
}

// A File is one table of an input.
type File struct {
	Path string
	*format.Inspection
}

// ForgetColumns leaves the columns to be learnt by the job. The first is kept, since it may be the default key.
func (in *Input) ForgetColumns() {
	if len(in.Files) == 0 {
		return
	}
	columns := in.Files[0].Schema.GetColumns()
	first := &model.Schema{Columns: columns[:min(len(columns), 1)]}
	in.Files = []File{{Path: in.Files[0].Path, Inspection: &format.Inspection{Schema: first}}}
}

// ShareOf returns the share of the input's bytes that it takes to read some columns, or with nil all.
func (in *Input) ShareOf(names []string) float64 {
	var read, all int64
	for _, file := range in.Files {
		have := file.Schema.Names()
		places, err := row.Match(names, have)
		if names == nil || err != nil || file.ColumnBytes == nil {
			return 1
		}
		for i, name := range have {
			all += file.ColumnBytes[name]
			if slices.ContainsFunc(places, func(p row.Place) bool { return p.Column == i }) {
				read += file.ColumnBytes[name]
			}
		}
	}
	if all == 0 {
		return 1
	}
	return float64(read) / float64(all)
}

// Read returns an input's lines or rows.
func Read(in *Input) Result {
	r := Result{input: in, rows: in.Rows}
	if in.Rows {
		r.columns = union(in.Files)
		r.complete = r.complete && !in.Uninspected
	}
	return r
}

// union matches the files' columns by name, and lists them in the order in which they first appear.
func union(files []File) columns {
	u := merger{columns: columns{complete: len(files) > 0}, exact: map[string]int{}, loose: map[string][]int{}}
	for i, file := range files {
		u.complete = u.complete && file.Known >= format.ColumnNames
		had := len(u.list)
		present := u.add(file)
		for k := range u.list {
			switch {
			case k >= had && i > 0:
				u.list[k].absence = &absence{path: files[0].Path, files: i}
			case present[k]:
			case u.list[k].absence == nil:
				u.list[k].absence = &absence{path: file.Path, files: 1}
			default:
				u.list[k].absence.files++
			}
		}
	}
	return u.columns
}

// A merger collects the columns of several files.
type merger struct {
	columns
	// Both give places in the list: by a name, and by its row.Loose.
	exact map[string]int
	loose map[string][]int
}

// add returns the places of a file's columns. Two columns of one file never merge, however alike their names are.
func (m *merger) add(file File) (present map[int]bool) {
	present = map[int]bool{}
	var inexact []*model.Column
	for _, c := range file.Schema.GetColumns() {
		if i, ok := m.exact[c.Name]; ok {
			present[i] = true
			m.widen(i, file.typeOf(c))
		} else {
			inexact = append(inexact, c)
		}
	}
	for _, c := range inexact {
		loose := row.Loose(c.Name)
		if alike := m.loose[loose]; len(alike) == 1 && !present[alike[0]] {
			present[alike[0]] = true
			m.widen(alike[0], file.typeOf(c))
			continue
		}
		i := len(m.list)
		present[i] = true
		m.exact[c.Name] = i
		m.loose[loose] = append(m.loose[loose], i)
		m.list = append(m.list, column{name: c.Name, typ: file.typeOf(c)})
	}
	return present
}

func (m *merger) widen(i int, t *model.Type) { m.list[i].typ = widen(m.list[i].typ, t) }

func (f File) typeOf(c *model.Column) *model.Type {
	if f.Known < format.ColumnTypes {
		return nil
	}
	return c.Type
}
