package types

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

// learn gives the rows to tasks, which start at each row for which cut is true, and merges their summaries.
func learn(d *model.Describing, rows []row.Row, cut func() bool) (*model.Schema, error) {
	all, task := NewLearner(d), NewLearner(d)
	for i, r := range rows {
		if cut() {
			if err := all.Merge(task.AppendSummary(nil)); err != nil {
				return nil, err
			}
			task = NewLearner(d)
		}
		if err := task.Add(r, func() string { return fmt.Sprint("f:", i+1) }); err != nil {
			return nil, err
		}
	}
	if err := all.Merge(task.AppendSummary(nil)); err != nil {
		return nil, err
	}
	return all.Schema()
}

func always() bool { return true }
func never() bool  { return false }

func withTypes(known ...*model.Column) *model.Describing {
	return &model.Describing{Types: true, Known: &model.Schema{Columns: known}}
}

// checkLearnt wants the same from one task, and from a task for each row.
func checkLearnt(t *testing.T, d *model.Describing, rows []row.Row, want string) {
	t.Helper()
	for _, cut := range []func() bool{never, always} {
		schema, err := learn(d, rows, cut)
		if got := spell(schema.GetColumns()); !matches(got, err, want) {
			t.Errorf("%s... gives %s, %v; want %s", rows[0], got, err, want)
		}
	}
}

// jsonRows takes objects separated by blanks. What is no object becomes the column c.
func jsonRows(t *testing.T, texts string) []row.Row {
	var rows []row.Row
	for text := range strings.FieldsSeq(texts) {
		if !strings.HasPrefix(text, "{") {
			text = `{"c":` + text + "}"
		}
		rows = append(rows, rowOf(fromJSON(t, text)))
	}
	return rows
}

func TestTypesAreLearntFromJSON(t *testing.T) {
	for texts, want := range map[string]string{
		`{"b":1} {"a":null,"b":2} {"z":true,"a":"x"}`:        "b=int,a=text,z=bool",
		`{"u":{"a":1}} {"u":{"b":[],"a":2.5}}`:               "u=struct<a:float,b:list<null>>",
		`[{"a":1}] [null,{"b":"x"}]`:                         "c=list<struct<a:int,b:text>>",
		`null`:                                               "c=null",
		`1 -0 -9223372036854775808`:                          "c=int",
		`1 9007199254740992 2.5`:                             "c=float",
		`0.30000000000000004 0.10000000000000001 1e-300 NaN`: "c=float",
		`9007199254740993 2.5`:                               "c=decimal(17,1)",
		`9007199254740993.0`:                                 "c=decimal(17,1)",
		`1 18446744073709551616`:                             "c=decimal(20,0)",
		`0.12345678901234567890 100`:                         "c=decimal(23,20)",
		`9007199254740993 NaN`:                               "!9007199254740993 at f:1, and NaN at f:2…--types c=text",
		`9007199254740993 1e-70`:                             "!9007199254740993 at f:1, and 1e-70 at f:2",
		`1e300 9007199254740993`:                             "!1e300 at f:1, and 9007199254740993 at f:2",
		`1 1e400`:                                            "!no type holds it: 1e400 at f:2",
		`1e4000`:                                             "!no type holds it: 1e4000 at f:1",
		`null "a" "b" 7`:                                     `!column "c" has both text and a number…"a" at f:2, and 7 at f:4…--types c=text`,
		`{"u":{"id":1}} {"u":{"id":"x"}}`:                    `!field "u.id"…1 at f:1, and "x" at f:2…--types u.id=text`,
		`[1] [[2]]`:                                          `!field "c[]"…--types 'c=list<text>'`,
		`[{"n":1}] [{"n":true}]`:                             `!field "c[].n"…--types c.n=text`,
		`[{"a,b":1}] [{"a,b":"x"}]`:                          `!--types c=text`,
	} {
		rows := jsonRows(t, texts)
		checkLearnt(t, withTypes(), rows, want)
		if _, err := learn(withTypes(), rows, never); err != nil {
			checkAdviceSettles(t, err, rows)
		}
	}
}

var advice = regexp.MustCompile(`--types '?([^']*)'?$`)

func checkAdviceSettles(t *testing.T, conflict error, rows []row.Row) {
	t.Helper()
	rows = convertAll(t, advice.FindStringSubmatch(conflict.Error())[1], rows)
	if _, err := learn(withTypes(), rows, never); err != nil {
		t.Errorf("after %q: %v", conflict, err)
	}
}

func convertAll(t *testing.T, list string, rows []row.Row) (converted []row.Row) {
	t.Helper()
	for _, r := range rows {
		r, err := NewConverter(mustParse(t, list)).Convert(r)
		if err != nil {
			t.Fatal(err)
		}
		converted = append(converted, r)
	}
	return converted
}

