package builtin

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

// BenchmarkJobs measures the engine alone, on one core, on words with the frequencies of natural text.
func BenchmarkJobs(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	rank := rand.NewZipf(r, 1.1, 2, 1<<18)
	var text strings.Builder
	for text.Len() < 32<<20 {
		for range 1 + r.IntN(16) {
			n := rank.Uint64()
			fmt.Fprintf(&text, "%x ", n*0x9e3779b97f4a7c15>>(32+n%6*4))
		}
		text.WriteByte('\n')
	}
	for _, c := range []struct{ job, pattern string }{{job: "wordcount"}, {job: "sort"}, {"grep", "beef|face"}, {"grep", `\bdead\w+`}} {
		config := mrtest.Config{Input: map[string]string{"in": text.String()}}
		if c.pattern != "" {
			config.Params = map[string]string{"pattern": c.pattern}
		}
		b.Run(c.job+c.pattern, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				if _, err := mrtest.Run(b.Context(), Jobs[c.job], config); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
