package rows_test

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
	"github.com/sheaf-mr/sheaf/mr/rows"
)

func run(t *testing.T, config mrtest.Config, steps ...mr.Step) (string, error) {
	if config.Input == nil {
		config.Input = sales
	}
	result, err := mrtest.Run(t.Context(), mr.Job{Name: "job", Steps: steps}, config)
	if err != nil {
		return "", err
	}
	return result.Output(), nil
}

func want(t *testing.T, expected string, config mrtest.Config, steps ...mr.Step) {
	t.Helper()
	if got, err := run(t, config, steps...); err != nil || got != expected {
		t.Errorf("got %q and %v, want %q", got, err, expected)
	}
}

// each returns an Input whose map cannot fail.
func each(use func(*mr.Task, rows.Row), columns ...string) rows.Input {
	return rows.Input{Columns: columns, Map: func(t *mr.Task, r rows.Row) error {
		use(t, r)
		return nil
	}}
}

func passOn(t *mr.Task, r rows.Row) { r.Emit(t) }

// firstOfKey reads only some of a key's rows, and uses the key after them.
func firstOfKey(t *mr.Task, key rows.Row, group iter.Seq[rows.Row]) error {
	var first rows.Value
	for r := range group {
		first = r.Get("product").Clone()
		break
	}
	for range group {
		break
	}
	key.Emit(t, first)
	return nil
}

func TestAJobOnLinesLinksNoTableFormat(t *testing.T) {
	for example, linked := range map[string]bool{"invertedindex": false, "visits": true} {
		packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../examples/"+example).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"parquet", "format/csv", "format/jsonl"} {
			if strings.Contains(string(packages), name) != linked {
				t.Errorf("whether %s links %s should be %v", example, name, linked)
			}
		}
	}
}

func TestValuesKeepTheirKindsThroughStepsAndParquet(t *testing.T) {
	at := time.Date(1969, 12, 31, 23, 30, 0, 5000, time.FixedZone("", -3600))
	values := []rows.Value{
		rows.Null("null"), rows.Bool("bool", true), rows.Int("int", math.MinInt64), rows.Decimal("decimal", -1250, 2),
		rows.Float("float", 0.5), rows.Text("text", "a\n\tb"), rows.Bytes("bytes", []byte{0xfe, '\n'}),
		rows.Date("date", at), rows.Timestamp("timestamp", at),
		rows.List("list", rows.Int("", 1), rows.Null("")), rows.Struct("struct", rows.Text("a", []byte("b"))),
	}
	emit := mr.Step{Input: each(func(t *mr.Task, _ rows.Row) { rows.Emit(t, values...) }), Output: rows.Output{Top: 1}}
	describe := mr.Step{MapOnly: true, Input: each(func(t *mr.Task, r rows.Row) {
		for v := range r.All() {
			if v.Kind().String() != v.Name() {
				t.Emit([]byte(v.Name()+" is "+v.Kind().String()), nil)
			}
			t.Emit(v.Bytes(), nil)
		}
	})}
	const expected = "\ntrue\n-9223372036854775808\n-12.50\n0.5\na\n\tb\n\xfe\n\n1969-12-31\n1970-01-01T00:30:00.000005Z\n[1,null]\n{\"a\":\"b\"}\n"
	file, err := run(t, mrtest.Config{Format: "parquet"}, emit)
	if err != nil {
		t.Fatal(err)
	}
	want(t, expected, mrtest.Config{Input: map[string]string{"a.parquet": file}}, describe)
	want(t, expected, mrtest.Config{}, emit, describe)
}

