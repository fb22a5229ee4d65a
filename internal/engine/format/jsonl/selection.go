package jsonl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// A selection is the columns that are wanted of an object. One such as "a.b" may be a field of a nested object.
type selection struct {
	columns  *row.Columns
	hasPaths bool
	// loose has row.Loose of each name that row.Match may look for. Fields of other names are only checked, so rows that
	// differ only in those have one shape.
	loose map[string]bool
	// usable remembers the answers of mayUse.
	usable map[string]bool
	// readers has a reader for each set of columns that has been found within a field, so that shapes share them.
	readers map[string]*objectReader
}

func newSelection(names []string) *selection {
	w := &selection{
		columns: row.NewColumns(names...),
		loose:   map[string]bool{},
		usable:  map[string]bool{},
		readers: map[string]*objectReader{},
	}
	for _, name := range names {
		w.hasPaths = w.hasPaths || strings.Contains(name, ".")
		for end := len(name); end >= 0; end = strings.LastIndexByte(name[:end], '.') {
			w.loose[row.Loose(name[:end])] = true
		}
	}
	return w
}

// mayUse reports whether a field of this name could be a wanted column, or hold one.
func (w *selection) mayUse(name []byte) bool {
	const mostNames, longestName = 4096, 256
	usable, known := w.usable[string(name)]
	if known {
		return usable
	}
	usable = w.loose[row.Loose(string(name))]
	if len(w.usable) < mostNames && len(name) <= longestName {
		w.usable[string(name)] = usable
	}
	return usable
}

// newShape finds the wanted columns among an object's names, of which sources has the fields.
func (w *selection) newShape(names []string, sources []int) *shape {
	places, err := row.Match(w.columns.Names, names)
	result := &shape{columns: w.columns, err: err}
	for column, place := range places {
		switch {
		case place.Column < 0:
			result.sources = append(result.sources, absent)
		case place.Field == "":
			result.sources = append(result.sources, sources[place.Column])
		default:
			result.sources = append(result.sources, absent)
			result.addInner(column, sources[place.Column], place.Field)
		}
	}
	for i := range result.inner {
		result.inner[i].reader = w.readerOf(&result.inner[i])
	}
	return result
}

func (w *selection) readerOf(inner *innerColumns) *objectReader {
	key := fmt.Sprintf("%d %q", inner.columns, inner.paths)
	if w.readers[key] == nil {
		w.readers[key] = newObjectReader(newSelection(inner.paths))
	}
	return w.readers[key]
}

// innerColumns are the wanted columns that lie within one field of an object.
type innerColumns struct {
	source int
	// For each of them, its index in the row and its path within the field.
	columns []int
	paths   []string
	reader  *objectReader
}

func (s *shape) addInner(column, source int, path string) {
	i := slices.IndexFunc(s.inner, func(c innerColumns) bool { return c.source == source })
	if i < 0 {
		i = len(s.inner)
		s.inner = append(s.inner, innerColumns{source: source})
	}
	s.inner[i].columns = append(s.inner[i].columns, column)
	s.inner[i].paths = append(s.inner[i].paths, path)
}
