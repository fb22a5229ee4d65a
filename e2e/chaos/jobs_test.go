//go:build linux

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A jobKind is a command of sheaf, and what it must make of its input: lines of the form "KEY TAB NUMBER".
type jobKind struct {
	name  string
	args  []string
	parts int
	// pipeline, if set, is the file for -f.
	pipeline string
	// python, if set, is the file of a Python job.
	python string
	// tables, if set, makes a job of rows. It turns the input into the files for -i and --join.
	tables func(input []string) (left, right string)
	// withFiles makes the job of files_test.go, which is checked there.
	withFiles bool
	// incremental makes the job of reuse_test.go.
	incremental bool
	// pause comes between two jobs. It keeps those whose tasks do not linger from using up the CPU.
	pause span
	// replaces says that the output holds an earlier result, with more parts.
	replaces bool
	// fix is added to the command once the job has failed of its bug.
	fix []string
	// check compares the parts' lines with a sequential computation, and returns the counters that go with them.
	check func(input, output []string) (counters map[string]int64, err error)
}

var jobKinds = []*jobKind{
	{name: "sums", parts: 3, check: checkSums, args: []string{"--mapper", linger + countingMapper, "--reducer", linger + summingReducer}},
	{name: "unsteady", parts: 3, check: checkUnsteady, args: []string{"--mapper", linger + unsteadyMapper, "--reducer", linger + "cat"}},
	{name: "overwrite", parts: 2, check: checkSorted, replaces: true,
		args: []string{"--overwrite", "--total-order", "--key", "0", "--mapper", linger + "cat", "--reducer", linger + "cat"}},
	{name: "fixed", parts: 3, check: checkSums, fix: []string{"--reducer", linger + summingReducer},
		args: []string{"--mapper", linger + countingMapper, "--reducer", buggyReducer}},
	{name: "pipeline", parts: 3, check: checkSums, pipeline: fmt.Sprintf(threeSteps, countingMapper, linger+"cat", linger+summingReducer)},
	{name: "rows", parts: 3, check: checkTeams, tables: salesAndTeams, args: []string{
		"--on", "key", "--columns", "team,number", "--mapper", linger + countingMapper, "--output-columns", "team,number",
		"--key", "team", "--aggregate", "count,sum(number)", "--format", "parquet"}},
	{name: "files", parts: 2, withFiles: true, args: []string{
		"--columns", "key,number", "--mapper", keepingMapper, "--output-columns", "key,number",
		"--partition-by", "key", "--format", "csv", "--max-bad-records", "3"}},
	{name: "python", parts: 3, check: checkSums, python: pythonSums, pause: span{1, 2}},
	{name: "wordcount", parts: 2, check: checkWords, pause: span{4, 8}, args: []string{"wordcount"}},
	{name: "sort", parts: 3, check: checkSorted, pause: span{4, 8}, args: []string{"sort"}},
	{name: "incremental", parts: 2, check: checkSums, incremental: true,
		args: []string{"--incremental", "--mapper", linger + countingMapper, "--reducer", linger + summingReducer}},
}

// threeSteps has one file that many tasks read, a map alone, and a later total order.
const threeSteps = `steps:
  - {mapper: %q, reducers: 1}
  - {mapper: %q, reducers: 0}
  - {reducer: %q, total-order: true}
`

const countingMapper = `lines=0
while read -r line; do echo "$line"; lines=$((lines + 1)); done
echo "reporter:counter:chaos,lines,$lines" >&2`

// summingReducer also writes each key's numbers in the order in which they came.
const summingReducer = `keys=0 last=
flush() { if [ -n "$last" ]; then printf '%s\t%d\t%s\n' "$last" "$sum" "$all"; keys=$((keys + 1)); fi; }
while read -r key number; do
	if [ "$key" != "$last" ]; then flush; last=$key sum=0 all=; fi
	sum=$((sum + number)) all=$all+$number
done
flush
echo "reporter:counter:chaos,keys,$keys" >&2`

// buggyReducer fails its last task. What the others write and count must not outlast the fix.
const (
	theBug       = "this is the bug"
	buggyReducer = `if [ "$SHEAF_TASK" = reduce/2 ]; then sleep 0.2; echo ` + theBug + ` >&2; exit 1; fi
cat; echo reporter:counter:chaos,keys,1000 >&2`
)

func checkSums(input, output []string) (map[string]int64, error) {
	sums, all := map[string]int{}, map[string]string{}
	for _, line := range input {
		key, text, _ := strings.Cut(line, "\t")
		number, _ := strconv.Atoi(text)
		sums[key] += number
		all[key] += "+" + text
	}
	var want []string
	for key, sum := range sums {
		want = append(want, fmt.Sprintf("%s\t%d\t%s", key, sum, all[key]))
	}
	return map[string]int64{"chaos.lines": int64(len(input)), "chaos.keys": int64(len(sums))}, same(sorted(output), sorted(want))
}

// unsteadyMapper marks every line, and a counter, with a number that no other run of it has.
const unsteadyMapper = `mark=$$$RANDOM
while read -r line; do printf '%s\t%s\t%s\n' "$line" "$SHEAF_TASK" "$mark"; done
echo "reporter:counter:chaos,marks,$mark" >&2`

// checkUnsteady wants all parts, and the counter, to have been made from the same run of each map task.
func checkUnsteady(input, output []string) (map[string]int64, error) {
	marks := map[string]int64{}
	var bare []string
	var sum int64
	for _, line := range output {
		var key, number, task string
		var mark int64
		if _, err := fmt.Sscan(line, &key, &number, &task, &mark); err != nil {
			return nil, fmt.Errorf("the line %q: %w", line, err)
		}
		if earlier, ok := marks[task]; !ok {
			marks[task], sum = mark, sum+mark
		} else if earlier != mark {
			return nil, fmt.Errorf("it mixes two runs of %s, marked %d and %d", task, earlier, mark)
		}
		bare = append(bare, key+"\t"+number)
	}
	return map[string]int64{"chaos.marks": sum}, same(sorted(bare), sorted(input))
}

func checkSorted(input, output []string) (map[string]int64, error) {
	return nil, same(output, sorted(input))
}

func checkWords(input, output []string) (map[string]int64, error) {
	counts := map[string]int{}
	for word := range strings.FieldsSeq(strings.Join(input, "\n")) {
		counts[word]++
	}
	var want []string
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		want = append(want, fmt.Sprintf("%s\t%d", word, counts[word]))
	}
	return nil, same(sorted(output), want)
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

func same(got, want []string) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("it has %q where a sequential run has %q", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("it has %d lines, and a sequential run has %d", len(got), len(want))
	}
	return nil
}
