package program

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
)

func TestNoAllocationPerLine(t *testing.T) {
	const lines = 300_000
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "key%d\t%d\n", i/2, i)
	}
	for name, step := range map[string]*model.Step{
		"pipes":     {Mapper: "cat", Combiner: "cat", Reducer: "cat"},
		"aggregate": {Aggregate: "sum"},
		"fields":    {Key: "2nr", Aggregate: "count"},
	} {
		cost := func(input string) float64 {
			return testing.AllocsPerRun(1, func() {
				if _, _, err := run(t, programtest.Config{Step: step}, input); err != nil {
					t.Fatal(err)
				}
			})
		}
		// The end of a command lists the machine's processes, of which there may be thousands.
		if allocations := cost(text.String()) - cost("1\t1\n1\t1\n"); allocations > lines/30 {
			t.Errorf("%s: %.0f allocations for %d lines", name, allocations, lines)
		}
	}
}
