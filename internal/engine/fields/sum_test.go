package fields

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func add(t *testing.T, s *Sum, text string) {
	t.Helper()
	n, err := ParseNumber([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s.Add(n)
}

func result(t *testing.T, s *Sum) string {
	t.Helper()
	text, err := s.Append([]byte("="))
	if err != nil {
		t.Fatal(err)
	}
	return string(text[1:])
}

// sumInGroups adds up the numbers as a random tree, whose partial sums travel packed or as text.
func sumInGroups(t *testing.T, r *rand.Rand, numbers []string) *Sum {
	t.Helper()
	total := new(Sum)
	if len(numbers) == 1 {
		add(t, total, numbers[0])
		return total
	}
	cut := 1 + r.IntN(len(numbers)-1)
	left, right := sumInGroups(t, r, numbers[cut:]), sumInGroups(t, r, numbers[:cut])
	if r.IntN(2) == 0 {
		total.AddPacked(new(Sum).MergePacked(left.AppendPacked(nil), right.AppendPacked(nil)))
		return total
	}
	for more := true; more; {
		var text []byte
		text, more = right.TakePartial(nil)
		add(t, left, string(text))
	}
	return left
}

func TestSumsAgreeWithMathBigHoweverTheyAreGrouped(t *testing.T) {
	var inOrder Sum
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 5))
		mostDigits, exponents := []int{2, 9, 18, 19, 60}[r.IntN(5)], r.IntN(3) == 0
		var numbers []string
		want, decimals := new(big.Rat), 0
		inOrder.Reset()
		for range 1 + r.IntN(30) {
			text := randomNumber(r, mostDigits, exponents)
			numbers = append(numbers, text)
			add(t, &inOrder, text)
			want.Add(want, value(text))
			_, fraction, _ := strings.Cut(text, ".")
			decimals = max(decimals, len(fraction))
		}
		got := result(t, &inOrder)
		if grouped := result(t, sumInGroups(t, r, numbers)); grouped != got {
			t.Fatalf("%q: got %s in order, and %s in groups", numbers, got, grouped)
		}
		if !strings.Contains(strings.Join(numbers, ""), "e") {
			if got != want.FloatString(decimals) {
				t.Fatalf("%q: got %s, want %s", numbers, got, want.FloatString(decimals))
			}
			continue
		}
		nearest, _ := want.Float64()
		if f, _ := strconv.ParseFloat(got, 64); f != nearest {
			t.Fatalf("%q: got %s, want %v", numbers, got, nearest)
		}
	}
}

func TestSumsAtTheEdges(t *testing.T) {
	nines := strings.Repeat("9", MaxDigits)
	for numbers, want := range map[string]string{
		"-9223372036854775807 -1":     "-9223372036854775808",
		"-9223372036854775807 -1 0.5": "-9223372036854775807.5",
		"9223372036854775807 1 -1.0":  "9223372036854775807.0",
		"-0.10 0.1 -0":                "0.00",
		"-1e-999 0":                   "0",
		// Partial sums may be longer than any number that can be read.
		strings.Repeat(nines+" ", 9) + "0.5 " + strings.Repeat("-"+nines+" ", 9): "0.5",
		strings.Repeat("-"+nines+"."+nines+" ", 10):                              "-" + nines + "9." + nines[1:] + "0",
	} {
		for seed := range uint64(20) {
			sum := sumInGroups(t, rand.New(rand.NewPCG(seed, 6)), strings.Fields(numbers))
			if got := result(t, sum); got != want {
				t.Fatalf("%.60s: got %s, want %s", numbers, got, want)
			}
		}
	}
}

// Packed sums lie in shuffle files, so a job that resumes under another version needs the same bytes.
func TestPackedSumsAreStable(t *testing.T) {
	var sum Sum
	add(t, &sum, "-184467440737095516.16")
	add(t, &sum, "5e-1")
	want := "\x03" + "\x02\x00" + "\x32\x00\x00\x00\x00\x00\x00\x00" + "\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	if got := sum.AppendPacked(nil); string(got) != want || !IsPacked(got) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAddingDoesNotAllocate(t *testing.T) {
	var one, scratch Sum
	total, packed := one.AppendPacked(make([]byte, 0, 64)), make([]byte, 0, 64)
	numbers := [][]byte{[]byte("7"), []byte("19.99"), []byte("0.12345678901234568"), []byte("-1.5e-30"), []byte("89014103211118510720")}
	allocations := testing.AllocsPerRun(100, func() {
		for _, text := range numbers {
			n, _ := ParseNumber(text)
			one.Reset()
			one.Add(n)
			total = scratch.MergePacked(total, one.AppendPacked(packed))
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations a round", allocations)
	}
}
