package graph

import (
	"fmt"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// The tests of package chain cover all that flags can ask for. These are of graphs that are no chain.

func table(names ...string) *Input {
	found := &format.Inspection{Schema: model.SchemaOf(names...), Known: format.ColumnNames}
	return &Input{Name: "table", Rows: true, Files: []File{{Path: "table", Inspection: found}}}
}

func TestAResultMayHaveSeveralReaders(t *testing.T) {
	b := &Builder{}
	in := table("k", "v", "unused")
	k, v := Name{Text: "k"}, Name{Text: "v"}
	rows := b.Copy(testkit.Must(b.Select(Read(in), []Name{k, v})))
	b.Copy(rows) // Nothing reads this one.
	sum := Aggregate{Function: model.Aggregate_FUNCTION_SUM, Of: v}
	totals := testkit.Must(b.Group(rows, Grouping{Key: []SortKey{{Name: Name{Text: "K"}}}, Aggregates: []Aggregate{sum}}))
	g := b.Write(testkit.Must(b.Join(rows, totals, Join{On: []Pair{{k, k}}})), format.TableInfo{Needs: format.ColumnNames})
	g.SetSplits(in, 3, 2)

	var got []string
	for _, s := range g.Steps {
		for _, source := range s.Sources {
			got = append(got, fmt.Sprint(s.Name, " ", source.Step, source.FirstSplit, source.Splits, source.Rows.Columns))
		}
	}
	testkit.Equal(t, got, []string{"copy 0 3 2 [k v]", "aggregate 1 0 0 [k v]", "join 1 0 0 [k v]", "join 2 0 0 [k sum_v]"})
	testkit.Equal(t, g.Columns.Names(), []string{"k", "v", "sum_v"})
	testkit.Equal(t, g.Used(in), []string{"k", "v"})
}

func TestOperationsLeaveTheirArgumentsAlone(t *testing.T) {
	b := &Builder{}
	rows := Read(table("k", "v"))
	testkit.Must(b.Select(rows, []Name{{Text: "K"}}))
	testkit.Must(Cast(rows, []*model.Column{{Name: "v", Type: &model.Type{Kind: model.Type_KIND_DATE}}}))
	testkit.Equal(t, rows.Schema().String(), model.SchemaOf("k", "v").String())
}

func TestUninspectedFilesMayHaveOtherColumns(t *testing.T) {
	in := table("k")
	testkit.Equal(t, Read(in).Lacks("late"), true)
	in.Uninspected = true
	testkit.Equal(t, Read(in).Lacks("late"), false)
}
