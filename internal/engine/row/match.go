package row

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Loose returns what is left of a name once case and blanks are ignored.
func Loose(name string) string {
	loose := make([]byte, 0, len(name))
	for r, rest := cutLoose(name); r != endOfName; r, rest = cutLoose(rest) {
		if r < 0 {
			loose = append(loose, byte(-r))
		} else {
			loose = utf8.AppendRune(loose, r)
		}
	}
	return string(loose)
}

// looselyEqual is Loose(a) == Loose(b), and allocates nothing.
func looselyEqual(a, b string) bool {
	for {
		var inA, inB rune
		inA, a = cutLoose(a)
		inB, b = cutLoose(b)
		if inA != inB || inA == endOfName {
			return inA == inB
		}
	}
}

const endOfName = -1

// cutLoose returns the first character of name that is no blank, in lower case. A byte that is not UTF-8 comes back
// negated, so that names in other encodings stay apart.
func cutLoose(name string) (first rune, rest string) {
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		switch {
		case r == utf8.RuneError && size == 1:
			return -rune(name[0]), name[1:]
		case !unicode.IsSpace(r):
			return unicode.ToLower(r), name[size:]
		}
		name = name[size:]
	}
	return endOfName, ""
}

// A Place says where a wanted column is among those that there are.
type Place struct {
	// Column is -1 if it is not there.
	Column int
	// Field is "" for the whole column, and otherwise the path of a field in it, such as "b.c".
	Field string
}

// Match finds each wanted name: exactly if possible, then ignoring case and blanks, and then as a field of a nested column.
// A column that one wanted name matches exactly is not matched loosely by another. Two loose matches are an error.
func Match(wanted, have []string) ([]Place, error) {
	exact := make(map[string]int, len(have))
	for i, name := range have {
		exact[name] = i
	}
	taken := make([]bool, len(have))
	for _, name := range wanted {
		if i, ok := exact[name]; ok {
			taken[i] = true
		}
	}
	loose := map[string][]int{}
	for i, name := range have {
		if !taken[i] {
			loose[Loose(name)] = append(loose[Loose(name)], i)
		}
	}
	places := make([]Place, len(wanted))
	for i, name := range wanted {
		places[i].Column = -1
		for end := len(name); end >= 0; end = lastDot(name, end) {
			column, ok := exact[name[:end]]
			if !ok {
				alike := loose[Loose(name[:end])]
				if len(alike) > 1 {
					return nil, ambiguous(name, have[alike[0]], have[alike[1]])
				}
				if len(alike) == 0 {
					continue
				}
				column = alike[0]
			}
			places[i] = Place{Column: column, Field: name[min(end+1, len(name)):]}
			break
		}
	}
	return places, nil
}

// Respell gives each name the spelling that Match finds it by. Of several such, it gets the first.
func Respell(names, spellings []string) error {
	places, err := Match(spellings, names)
	for i, place := range slices.Backward(places) {
		if place.Column >= 0 && place.Field == "" {
			names[place.Column] = spellings[i]
		}
	}
	return err
}

// Find is Match for one name that is never a field. It returns -1 if there is no such column.
func Find(name string, have []string) (int, error) {
	if i := slices.Index(have, name); i >= 0 {
		return i, nil
	}
	found := -1
	for i, other := range have {
		if !looselyEqual(other, name) {
			continue
		}
		if found >= 0 {
			return -1, ambiguous(name, have[found], other)
		}
		found = i
	}
	return found, nil
}

func ambiguous(name, first, second string) error {
	return fmt.Errorf("%q could be the column %q or %q: spell it as one of them is", name, first, second)
}

// Field returns the value at a path such as "b.c" within a Struct or a Map, or Missing. Names match as they do in Match,
// except that the first loose match is taken.
func (v Value) Field(path string) Value {
	for {
		var place Place
		place, v = v.find(path)
		if place.Field == "" {
			return v
		}
		path = place.Field
	}
}

// Locate says which of the Entries of v holds what Field would return.
func (v Value) Locate(path string) Place {
	place, _ := v.find(path)
	return place
}

// find returns the entry whose name is the longest start of path.
func (v Value) find(path string) (Place, Value) {
	if v.kind != Struct && v.kind != Map {
		return Place{Column: -1}, Value{}
	}
	for end := len(path); end >= 0; end = lastDot(path, end) {
		if index, value := v.entry(path[:end]); index >= 0 {
			return Place{Column: index, Field: path[min(end+1, len(path)):]}, value
		}
	}
	return Place{Column: -1}, Value{}
}

// lastDot returns where the last dot before end is, or -1. A dot that ends the path starts no field.
func lastDot(path string, end int) int {
	return strings.LastIndexByte(path[:max(min(end, len(path)-1), 0)], '.')
}

func (v Value) entry(name string) (int, Value) {
	index := 0
	for key, value := range v.Entries() {
		if key.kind == Text && key.data == name {
			return index, value
		}
		index++
	}
	index = 0
	for key, value := range v.Entries() {
		if key.kind == Text && looselyEqual(key.data, name) {
			return index, value
		}
		index++
	}
	return -1, Value{}
}

// FieldType returns the type of what Field finds in values of type t, or nil.
func FieldType(t *model.Type, path string) *model.Type {
	switch {
	case path == "" || t == nil:
		return t
	case t.Kind == model.Type_KIND_MAP && !strings.Contains(path, "."):
		return t.Fields[1].Type
	case t.Kind != model.Type_KIND_STRUCT:
		return nil
	}
	places, err := Match([]string{path}, (&model.Schema{Columns: t.Fields}).Names())
	if err != nil || places[0].Column < 0 {
		return nil
	}
	return FieldType(t.Fields[places[0].Column].Type, places[0].Field)
}
