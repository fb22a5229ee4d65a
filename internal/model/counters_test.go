package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestCountersKeepTheSameNamesInAnyOrder(t *testing.T) {
	want := map[string]int64{}
	for i := range MaxCounters {
		want[fmt.Sprintf("g.%04d", i)] = 2
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		var c Counters
		for _, i := range random.Perm(4 * MaxCounters) {
			c.Add(fmt.Appendf(nil, "g.%04d", i/2), 1)
		}
		if got, dropped := c.Totals(); !dropped || !maps.Equal(got, want) {
			t.Fatalf("kept %v, dropped %v", got, dropped)
		}
	}
}

func TestACounterGoesWithItsLastTerm(t *testing.T) {
	var c Counters
	c.Merge(map[string]int64{"g.kept": 0}, false)
	replaced := map[string]int64{"g.kept": 3, "g.gone": 4}
	c.Merge(replaced, false)
	c.Subtract(replaced)
	if got, dropped := c.Totals(); dropped || !maps.Equal(got, map[string]int64{"g.kept": 0}) {
		t.Errorf("kept %v, dropped %v", got, dropped)
	}
}

func TestAddingToAKnownCounterAllocatesNothing(t *testing.T) {
	var c Counters
	name := []byte(strings.Repeat("x", MaxCounterName))
	if n := testing.AllocsPerRun(10, func() { c.Add(name, 1) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
