package builtin

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

func TestJobs(t *testing.T) {
	const table = "b\t10\tx\na\t2\nb\t9\t\n\nb\t10\ta\n"
	pattern := func(p string) mrtest.Config { return mrtest.Config{Params: map[string]string{"pattern": p}} }
	for _, c := range []struct {
		job         string
		config      mrtest.Config
		input, want string
	}{
		{"wordcount", mrtest.Config{}, "\ufeffb a\r\n\v a\u00a0b\fb", "a\t1\na\u00a0b\t1\nb\t2\n"},
		{"sort", mrtest.Config{Reducers: 3}, table, "\na\t2\nb\t10\ta\nb\t10\tx\nb\t9\t\n"},
		{"sort", mrtest.Config{Reducers: 3, Key: "1"}, table, "\na\t2\nb\t10\tx\nb\t9\t\nb\t10\ta\n"},
		{"sort", mrtest.Config{Reducers: 3, Key: "1r", ThenBy: "2n"}, "a\t2\nb\t10\nb\t9\n", "b\t9\nb\t10\na\t2\n"},
		{"sort", mrtest.Config{Reducers: 2, Key: "2n"}, "a\t1e2\nb\t-1\nc\t9\n", "b\t-1\nc\t9\na\t1e2\n"},
		{"grep", pattern("10|^a"), table, "b\t10\tx\na\t2\nb\t10\ta\n"},
		{"grep", pattern(""), table, table},
	} {
		for _, c.config.SplitSize = range []int64{1, 7, 0} {
			c.config.Input = map[string]string{"in": c.input}
			result, err := mrtest.Run(t.Context(), Jobs[c.job], c.config)
			if err != nil {
				t.Fatal(err)
			}
			if got := result.Output(); got != c.want {
				t.Errorf("%s %+v: got %q, want %q", c.job, c.config, got, c.want)
			}
		}
	}
}

func TestGrepRefusesBadPatterns(t *testing.T) {
	for want, params := range map[string]map[string]string{"needs --param pattern": nil, "missing closing ]": {"pattern": "["}} {
		if _, err := mrtest.Run(t.Context(), grep, mrtest.Config{Params: params}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomPattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		if r.IntN(3) > 0 {
			return pick(r, "a", "b", "k", "ab", "bka", "aab", "é", "[ab]", "[a-k]", " ")
		}
		return pick(r, "", ".", "^", "$", `\b`, `\n`, `\s`, "[^a]", `\x{FFFD}`, `\xff`, `\z`, "(?s:.)", "(?m:^)", `[^\x00-\x{10FFFF}]`,
			`\B`, `\A`, "(?m:$)", `\w`, `\W`)
	}
	parts := make([]string, 1+r.IntN(4))
	for i := range parts {
		parts[i] = randomPattern(r, r.IntN(depth))
	}
	return pick(r, "(", "(?:", "(?:", "(?i:") + strings.Join(parts, pick(r, "", "|")) + ")" +
		pick(r, "", "", "", "", "", "?", "*", "+", "{2}", "{0,2}")
}

func TestMatcherEqualsRegexpLineByLine(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	ways := map[string]int{}
	for range 4000 {
		pattern := randomPattern(r, r.IntN(4))
		m, err := newMatcher(pattern)
		if err != nil {
			t.Fatal(err)
		}
		ways[fmt.Sprintf("%T %v", m.literals, m.confirm != nil)]++
		reference := regexp.MustCompile(pattern)
		for range 3 {
			var block string
			for range r.IntN(100) {
				block += pick(r, "a", "a", "b", "b", "k", "A", "\u212a", "é", "É", "\xc3", "\xff", "\ufffd", "_", "\r", " ", "\n", "\n")
			}
			want := slices.DeleteFunc(strings.Split(block, "\n"), func(line string) bool { return !reference.MatchString(line) })
			var got []string
			m.eachLine([]byte(block+"\n"), func(line []byte) { got = append(got, string(line)) })
			if !slices.Equal(got, want) {
				t.Fatalf("%q in %q: got %q, want %q", pattern, block, got, want)
			}
		}
	}
	// Either finder with and without regexp, and regexp alone.
	if len(ways) != 5 {
		t.Errorf("the patterns took only these ways: %v", ways)
	}
}

func TestAPatternWithTooManyStates(t *testing.T) {
	const pattern = `a[ab]{14}$`
	m, err := newMatcher(pattern)
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		var line []byte
		for range 40 {
			line = append(line, pick(r, "a", "b")...)
		}
		if got, want := m.confirm.match(line), line[len(line)-15] == 'a'; got != want {
			t.Fatalf("%q: got %v", line, got)
		}
	}
	if len(m.confirm.states) != maxStates {
		t.Errorf("it kept %d states, and the limit is %d", len(m.confirm.states), maxStates)
	}
}

func TestCommonPatternsSkipLines(t *testing.T) {
	for pattern, needsRegexp := range map[string]bool{
		"ERROR": false, "ERROR|FATAL": false, "(?i)timeout": false, `^func \w+`: true, `[0-9]+ms$`: true, `GET .* 50[0-9]`: true,
	} {
		if m, err := newMatcher(pattern); err != nil || m.literals == nil || m.confirm != nil != needsRegexp {
			t.Errorf("%q: got %+v, %v", pattern, m, err)
		}
	}
}

func TestNoAllocationPerLine(t *testing.T) {
	const lines = 400_000
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "line %d\n", i%50_000)
	}
	for name, job := range Jobs {
		config := mrtest.Config{Input: map[string]string{"in": text.String()}}
		if name == "grep" {
			config.Params = map[string]string{"pattern": `1|7\b`}
		}
		allocations := testing.AllocsPerRun(1, func() {
			if _, err := mrtest.Run(t.Context(), job, config); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > lines/200 {
			t.Errorf("%s: %.0f allocations for %d lines", name, allocations, lines)
		}
	}
}