func TestDeclaredTypesAreKeptWhileValuesFit(t *testing.T) {
	for _, c := range []struct{ declared, texts, want string }{
		{"int32", "1 null", "int32"},
		{"int32", "1 2147483648", "int"},
		{"int", "1 2.5", "float"},
		{"float32", "0.1 16777216", "float32"},
		{"float32", "0.123456789", "float"},
		{"decimal(12,2)", "1 2.500", "decimal(12,2)"},
		{"decimal(12,2)", "1.234", "decimal(13,3)"},
		{"date", "null", "date"},
		{"date", `"soon"`, "text"},
		{"list<int32>", "[] [1]", "list<int32>"},
	} {
		column := mustParse(t, "c="+c.declared)[0]
		rows := jsonRows(t, c.texts)
		checkLearnt(t, withTypes(column), rows, "c="+c.want)
		rows[len(rows)-1].Columns.Types = []*model.Type{column.Type}
		checkLearnt(t, withTypes(), rows, "c="+c.want)
	}
	checkLearnt(t, withTypes(&model.Column{Name: "c", Type: uintType(64)}), jsonRows(t, "18446744073709551615"), "c=uint64")
	dictionary := &model.Type{Kind: kindMap, Fields: mustParse(t, "key=text,value=int32")}
	checkLearnt(t, withTypes(&model.Column{Name: "m", Type: dictionary}), jsonRows(t, `{"a":1,"m":{"x":1}} {"m":{"y":2}}`), "m=map<text,int32>,a=int")
	checkLearnt(t, withTypes(), convertAll(t, "u.n=decimal(9,2),u.l.x=int32", jsonRows(t, `{"u":{"a":1,"n":"1.5","l":[{"x":1}]}}`)),
		"u=struct<a:int,n:decimal(9,2),l:list<struct<x:int32>>>")
}

func TestAnEmptyCellConflictsWithNothing(t *testing.T) {
	checkLearnt(t, withTypes(), []row.Row{single(cell(""))}, "c=text")
	checkLearnt(t, withTypes(), []row.Row{single(cell("")), single(row.IntValue(1))}, "c=int")
}

func TestTimestampsAreSettled(t *testing.T) {
	for texts, want := range map[string]*model.Type{
		`null`:                             timestampType(6, false),
		`"2024-01-02" "9999-12-31T10:00"`:  timestampType(6, false),
		`"2024-01-02T10:00+01:00"`:         timestampType(6, true),
		`"2024-01-02T10:00:00.000000001Z"`: timestampType(9, true),
	} {
		schema, err := learn(withTypes(mustParse(t, "c=timestamp")...), convertAll(t, "c=timestamp", jsonRows(t, texts)), always)
		if err != nil || !proto.Equal(schema.Columns[0].Type, want) {
			t.Errorf("%s gives %v, %v", texts, schema, err)
		}
	}
	checkLearnt(t, withTypes(), convertAll(t, "c=timestamp", jsonRows(t, `"2024-01-02T10:00Z" "2024-01-02T10:00"`)), "!a zone…no zone…f:1…f:2")
	checkLearnt(t, withTypes(), convertAll(t, "c=timestamp", jsonRows(t, `"2024-01-02T10:00:00.000000001" "9999-12-31"`)), "!1677 to 2262…f:1…f:2")
	checkLearnt(t, withTypes(), []row.Row{single(row.DateValue(1)), single(row.TimestampValue(1, 0, false))}, "c=timestamp")
}

func TestNamesAloneNeverConflict(t *testing.T) {
	d := &model.Describing{Known: model.SchemaOf("z")}
	checkLearnt(t, d, jsonRows(t, `{"b":1} {"a":{"x":1},"b":"x","z":1}`), "z=unknown,b=unknown,a=unknown")
}

func TestLimits(t *testing.T) {
	var dictionaries, wide []row.Row
	for i := range 3 {
		var names []string
		for key := range row.MaxColumns / 2 {
			names = append(names, fmt.Sprint("k", i, "-", key))
		}
		object := rowtest.Struct(names, slices.Repeat([]row.Value{row.IntValue(1)}, len(names))...)
		dictionaries = append(dictionaries, single(rowtest.Struct([]string{"counts"}, object)))
		wide = append(wide, rowOf(object))
	}
	if _, err := learn(withTypes(), dictionaries[:2], never); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	checkLearnt(t, withTypes(), dictionaries, `!more than 20000 columns…field "c.counts"…as JSON, add --types c.counts=text`)
	checkLearnt(t, &model.Describing{}, wide, "!more than 20000 columns…--columns")

	deep := row.IntValue(1)
	for range row.MaxDepth {
		deep = rowtest.List(deep)
	}
	checkLearnt(t, withTypes(), []row.Row{single(deep)}, "c="+strings.Repeat("list<", row.MaxDepth)+"int"+strings.Repeat(">", row.MaxDepth))
	checkLearnt(t, withTypes(), []row.Row{single(rowtest.List(deep))}, `!column "c" nests more than 100 deep at f:1`)
}

