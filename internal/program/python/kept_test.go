package python

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Python cannot hold the integer, so the job succeeds only if that stays in the child.
func TestRowsThatAreOnlyFilteredOrKeyedDoNotPassThroughPython(t *testing.T) {
	huge := `{"huge":` + strings.Repeat("9", 100_001)
	j := job{result: `rows.filter(lambda r: r["n"] > 1)`, files: []string{huge + `,"n":2}` + "\n" + `{"n":1}`}}
	wantLines(t, j.succeed(t).lines, huge+`,"n":2}`)
	j.result = `sheaf.Dataset(rows.distinct(key=lambda r: -r["n"])._node.parents[0])` // only the map of distinct
	wantParts(t, j.succeed(t).lines[0], huge+`,"n":2,`, `:-2}`)
}

func TestKeptRowsAreWhatPythonWouldHaveSentBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []string{`null`, `true`, `-0`, `1.50`, `1e2`, `12345678901234567890123`, `""`, `"é\udc80"`, `[1.0,{"a":null}]`, `{}`}
	var input strings.Builder
	for n := range 6000 {
		// From the middle on, a column that the functions look at and change may be a list.
		seen := values[random.IntN(len(values)-2+2*(n/3000))]
		fmt.Fprintf(&input, `{"c%d":%s,"seen":%s,"n":%d}`+"\n", random.IntN(3), values[random.IntN(len(values))], seen, n)
	}
	const code = `
def keep(row):
    if type(row["seen"]) is list:
        row["seen"].append(1)
    assert not (picky and row["n"] % 1000 == 7)
    return row["n"] % 3
def key(row):
    return str(row["seen"])
def opaque(function):
    return lambda *row: function(*row)
def first(key, rows):
    yield from rows
`
	for _, c := range []struct {
		result string
		bad    int64
	}{
		{`rows.filter(use(keep))`, 0},
		{`rows.filter(use(keep)).group_by(key=use(key)).reduce(first)`, 0},
		{`rows.filter(use(keep))`, 10},
	} {
		run := func(use string) outcome {
			code := fmt.Sprintf("%suse = %s\npicky = %d", code, use, c.bad)
			return job{code: code, result: c.result, files: []string{input.String()}, badRecords: c.bad}.succeed(t)
		}
		kept, whole := run("lambda function: function"), run("opaque")
		wantLines(t, kept.lines, whole.lines...)
		if len(kept.lines) < 3990 || len(kept.rejected) != len(whole.rejected) || (len(kept.rejected) > 0) != (c.bad > 0) {
			t.Errorf("%v: %d rows, and %d and %d bad ones", c, len(kept.lines), len(kept.rejected), len(whole.rejected))
		}
	}
}
