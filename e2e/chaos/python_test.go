//go:build linux

package chaos

import (
	"math/rand/v2"
	"slices"
)

// pythonSums gives what checkSums wants. It lingers once in each attempt, in a shell whose parent is the warm Python
// process, so a fault that is aimed at a task's child strikes that. A counter that outlived its attempt there would show.
const pythonSums = `import functools
import os
import subprocess

import sheaf


@functools.cache
def linger(attempt):
    subprocess.run(["bash", "-c", '''` + linger + `'''], check=True)


def parse(line):
    linger(os.environ["SHEAF_ATTEMPT"])
    sheaf.count("chaos.lines")
    key, number = line.split("\t")
    return {"key": key, "number": int(number)}


def total(key, rows):
    linger(os.environ["SHEAF_ATTEMPT"])
    sheaf.count("chaos.keys")
    numbers = [row["number"] for row in rows]
    yield f"{key}\t{sum(numbers)}\t" + "".join(f"+{number}" for number in numbers)


@sheaf.job
def sums(lines: sheaf.Lines):
    return lines.map(parse).group_by("key").reduce(total)
`

const killPython = "kill Python or its command"

// strikePythonFirst opens the storm of every odd seed. The Python job is the slowest to plan, and so waits behind the
// others. Left to the deck, the storm is often over before its first task starts.
func (r *run) strikePythonFirst(possible []*fault, rng *rand.Rand) {
	if r.seed%2 == 0 || !slices.ContainsFunc(r.lanes, func(l *lane) bool { return l.kind.python != "" }) {
		return
	}
	f := possible[slices.IndexFunc(possible, func(f *fault) bool { return f.name == killPython })]
	b := &blow{fault: f, r: r, choice: rng.Int(), rng: rand.New(rand.NewPCG(rng.Uint64(), 0))}
	r.await("a Python task is in flight", b.deal)
}

func (t task) isPython() bool { return t.job.python != "" }

// ranAgain reports whether a later attempt has started the same task's code.
func (l *taskLog) ranAgain(t task) bool {
	return slices.ContainsFunc(l.ran[slices.Index(l.ran, t)+1:], func(later task) bool {
		return later.job == t.job && later.name == t.name && later.attempt != t.attempt
	})
}

func (l *taskLog) pythonReruns() (n int) {
	for _, t := range l.ran {
		if t.isPython() && l.ranAgain(t) {
			n++
		}
	}
	return n
}

var ranAgain = proof{"that attempt never won, and Python ran its task again", func(b *blow, a *audit) bool {
	return neverWon.holds(b, a) && b.r.tasks.ranAgain(b.tasks[0])
}}
