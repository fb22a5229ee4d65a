package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var (
	firstSeed = flag.Int("seed", 0, "the property test's first seed")
	seeds     = flag.Int("seeds", 27, "how many seeds the property test tries")
)

const sumByKey = `awk -F'\t' '{ sum[$1] += $2 } END { for (key in sum) print key "\t" sum[key] }'`

// A kind is a job and its sequential reference. Its input is lines of `key TAB number TAB text`.
type kind struct {
	name string
	args []string
	// want turns the input's lines into the output's.
	want func(lines []string) string
	// got puts the parts in the order of want, as far as the job leaves that order open.
	got func(t *testing.T, parts []string) string
}

var kinds = []kind{
	{"wordcount", []string{"wordcount"}, wantWords, inAnyOrder},
	{"sort", []string{"sort"}, func(lines []string) string { return unlines(slices.Sorted(slices.Values(lines))) }, joined},
	{"aggregate", []string{"--mapper", "cut -f1,2", "--aggregate", "sum"}, wantSums, inAnyOrder},
	{"reducer", []string{"--reducer", sumByKey}, wantSums, inAnyOrder},
	{"combiner", []string{"--combiner", sumByKey, "--reducer", sumByKey}, wantSums, inAnyOrder},
	{"input order", []string{"--mapper", "cat", "--reducer", "cat"}, wantByKey, testkit.MergeParts},
	{"total order", []string{"--total-order"}, wantByKey, joined},
	{"then-by", []string{"--key", "1", "--then-by", "2nr"}, func(lines []string) string {
		slices.SortStableFunc(lines, func(a, b string) int { return numberOf(b) - numberOf(a) })
		return wantByKey(lines)
	}, testkit.MergeParts},
	{"map alone", []string{"--mapper", "cat", "--reducers", "0"}, unlines, joined},
}

func TestJobsEqualASequentialReference(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		job := kinds[seed%len(kinds)]
		t.Run(fmt.Sprintf("seed %d %s", seed, job.name), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			s := harness.New(t)
			// Every kind meets input that is tiny, middling, and too large for a task's memory.
			scale := seed / len(kinds) % 3
			lines, size := writeInput(s, random, []int{random.IntN(12), random.IntN(3000), 60_000}[scale])
			splitSize, memory := 1+size/(1+random.IntN(12)), []string{"1MiB", "4MiB", "256MiB"}[random.IntN(3)]
			if scale == 2 {
				splitSize, memory = 1+size/(1+random.IntN(2)), "1MiB"
			}
			args := slices.Concat([]string{"run", "-i", "in", "--split-size", fmt.Sprintf("%dB", splitSize), "--memory", memory,
				"--reducers", strconv.Itoa(1 + random.IntN(5))}, job.args)
			t.Logf("%d lines, %q", len(lines), args)

			status := s.Status(append(args, "-o", "one", "--slots", "1")...)
			parts := s.Parts("one")
			sameText(t, "the output", job.got(t, parts), job.want(lines))
			if scale == 2 && job.name == "input order" && status.Stage("map").Spills == 0 {
				t.Error("no task spilled, so the large input proves too little")
			}

			s.Sheaf(append(args, "-o", "many", "--slots", strconv.Itoa(2+random.IntN(3)))...)
			const between = "-- next part --\n"
			sameText(t, "the output with more slots", strings.Join(s.Parts("many"), between), strings.Join(parts, between))
		})
	}
}

// writeInput saves random lines in the ways that people save files, and returns them in input order.
func writeInput(s *harness.Sandbox, random *rand.Rand, count int) (lines []string, size int) {
	pieces := []string{"a", "b", "ab", "Z", "é", "日本", "\x01", "\xf8", " ", "a-long-common-prefix-"}
	word := func(most int) (text string) {
		for range 1 + random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	files, keyPieces := 1+random.IntN(3), 1+random.IntN(6)
	for file := range files {
		var text bytes.Buffer
		if random.IntN(4) == 0 {
			text.WriteString("\ufeff")
		}
		ending := []string{"\n", "\n", "\r\n"}[random.IntN(3)]
		for range (count + file) / files {
			line := fmt.Sprintf("%s\t%d\t%s", word(keyPieces), random.IntN(200)-50, word(24))
			lines = append(lines, line)
			text.WriteString(line + ending)
		}
		saved := text.Bytes()
		if random.IntN(3) == 0 {
			saved = bytes.TrimSuffix(saved, []byte(ending))
		}
		size += len(saved)
		if random.IntN(4) == 0 {
			saved = gzipped(saved)
		}
		s.Write(fmt.Sprintf("in/%d", file), string(saved))
	}
	return lines, size
}

func gzipped(text []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(text) // a Buffer takes everything
	w.Close()
	return packed.Bytes()
}

func numberOf(line string) int {
	n, _ := strconv.Atoi(testkit.Key(line[len(testkit.Key(line))+1:]))
	return n
}

func unlines(lines []string) string { return strings.Join(append(lines, ""), "\n") }

func wantWords(lines []string) string {
	counts := map[string]int{}
	countWords(counts, unlines(lines))
	return countLines(counts)
}

func wantSums(lines []string) string {
	sums := map[string]int{}
	for _, line := range lines {
		sums[testkit.Key(line)] += numberOf(line)
	}
	return countLines(sums)
}

func wantByKey(lines []string) string {
	slices.SortStableFunc(lines, testkit.CompareKeys)
	return unlines(lines)
}

func joined(_ *testing.T, parts []string) string     { return strings.Join(parts, "") }
func inAnyOrder(_ *testing.T, parts []string) string { return sortedLines(parts...) }
