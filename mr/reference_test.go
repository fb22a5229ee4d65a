package mr_test

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func byNumber(a, b string) int { return cmp.Compare(number(a), number(b)) }

func total(values []string) []string {
	sum := 0
	for _, value := range values {
		sum += number(value)
	}
	return []string{strconv.Itoa(sum)}
}

func joined(values []string) []string { return []string{strings.Join(values, ",")} }

func wrappedSum(t *mr.Task, key []byte, values iter.Seq[[]byte]) error { return mr.Sum(t, key, values) }

func byLength(dst, _, value []byte) []byte { return append(dst, byte(len(value))) }

func joinedByLength(values []string) []string {
	slices.SortStableFunc(values, func(a, b string) int { return len(a) - len(b) })
	return joined(values)
}

// Each step comes with what it should make of one key's values, given in input order.
var references = map[string]struct {
	step mr.Step
	want func(values []string) []string
}{
	"no reduce":             {mr.Step{}, slices.Clone[[]string]},
	"join":                  {mr.Step{Reduce: join}, joined},
	"own combiner":          {mr.Step{Combine: join, Reduce: join}, joined},
	"sum":                   {mr.Step{Combine: mr.Sum, Reduce: mr.Sum}, total},
	"wrapped sum":           {mr.Step{Combine: wrappedSum, Reduce: wrappedSum}, total},
	"sum, then own reducer": {mr.Step{Combine: mr.Sum, Reduce: wrappedSum}, total},
	"sum by fields":         {mr.Step{Fields: &mr.Fields{}, Reduce: mr.Sum}, total},
	"min":                   {mr.Step{Reduce: mr.Min}, func(v []string) []string { return []string{slices.MinFunc(v, byNumber)} }},
	"max":                   {mr.Step{Reduce: mr.Max}, func(v []string) []string { return []string{slices.MaxFunc(v, byNumber)} }},
	"first":                 {mr.Step{Reduce: mr.First}, func(v []string) []string { return v[:1] }},
	"ordered values":        {mr.Step{OrderValues: byLength, Reduce: join}, joinedByLength},
	"then by": {mr.Step{Fields: &mr.Fields{ThenBy: "2n"}}, func(v []string) []string {
		return slices.SortedStableFunc(slices.Values(v), byNumber)
	}},
}

// randomInput returns files of `key value` lines, and the values of each key in input order.
func randomInput(r *rand.Rand) (files map[string]string, values map[string][]string, size int) {
	keys := make([]string, 1+r.IntN(1<<r.IntN(10)))
	for i := range keys {
		keys[i] = strings.Repeat("k", r.IntN(3)*r.IntN(12))
		for range r.IntN(5) {
			keys[i] += []string{"\x00", "\x01", "a", "b", "\xff"}[r.IntN(5)]
		}
	}
	files, values = map[string]string{}, map[string][]string{}
	for i := range r.IntN(4) {
		var text strings.Builder
		for range r.IntN(1 << r.IntN(12)) {
			key, value := keys[r.IntN(1+r.IntN(len(keys)))], strconv.Itoa(r.IntN(400)-100)
			values[key] = append(values[key], value)
			text.WriteString(key + " " + value + "\n")
		}
		files[strconv.Itoa(i)] = text.String()
		size += text.Len()
	}
	return files, values, size
}

func TestEngineEqualsReference(t *testing.T) {
	for name, reference := range references {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(25) {
				r := rand.New(rand.NewPCG(seed, uint64(len(name))))
				files, values, size := randomInput(r)
				step := reference.step
				step.Map = cutAtSpace
				config := mrtest.Config{
					Input: files, Reducers: 1 + r.IntN(5), TotalOrder: r.IntN(2) == 0,
					SplitSize: int64(1 + size/(1+r.IntN(8))), Memory: 1 << (10 + r.IntN(12)),
				}
				result, err := mrtest.Run(t.Context(), oneStep(step), config)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				var want strings.Builder
				for _, key := range slices.Sorted(maps.Keys(values)) {
					for _, value := range reference.want(values[key]) {
						fmt.Fprintf(&want, "%s\t%s\n", key, value)
					}
				}
				got := result.Output()
				if !config.TotalOrder {
					got = testkit.MergeParts(t, result.Parts)
				}
				if got != want.String() || len(result.Parts) != config.Reducers {
					t.Fatalf("seed %d: %d parts hold\n%.500q, want %d with\n%.500q", seed, len(result.Parts), got, config.Reducers, want.String())
				}
			}
		})
	}
}

func TestWordsEqualsFieldsFunc(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	const spaces = " \t\n\v\f\r"
	for range 20000 {
		text, density := make([]byte, r.IntN(260)), 1+r.IntN(1<<r.IntN(8))
		for i := range text {
			text[i] = byte(r.Uint32())
			if r.IntN(density) == 0 {
				text[i] = spaces[r.IntN(len(spaces))]
			}
		}
		want := bytes.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(spaces, c) })
		if got := slices.Collect(mr.Words(text)); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("Words(%q) = %q, want %q", text, got, want)
		}
		for word := range mr.Words(text) {
			if cap(word) != len(word) {
				t.Fatalf("appending to %q would overwrite the text", word)
			}
			break
		}
	}
}