func TestConversionsAreExactOrFail(t *testing.T) {
	text := func(s string) rows.Value { return rows.Text("c", s) }
	got := func(v any, err error) string {
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint("=", v, ";")
	}
	for _, c := range [][2]string{
		{got(text(" 12.0").Int()), "=12;"},
		{got(text("9223372036854775808").Int()), "out of range"},
		{got(text("1,5").Float()), "--decimal-comma"},
		{got(rows.Null("c").Int()), `the column "c" is null`},
		{got(rows.Bool("c", true).Int()), "not a number"},
		{got(rows.Float("c", 0.1).Decimal(2)), "=10;"},
		{got(text("0.125").Decimal(2)), "3 digits after the point"},
		{got(text("92233720368547758.07").Decimal(2)), "=9223372036854775807;"},
		{got(text("92233720368547758.08").Decimal(2)), "does not fit"},
		{got(text("1").Decimal(19)), "the scale is 19"},
		{got(rows.Int("c", 1<<53+1).Float()), "lose digits"},
		{got(text("Yes").Bool()), "=true;"},
		{got(text("2024-01-31 01:00+02:00").Time()), "=2024-01-30 23:00:00 +0000 UTC;"},
		{got(text("01/02/2024").Time()), "ISO 8601"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestEmittedValuesReplaceOrAddColumns(t *testing.T) {
	change := each(func(t *mr.Task, r rows.Row) {
		if r.Get("a").IsNull() {
			r.Emit(t, r.Get("b").As("c"), rows.Int("d", 1), rows.Int("d", 2))
		} else {
			r.Emit(t, rows.Int("b", 0))
		}
	})
	config := mrtest.Config{Input: map[string]string{"in.csv": "a,B\n1,x\n,y\n2,z\n"}}
	want(t, "a,B,c,d\n1,0,,\n,y,y,2\n2,0,,\n", config, mr.Step{Input: change, Output: rows.Output{}})
}

func TestGroupingDoesNotDependOnHowTheInputIsCut(t *testing.T) {
	for _, size := range []int64{1, 0} {
		want(t, "region,product\nnorth,rye\nsouth,rye\n", mrtest.Config{SplitSize: size, Memory: size, Reducers: 3, TotalOrder: true},
			mr.Step{Output: rows.Output{Key: "region", ThenBy: "price:n", Reduce: firstOfKey}})
		want(t, "product\noats\n", mrtest.Config{SplitSize: size}, mr.Step{Output: rows.Output{Reduce: firstOfKey}})
	}
}

func TestFlagsApplyToTheLastStep(t *testing.T) {
	totals := mr.Step{Input: each(passOn), Output: rows.Output{Key: "region", Aggregate: "n=sum(quantity)"}}
	want(t, "product,n\noats,4\nrye,13\n", mrtest.Config{Key: "product"}, totals)
	want(t, "region,n\nsouth,3\n", mrtest.Config{ThenBy: "n", Top: 1}, totals, mr.Step{Output: rows.Output{}})
	want(t, "max_n\n14\n", mrtest.Config{Aggregate: "max(n)"}, totals, mr.Step{Output: rows.Output{}})
}

func TestStepsOnLinesTakeAndMakeRows(t *testing.T) {
	want(t, "oats\tnorth\nrye\tnorth\nrye\tsouth\n", mrtest.Config{Columns: "product,region"}, mr.Step{})
	want(t, `{"product":"oats","n":4}`+"\n"+`{"product":"rye","n":13}`+"\n",
		mrtest.Config{Columns: "product,quantity", OutputColumns: "product,n", Types: "n=int", Format: "jsonl"},
		mr.Step{Fields: &mr.Fields{}, Reduce: mr.Sum})
	want(t, "north\t2\nsouth\t1\n", mrtest.Config{}, mr.Step{Output: rows.Output{Key: "region", Aggregate: "count"}}, mr.Step{})
}

func TestMistakesAreNamed(t *testing.T) {
	emitsRows := mr.Step{Input: each(passOn), Output: rows.Output{}}
	reduces := mr.Step{Output: rows.Output{Key: "region", Reduce: firstOfKey}}
	for _, c := range []struct {
		want   string
		config mrtest.Config
		step   mr.Step
	}{
		{want: `"prize"`, step: mr.Step{Input: each(passOn, "prize")}},
		{want: `"prize"`, step: mr.Step{Input: rows.Input{Columns: []string{"prize"}, AllColumns: true}}},
		{want: `"price" is not in Input.Columns`, step: mr.Step{Input: each(func(_ *mr.Task, r rows.Row) { r.Get("price") }, "region")}},
		{want: `no row has the column "regoin"`, step: mr.Step{Input: each(passOn), Output: rows.Output{Key: "regoin"}}},
		{want: `no row has the column "prize"`, config: mrtest.Config{Aggregate: "sum(prize)"}, step: emitsRows},
		{want: "has no rows.Output", step: mr.Step{Input: each(passOn)}},
		{want: "rows.Emit", step: mr.Step{Input: each(func(t *mr.Task, _ rows.Row) { t.Emit(nil, nil) }), Output: rows.Output{}}},
		{want: `"north" is text, and not a list`, step: mr.Step{Input: each(func(_ *mr.Task, r rows.Row) {
			for range r.Get("region").Elements() {
				t.Error("text has an element")
			}
		})}},
		{want: `lists "a" twice`, step: mr.Step{Input: each(passOn, "a", "a")}},
		{want: "Input excludes Map", step: mr.Step{Input: rows.Input{}, Blocks: true}},
		{want: "Output excludes Combine", step: mr.Step{Output: rows.Output{}, Reduce: mr.Sum}},
		{want: "MapOnly excludes", step: mr.Step{Output: &rows.Output{Key: "region"}, MapOnly: true}},
		{want: "only one of", step: mr.Step{Output: rows.Output{Top: 1, Aggregate: "count"}}},
		{want: "--top", config: mrtest.Config{Top: 1}, step: mr.Step{}},
		{want: "--top", config: mrtest.Config{Top: 1}, step: mr.Step{Output: rows.Output{Aggregate: "count"}}},
		{want: "takes no --aggregate", config: mrtest.Config{Aggregate: "count"}, step: mr.Step{Output: rows.Output{Top: 1}}},
		{want: "takes no --top", config: mrtest.Config{Top: 1}, step: reduces},
		{want: "takes no --aggregate", config: mrtest.Config{Aggregate: "count"}, step: reduces},
		{want: "takes no --key", config: mrtest.Config{Key: "product"}, step: reduces},
		{want: "--reducers 0", config: mrtest.Config{MapOnly: true}, step: reduces},
		{want: "takes no --columns", config: mrtest.Config{Columns: "price"}, step: mr.Step{Input: each(passOn, "region")}},
		{want: "takes no --output-columns", config: mrtest.Config{OutputColumns: "a"}, step: emitsRows},
	} {
		_, err := run(t, c.config, c.step)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if problem, ok := errors.AsType[*model.Problem](err); ok && problem.Class != model.Problem_CLASS_PERMANENT {
			t.Errorf("this would be tried again: %v", err)
		}
	}
}

func TestARowAllocatesNothing(t *testing.T) {
	const count = 20_000
	input := "a,b,c,d,e,f,g,When,price\n" + strings.Repeat("1,2,3,4,5,6,true,2024-01-31T10:00:00Z,12.5\n", count)
	var buffer []byte
	convert := func(t *mr.Task, r rows.Row) error {
		n, errInt := r.Get("a").Int()
		f, errFloat := r.Get("price").Float()
		b, errBool := r.Get("g").Bool()
		cents, errDecimal := r.Get("price").Decimal(2)
		at, errTime := r.Get("when").Time()
		buffer = r.Get("b").Append(buffer[:0])
		r.Emit(t, rows.Int("a", n), rows.Float("x", f), rows.Bool("y", b), rows.Decimal("z", cents, 2),
			rows.Timestamp("at", at), rows.Text("b", buffer), rows.Text("s", "s"))
		return errors.Join(errInt, errFloat, errBool, errDecimal, errTime)
	}
	reduce := func(t *mr.Task, key rows.Row, group iter.Seq[rows.Row]) error {
		for r := range group {
			if err := convert(t, r); err != nil {
				return err
			}
		}
		key.Emit(t)
		return nil
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := run(t, mrtest.Config{Input: map[string]string{"in.csv": input}, Format: "jsonl"},
		mr.Step{Input: rows.Input{Map: convert}, Output: rows.Output{Key: "a", Reduce: reduce}})
	runtime.ReadMemStats(&after)
	if lines := strings.Count(got, "\n"); err != nil || lines != count+1 {
		t.Fatalf("got %d lines and %v", lines, err)
	}
	if allocations := after.Mallocs - before.Mallocs; allocations > count/4 {
		t.Errorf("%d rows took %d allocations", count, allocations)
	}
}
