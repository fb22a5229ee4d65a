//go:build linux

package chaos

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// linger begins every command. It notes the attempt, and keeps it in flight for a second or so at no cost in CPU.
const linger = `echo "$JOB $SHEAF_TASK $SHEAF_ATTEMPT $PPID $$ ${PWD#"$SCRATCH"/}" >>"$BOX/starts"
tenths=$((7 + RANDOM % 9))
[ -e "$BOX/calm" ] || sleep $((tenths / 10)).$((tenths % 10))
`

// A task is one run of a command, with the ids of the worker's child and of the command's shell.
type task struct {
	job           *expectedJob
	name, attempt string
	child, shell  int
	worker        *node
}

// A taskLog follows what linger notes.
type taskLog struct {
	lines   *bufio.Reader
	partial string
	// ran holds all that have started, and running those of them that have not ended.
	ran, running []task
}

func (l *taskLog) open(r *run) {
	r.s.Write("box/starts", "")
	file, err := os.Open(r.s.Path("box/starts"))
	r.must(err)
	r.t.Cleanup(func() { file.Close() })
	l.lines = bufio.NewReader(file)
}

func (l *taskLog) update(r *run) {
	for {
		text, err := l.lines.ReadString('\n')
		l.partial += text
		if err != nil {
			break
		}
		var t task
		var number int
		var dir string
		_, err = fmt.Sscan(l.partial, &number, &t.name, &t.attempt, &t.child, &t.shell, &dir)
		r.must(err)
		// A command whose scratch has just been wiped does not know where it is.
		if i := slices.IndexFunc(r.workers, func(n *node) bool { return strings.HasPrefix(dir, n.name+"/") }); i >= 0 {
			t.job, t.worker = r.jobs[number], r.workers[i]
			l.ran, l.running = append(l.ran, t), append(l.running, t)
		}
		l.partial = ""
	}
	l.running = slices.DeleteFunc(l.running, func(t task) bool { return !harness.Alive(t.shell) })
}

// inFlight returns the running tasks that match, on workers that no fault has yet been aimed at.
func (r *run) inFlight(match func(task) bool) []task {
	return slices.DeleteFunc(slices.Clone(r.tasks.running), func(t task) bool { return !t.worker.well() || !match(t) })
}
