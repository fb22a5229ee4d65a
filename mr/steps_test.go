package mr_test

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

// Each of these passes on the order of its input, or something that a reader of parts would drop.
var chainable = []mr.Step{
	{MapOnly: true},
	{MapOnly: true, Map: func(t *mr.Task, rec mr.Record) error {
		t.Emit(slices.Concat(rec.Value, []byte("\r")), nil)
		return nil
	}},
	{MapOnly: true, Map: func(t *mr.Task, rec mr.Record) error {
		if bytes.HasPrefix(rec.Value, []byte("1")) {
			t.Emit(rec.Value, nil)
		}
		return nil
	}},
	{Reducers: 1, Fields: &mr.Fields{Key: "2"}},
	{Reducers: 3, TotalOrder: true, Fields: &mr.Fields{Key: "1r"}},
	{Reducers: 4, Fields: &mr.Fields{}, Reduce: func(t *mr.Task, key []byte, values iter.Seq[[]byte]) error {
		n := 0
		for value := range values {
			n++
			t.Emit(key, fmt.Appendf(nil, "%d\t%s", n%5, value))
		}
		return nil
	}},
}

func TestStepsGiveTheBytesOfSeparateJobs(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for i := range random.IntN(300) {
			fmt.Fprintf(&text, "%d\t%d\t%d\n", random.IntN(30), random.IntN(9), i)
		}
		run := func(input string, steps ...mr.Step) string {
			result, err := mrtest.Run(t.Context(), mr.Job{Name: "chain", Steps: steps},
				mrtest.Config{Input: map[string]string{"in": input}, SplitSize: 100 + random.Int64N(1000), Memory: 1 << 20})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return result.Output()
		}
		var steps []mr.Step
		want := text.String()
		for range 2 + random.IntN(3) {
			step := chainable[random.IntN(len(chainable))]
			steps, want = append(steps, step), run(want, step)
		}
		if got := run(text.String(), steps...); got != want {
			t.Fatalf("seed %d: as one job %.200q, as several %.200q", seed, got, want)
		}
	}
}

// One task writes a hundred times the lines of each of the others, so its sample is much sparser.
func TestALaterTotalOrderHasEvenParts(t *testing.T) {
	var text strings.Builder
	for i := range 400_000 {
		fmt.Fprintf(&text, "%07d\n", i)
	}
	job := mr.Job{Name: "skewed", Steps: []mr.Step{
		{Reducers: 64, Partition: func(key []byte, _ int) int {
			if string(key) < "0250000" {
				return 0
			}
			return 1 + int(key[5]-'0')*6 + int(key[6]-'0')%6
		}},
		{Reducers: 4, TotalOrder: true},
	}}
	result, err := mrtest.Run(t.Context(), job, mrtest.Config{Input: map[string]string{"in": text.String()}})
	if err != nil || result.Output() != text.String() {
		t.Fatalf("the output is not the sorted input: %v", err)
	}
	for i, part := range result.Parts {
		if share := float64(len(part)) / float64(text.Len()); share < 0.2 || share > 0.3 {
			t.Errorf("part %d has %.2f of the lines", i, share)
		}
	}
}
