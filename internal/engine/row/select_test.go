package row_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct{ wanted, have, want string }{
		{"k|v", "n|v|k", "[{2 } {1 }]"},
		{"k|unit price", " K |UnitPrice", "[{0 } {1 }]"},
		{"k", "K|k", "[{1 }]"},
		{"k|K", "k", "[{0 } {-1 }]"},
		{"ÉTÉ", "été", "[{0 }]"},
		{"a.b", "a|a.b", "[{1 }]"},
		{"a.b.c|A.d", "a|a.b", "[{1 c} {0 d}]"},
		{"a.", "a", "[{-1 }]"},
		{"caf\xe9", "caf\xe8", "[{-1 }]"},
		{"CAF\xe9", "caf\xe8|caf\xe9", "[{1 }]"},
		{"k", "K| k", `"k" could be the column "K" or " k": spell it as one of them is`},
	} {
		places, err := row.Match(strings.Split(c.wanted, "|"), strings.Split(c.have, "|"))
		got := fmt.Sprint(places)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%q among %q: got %s, want %s", c.wanted, c.have, got, c.want)
		}
	}
}

func TestField(t *testing.T) {
	v := rowtest.Struct([]string{"ID", "id", "User Name", "a", "a.b", "tags", "none"},
		row.IntValue(1), row.IntValue(2), text("ann"), rowtest.Struct([]string{"b", "c"}, row.IntValue(3), row.IntValue(4)), row.IntValue(5),
		rowtest.Map(row.IntValue(7), text("no"), text("x"), text("yes")), row.NullValue())
	for path, want := range map[string]row.Value{
		"id": row.IntValue(2), "Id": row.IntValue(1), "username": text("ann"), "a.b": row.IntValue(5), "A.C": row.IntValue(4),
		"tags.x": text("yes"), "none": row.NullValue(), "none.x": {}, "id.x": {}, "id.": {}, "other": {}, "": {},
	} {
		if got := v.Field(path); got != want {
			t.Errorf("%q is %s (kind %d), want %s", path, got, got.Kind(), want)
		}
		if allocations := testing.AllocsPerRun(5, func() { v.Field(path) }); allocations > 0 {
			t.Errorf("%q takes %v allocations", path, allocations)
		}
	}
}

// A path leads down to a field of a random row, and is spelt in another case.
type path struct {
	name  string
	value row.Value
	t     *model.Type
}

func pathsBelow(p path) []path {
	paths := []path{p}
	if p.value.Kind() == row.Struct {
		for key, value := range p.value.Entries() {
			i := slices.IndexFunc(p.t.Fields, func(f *model.Column) bool { return f.Name == string(key.Bytes()) })
			paths = append(paths, pathsBelow(path{p.name + "." + strings.ToUpper(p.t.Fields[i].Name), value, p.t.Fields[i].Type})...)
		}
	}
	return paths
}

func TestASelectorFindsEveryFieldWithItsType(t *testing.T) {
	for seed := range uint64(300) {
		g := rowtest.New(seed)
		r := g.Rows(g.Schema(3), 1)[0]
		paths := []path{{name: "absent"}}
		for i, name := range r.Columns.Names {
			paths = append(paths, pathsBelow(path{name, r.Values[i], r.Columns.Types[i]})...)
		}
		g.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		var names []string
		for _, p := range paths {
			names = append(names, p.name)
		}
		got, err := row.NewSelector(names...).Select(r)
		if err != nil || !slices.Equal(got.Columns.Names, names) {
			t.Fatalf("seed %d: %v, %v", seed, got.Columns, err)
		}
		for i, p := range paths {
			if got.Values[i] != p.value || got.Columns.Type(i) != p.t {
				t.Fatalf("seed %d: %q is %s of %v, want %s of %v", seed, p.name, got.Values[i], got.Columns.Type(i), p.value, p.t)
			}
		}
	}
}

func TestASelectorFollowsRowsThatChangeShape(t *testing.T) {
	selector := row.NewSelector("k", "v")
	var cache row.ColumnsCache
	// So many shapes make both caches start afresh.
	for i := range 40_000 {
		names := []string{"v", fmt.Sprint("c", i%35_000), "K"}[:2+i%2]
		var encoded []byte
		for _, name := range names {
			encoded = row.AppendName(encoded, name)
		}
		columns := cache.Get(encoded)
		got, err := selector.Select(row.Row{Columns: columns, Values: []row.Value{text("v"), text("c"), text("k")}[:len(names)]})
		if want := []row.Value{[]row.Value{{}, text("k")}[i%2], text("v")}; err != nil || !slices.Equal(got.Values, want) {
			t.Fatalf("row %d: %v, %v", i, got.Values, err)
		}
		if cache.Get(encoded) != columns {
			t.Fatalf("row %d: the same names have other Columns", i)
		}
	}
}

func TestListNamesIsShort(t *testing.T) {
	got := row.ListNames(slices.Repeat([]string{"a" + strings.Repeat("é", 50)}, 100))
	if !strings.HasPrefix(got, `"a`+strings.Repeat("é", 39)+`...", `) || !strings.HasSuffix(got, "and 96 more") {
		t.Error(got)
	}
}
