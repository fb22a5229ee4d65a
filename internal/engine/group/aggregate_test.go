package group

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

type records [][2][]byte

func (r *records) Next() (k, v []byte, ok bool) {
	if len(*r) == 0 {
		return nil, nil, false
	}
	next := (*r)[0]
	*r = (*r)[1:]
	return next[0], next[1], true
}

// aggregate returns count, sum, mean, min and max of the values as a JSON object, or only those that functions names.
// The first combined of the values are folded in the map.
func aggregate(functions string, combined int, values ...row.Value) (result string, err error) {
	grouping := &model.Grouping{}
	for name := range strings.FieldsSeq(functions) {
		function := model.Aggregate_Function(model.Aggregate_Function_value["FUNCTION_"+strings.ToUpper(name)])
		grouping.Aggregates = append(grouping.Aggregates, &model.Aggregate{Name: name, Function: function, Column: "x"})
	}
	g := New(&model.Step{Grouping: grouping}, 0, nil)
	var sorted records
	inPlace := false
	fold := g.Fold(func([]byte) []byte {
		if !inPlace {
			return nil
		}
		return sorted[0][1]
	})
	for i, value := range values {
		inPlace = i > 0 && i < combined
		k, v, err := g.Pack(row.Row{Columns: row.NewColumns("x"), Values: []row.Value{value}})
		if err != nil {
			return "", err
		}
		if k == nil {
			continue
		}
		if !inPlace {
			sorted = append(sorted, [2][]byte{k, bytes.Clone(v)})
		} else if sorted[0][1], err = fold.Bytes(k, sorted[0][1], v); err != nil {
			return "", err
		}
	}
	err = g.Reduce(&sorted, func(r row.Row) error {
		result += string(row.AppendObject(nil, r))
		return nil
	})
	return result, err
}

func TestAggregates(t *testing.T) {
	const all = "count sum mean min max"
	huge := strings.Repeat("9", 30)
	for _, c := range []struct {
		functions string
		values    []row.Value
		want      string
	}{
		{all, nil, `{"count":0,"sum":null,"mean":null,"min":null,"max":null}`},
		{all, []row.Value{cell(""), row.NullValue(), {}}, `{"count":0,"sum":null,"mean":null,"min":null,"max":null}`},
		{all, []row.Value{cell(""), cell("9"), cell("010"), cell(" 2 ")}, `{"count":3,"sum":21,"mean":7.0,"min":2,"max":10}`},
		{all, []row.Value{cell("0.10"), cell("0.2")}, `{"count":2,"sum":0.30,"mean":0.15,"min":0.10,"max":0.2}`},
		{"sum", []row.Value{row.DecimalValue(15, 1), row.DecimalValue(1, 4)}, `{"sum":1.5001}`},
		{"sum", []row.Value{row.FloatValue(0.1), row.FloatValue(0.2)}, `{"sum":0.3}`},
		{"sum", []row.Value{row.FloatValue(1e100), row.IntValue(1), row.FloatValue(-1e100)}, `{"sum":1.0}`},
		{"sum", []row.Value{json("0.5"), row.IntValue(9007199254740993)}, `{"sum":9007199254740993.5}`},
		{"sum max", []row.Value{row.IntValue(math.MaxInt64), row.IntValue(1)}, `{"sum":9223372036854775808,"max":9223372036854775807}`},
		{"sum", []row.Value{row.IntValue(math.MinInt64), row.IntValue(math.MinInt64)}, `{"sum":-18446744073709551616}`},
		{all, []row.Value{cell("1"), cell(huge), cell("-" + huge), cell("2")}, `{"count":4,"sum":3,"mean":0.75,"min":-` + huge + `,"max":` + huge + `}`},
		{"mean", []row.Value{cell(huge), cell("1")}, `{"mean":5e+29}`},
		{"sum max", []row.Value{row.IntValue(1), row.FloatValue(math.Inf(1))}, `{"sum":Infinity,"max":Infinity}`},
		{"sum", []row.Value{row.FloatValue(math.Inf(-1)), row.FloatValue(math.Inf(1))}, `{"sum":NaN}`},
		{"min max", []row.Value{cell("pear"), cell("apple"), text("fig")}, `{"min":"apple","max":"pear"}`},
		{"min max", []row.Value{cell("2026-01-05T10:00:00.5Z"), cell("2026-01-05 10:00:00Z"), cell("2025-12-31")},
			`{"min":"2025-12-31","max":"2026-01-05T10:00:00.5Z"}`},
		{"min max", []row.Value{cell("1.0"), cell("1.00")}, `{"min":1.0,"max":1.0}`},
	} {
		for combined := range len(c.values) + 1 {
			testkit.Equal(t, testkit.Must(aggregate(c.functions, combined, c.values...)), c.want)
		}
	}
}

func TestAnAggregateThatCouldBeWrongIsRefused(t *testing.T) {
	for _, c := range []struct {
		function string
		values   []row.Value
		want     string
	}{
		{"sum", []row.Value{cell("1,5")}, "--decimal-comma"},
		{"max", []row.Value{cell("9,5"), cell("10,2")}, "--decimal-comma"},
		{"sum", []row.Value{row.BoolValue(true)}, "not a number"},
		{"max", []row.Value{cell("$9"), cell("$10")}, "--types"},
		{"max", []row.Value{cell("12"), cell("N/A")}, "cannot be compared"},
		{"max", []row.Value{cell("2026-01-05"), cell("unknown")}, "cannot be compared"},
		{"min", []row.Value{cell("01/02/2024")}, "--types"},
		{"min", []row.Value{cell("2026-01-05T10:00:00+02:00")}, "--types"},
	} {
		_, err := aggregate(c.function, 0, c.values...)
		testkit.ErrorHas(t, err, c.function+` of "x"`, c.want)
	}
}