func TestRowsOfOneSchemaGiveItBack(t *testing.T) {
	for seed := range uint64(300) {
		g := rowtest.New(seed)
		want := g.Schema(3)
		if got, err := learn(withTypes(), g.Rows(want, 10), always); err != nil || !proto.Equal(got, want) {
			t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want)
		}
	}
}

// relatedType returns a type that often may share a column with t.
func relatedType(g rowtest.Generator, t *model.Type) *model.Type {
	if t.Kind >= kindList {
		related := &model.Type{Kind: t.Kind}
		for i, field := range t.Fields {
			if t.Kind == kindMap && i == 0 {
				related.Fields = append(related.Fields, field)
			} else if t.Kind != kindStruct || g.IntN(4) > 0 {
				related.Fields = append(related.Fields, &model.Column{Name: field.Name, Type: relatedType(g, field.Type)})
			}
		}
		return related
	}
	for {
		other := g.Type(0)
		if _, ok := Widen(t, other); ok || g.IntN(200) == 0 {
			return other
		}
	}
}

func TestTheResultDoesNotDependOnTheDivision(t *testing.T) {
	learnt := 0
	for seed := range uint64(1000) {
		g := rowtest.New(seed)
		table := &model.Type{Kind: kindStruct, Fields: g.Schema(2).Columns}
		d := withTypes()
		if g.IntN(2) == 0 {
			d = withTypes(relatedType(g, table).Fields...)
		}
		var rows []row.Row
		for range 4 {
			file := g.Rows(&model.Schema{Columns: relatedType(g, table).Fields}, 3)
			if g.IntN(2) == 0 {
				file[0].Columns.Types = nil
			}
			rows = append(rows, file...)
		}
		want, wantErr := learn(d, rows, never)
		got, err := learn(d, rows, func() bool { return g.IntN(3) == 0 })
		// Of several conflicts, each task reports the first that it meets.
		if !proto.Equal(got, want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("seed %d: divided, %v, %v; whole, %v, %v", seed, got, err, want, wantErr)
		}
		if err == nil {
			learnt++
		}
	}
	if learnt < 300 || learnt > 950 {
		t.Errorf("%d of 1000 tables have a schema, which leaves one outcome hardly tested", learnt)
	}
}

func TestALearntTypeHoldsEveryNumber(t *testing.T) {
	g := rowtest.New(1)
	for range 5000 {
		var rows []row.Row
		for range 3 {
			v := g.NonNull(rowtest.OneOf(g, intType(16), intType(64), uintType(64), decimalType(3, 2), decimalType(18, 20), floatType(32), floatType(64)))
			if g.IntN(2) == 0 {
				v = fromJSON(t, v.String())
			}
			rows = append(rows, single(v))
		}
		if schema, err := learn(withTypes(), rows, always); err == nil {
			for _, r := range rows {
				checkHolds(t, schema.Columns[0].Type, r.Values[0])
			}
		}
	}
}

func TestARowThatShowsNothingNewIsCheap(t *testing.T) {
	r := jsonRows(t, `{"a":1,"b":0.30000000000000004,"c":{"x":["y"],"z":123456789012345678901234567890}}`)[0]
	l, places := NewLearner(withTypes()), 0
	place := func() string {
		places++
		return "f:1"
	}
	allocations := testing.AllocsPerRun(10, func() {
		if err := l.Add(r, place); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 || places != 1 {
		t.Errorf("%v allocations for a row, and %d calls of place in all", allocations, places)
	}
}

func TestADamagedSummaryIsRefused(t *testing.T) {
	l := NewLearner(withTypes())
	if err := l.Add(convertAll(t, "u.a=int", jsonRows(t, `{"u":{"a":1},"l":["x"]}`))[0], func() string { return "f:1" }); err != nil {
		t.Fatal(err)
	}
	summary := l.AppendSummary(nil)
	for end := range summary {
		if NewLearner(withTypes()).Merge(summary[:end]) == nil {
			t.Errorf("%d of %d bytes are accepted", end, len(summary))
		}
	}
	summary[0]++
	if err := NewLearner(withTypes()).Merge(summary); !matches("", err, "!version 2") {
		t.Error(err)
	}
}
