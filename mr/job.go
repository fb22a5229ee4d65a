// Package mr is for writing Sheaf jobs in Go. A job is a program whose main function calls [Main]:
//
//	func main() {
//		mr.Main(mr.Job{Name: "wordcount", Steps: []mr.Step{{
//			Map: func(t *mr.Task, rec mr.Record) error {
//				for word := range mr.Words(rec.Value) {
//					t.EmitInt(word, 1)
//				}
//				return nil
//			},
//			Combine: mr.Sum, Reduce: mr.Sum,
//		}}})
//	}
//
// Run it with `sheaf run ./myjob -i in -o out`, and test it with package mrtest. For CSV, JSON Lines and Parquet, see
// package [github.com/sheaf-mr/sheaf/mr/rows].
//
// # Who owns a slice
//
// Every slice that Sheaf passes is borrowed: it is valid until the function returns, or for a value until the next
// one is taken. Copy what you keep. [Task.Emit] copies its arguments, so they may be reused at once.
//
// # What may run twice
//
// Any task may run more than once, on any machine, and two tries may overlap. Only one try's output and counters
// are used, so effects outside Sheaf must be safe to repeat. A process runs one task at a time but several in a row,
// so keep what belongs to a task in [Task.State]. Deterministic functions give the same bytes on every run.
package mr

import (
	"fmt"
	"iter"
	"os"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
)

// A Job is a named computation over lines or rows of input.
type Job struct {
	// Name is what status and messages call the job. It is required.
	Name string
	// Params lists the settings that --param may give. Any other is refused before the job starts.
	Params []Param
	// Steps run in turn as one job, of which only the last step's result is published. Each later step maps what the
	// one before has written. --reducers and the flags that group or order apply to the last.
	Steps []Step
}

// A Param is a setting that the user gives as --param NAME=VALUE, and a task reads with [Task.Param].
type Param struct {
	Name string
	// Default is the value if the user gives none.
	Default string
	// Required refuses the job if the user gives none.
	Required bool
	// Check, if set, refuses the job by returning an error for the user's value. It runs before the job starts,
	// and again for each task.
	Check func(value string) error
}

// A Step maps lines to pairs, sorts the pairs by key, and reduces the values of each key. Every field may be left out.
type Step struct {
	// Map is called for each line of a task's input, in order. Nil emits the line as a key with no value.
	Map func(t *Task, rec Record) error
	// Blocks makes each Record hold many whole lines, each with its newline, for a Map that scans text faster in
	// bulk. Where blocks end is unspecified, and an error can then name only the file.
	Blocks bool

	// Combine shrinks a map task's output before it is stored. It gets some consecutive values of a key, and emits
	// fewer under the same key; another key fails the job. It may run any number of times, none included, also on its
	// own output and from within a call of Emit. So it must be associative, and Reduce must not care whether it ran.
	// It needs a Reduce.
	Combine Reducer
	// Reduce is called once for each key, in bytewise order. Nil writes the sorted pairs as they are.
	Reduce Reducer

	// Setup runs at the start of every task, and Flush after its last record unless it has failed. Both may emit,
	// and both run for reduce tasks too: see [Task.Stage].
	Setup, Flush func(t *Task) error

	// Reducers is the number of parts, unless --reducers is given. Zero lets it grow with the input.
	Reducers int
	// MapOnly writes what Map emits straight to the output, in input order, unless --reducers or --total-order
	// asks for a sort.
	MapOnly bool

	// Partition chooses a key's part, from 0 to parts-1, from the key alone. Nil uses a hash that never changes.
	Partition func(key []byte, parts int) int
	// TotalOrder gives each part a range of keys, so that the parts, joined by name, are sorted by key. To choose the
	// ranges, Map first runs on a sample of the input. It excludes Partition.
	TotalOrder bool
	// OrderValues is a secondary sort. It appends to dst the bytes by which a pair is ordered among those of its key,
	// and returns the result. Ties keep input order, as all values do if it is nil.
	OrderValues func(dst, key, value []byte) []byte
	// Fields, if set, takes the key from the fields of each emitted line. It excludes Partition, OrderValues and
	// Combine; [Sum] and its like still combine when they are the Reduce.
	Fields *Fields

	// Input, if set to a rows.Input, gives the step rows in place of lines. It excludes Map and Blocks.
	Input Input
	// Output, if set to a rows.Output, makes the step emit rows in place of pairs. It excludes the fields that are about
	// pairs: Combine, Reduce, Partition, OrderValues and Fields.
	Output Output
}

// Input is implemented only by [github.com/sheaf-mr/sheaf/mr/rows.Input].
type Input interface{ input() }

// Output is implemented only by [github.com/sheaf-mr/sheaf/mr/rows.Output].
type Output interface{ output() }

// Fields orders pairs as lines, `key TAB value`, by their tab-separated fields. The flags --key and --then-by
// replace its lists; a step without Fields refuses them. With no Reduce the lines are written unchanged. A Reduce
// gets the key's fields joined by tabs, and as values what follows the last of them in each line. A text field that a
// line lacks is empty, but a field that no line has fails the job.
type Fields struct {
	// Key lists the fields that form the key, such as "1,2". A field may be followed by n for numeric order and r
	// for reverse order. "0" is the whole line, and "" means "1".
	Key string
	// ThenBy lists the fields that order the lines of one key, such as "3n,4r". Ties keep input order.
	ThenBy string
}

// A Record is one line of input.
type Record struct {
	// Value is the line without its line ending, or many lines under [Step.Blocks]. With --whole-files it is
	// the file's content, and with --columns a row's fields, separated by tabs. It is borrowed.
	Value []byte
	// File is the absolute path of the file that holds it. After the first step, it names the task that wrote it.
	File string
}

// A Reducer handles the values of one key. They are streamed, so they may be larger than memory, and each is seen
// only once. It need not read them all.
type Reducer func(t *Task, key []byte, values iter.Seq[[]byte]) error

// Permanent marks an error that no retry can help, such as a malformed record, so that the job fails at once.
// Any other error, and a panic, fails only this try at the task. Permanent(nil) is nil.
func Permanent(err error) error { return task.Permanent(err) }

// Main runs the job's tasks for the `sheaf` that started this program, and never returns. In a program started
// by hand, it says how to run the job and exits with status 2.
func Main(job Job) {
	if child.Launched() {
		child.Serve(program{job})
	}
	fmt.Fprint(os.Stderr, job.usage(os.Args[0]))
	os.Exit(2)
}

func (j Job) usage(path string) string {
	text := fmt.Sprintf("%s is a Sheaf job. Run it with:\n\n    sheaf run %s -i INPUT -o OUTPUT", j.Name, path)
	for _, p := range j.Params {
		if p.Required {
			text += fmt.Sprintf(" --param %s=VALUE", p.Name)
		} else {
			text += fmt.Sprintf(" [--param %s=%q]", p.Name, p.Default)
		}
	}
	return text + "\n"
}
