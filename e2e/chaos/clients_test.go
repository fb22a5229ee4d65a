//go:build linux

package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

const (
	mapTasks     = 5
	linesPerTask = 20
	lineBytes    = len("key00\t1000\n")
)

// A lane is a user who runs one kind of job, time after time, and types the same command again when it is cut short.
type lane struct {
	kind *jobKind
	rng  *rand.Rand
	job  *expectedJob
	// due is when the next command may start.
	due time.Time
}

// A expectedJob is one output, and the commands that it takes to finish it.
type expectedJob struct {
	*jobKind
	output  string
	shuffle string
	input   []string
	command []string
	// place holds the output.
	place  place
	watch  watcher
	rounds rounds

	client *harness.Process
	// tries counts the clients. The last may have been killed, or have started in the calm.
	tries           int
	killed, inCalm  bool
	fixed, finished bool
}

func (r *run) tend(l *lane) {
	if l.job == nil {
		if len(r.blows) == faultsPerRun || time.Now().Before(l.due) {
			return
		}
		l.job = r.newJob(l)
		if l.job == nil {
			return
		}
	}
	j := l.job
	r.look(j)
	switch {
	case j.rounds.due:
		if r.outputsFull == 0 {
			r.beginRound(j, l.rng)
		}
	case j.client == nil && time.Now().After(l.due):
		r.note("run %s", j.output)
		j.client, j.killed, j.inCalm = r.cluster.StartClient(j.command...), false, r.calm
		j.tries++
	case j.client != nil && j.client.Ended():
		r.note("the client of %s ended with status %d", j.output, j.client.ExitStatus())
		j.finished = r.sawItThrough(j) && (!j.incremental || r.endRound(j))
		j.client, l.due = nil, time.Now().Add(span{0.2, 1}.pick(l.rng))
		if j.finished {
			l.job, l.due = nil, time.Now().Add(j.pause.pick(l.rng))
		}
	}
}

// newJob returns nil while the outputs' disk is full.
func (r *run) newJob(l *lane) *expectedJob {
	if r.outputsFull > 0 {
		return nil
	}
	name := fmt.Sprintf("%s-%d", l.kind.name, len(r.jobs))
	j := &expectedJob{jobKind: l.kind, output: "out/" + name}
	j.shuffle = []string{"shared", "workers", "workers"}[l.rng.IntN(3)]
	if j.incremental {
		j.shuffle = "shared"
	}
	j.input = randomLines(l.rng, mapTasks*linesPerTask)
	places := []place{sandbox{r.s, r.t}, sandbox{r.s, r.t}, r.bucket}
	source := places[l.rng.IntN(len(places))]
	j.place = places[l.rng.IntN(len(places))]
	if j.tables != nil { // So that slowJoins holds up its maps, and half the time its reducers.
		source = r.bucket
		if l.rng.IntN(2) == 0 {
			j.place, j.shuffle = r.bucket, "shared"
		}
	}
	j.command = slices.Concat([]string{"run", "--json"}, j.writeInput(source, "in/"+name), []string{"-o", j.place.locate(j.output),
		"--split-size", fmt.Sprint(linesPerTask*lineBytes, "B"), "--reducers", strconv.Itoa(j.parts),
		"--shuffle", j.shuffle,
		"--env", fmt.Sprint("JOB=", len(r.jobs)), "--env", "BOX=" + r.s.Path("box"), "--env", "SCRATCH=" + r.s.Path("scratch"),
	}, j.args)
	if j.pipeline != "" {
		r.s.Write(name+".yaml", j.pipeline)
		j.command = slices.Insert(j.command, 1, "-f", r.s.Path(name+".yaml"))
	}
	if j.python != "" {
		r.s.Write(name+".py", j.python)
		j.command = slices.Insert(j.command, 1, r.s.Path(name+".py"))
	}

	if j.replaces {
		for i := range j.parts + 2 {
			j.place.Write(j.output+"/"+partName(i), "an earlier result\n")
		}
		j.place.Write(j.output+"/"+success, "")
	}
	j.watch = j.place.watch(j.output)
	r.jobs = append(r.jobs, j)
	return j
}

func randomLines(rng *rand.Rand, n int) (lines []string) {
	for range n {
		lines = append(lines, fmt.Sprintf("key%02d\t%d", rng.IntN(30), 1000+rng.IntN(9000)))
	}
	return lines
}

// writeInput returns the flags that name what it has written.
func (j *expectedJob) writeInput(source place, name string) []string {
	if j.incremental {
		j.rounds = rounds{source: source, inputDir: name}
		for _, lines := range slices.Backward(slices.Collect(slices.Chunk(j.input, linesPerTask))) {
			j.addFile(lines)
		}
		return []string{"-i", source.locate(name)}
	}
	if j.withFiles {
		source.Write(name+".csv", withBadRows(j.input))
		return []string{"-i", source.locate(name + ".csv")}
	}
	if j.tables == nil {
		source.Write(name, strings.Join(j.input, "\n")+"\n")
		return []string{"-i", source.locate(name)}
	}
	left, right := j.tables(j.input)
	source.Write(name+".csv", left)
	source.Write(name+".jsonl", right)
	return []string{"-i", source.locate(name + ".csv"), "--join", source.locate(name + ".jsonl")}
}

// sawItThrough judges a client that has ended. Under faults it may stop early for a few reasons, and else for none.
func (r *run) sawItThrough(j *expectedJob) bool {
	exit, says := j.client.ExitStatus(), j.client.Stderr()
	var status harness.Status
	if text := j.client.Stdout(); text != "" && exit != harness.Killed {
		r.must(json.Unmarshal([]byte(text), &status))
	}
	switch {
	case exit == 0 && status.State == "succeeded":
		r.checkFinished(j, status.Counters)
		return true
	case exit == 2 && j.tries > 1 && strings.Contains(says, "already exists, and is finished"):
		return true // It ended while no client was there. Like every job, it is checked at the end.
	case exit == harness.Killed && j.killed:
	case exit == 1 && strings.Contains(says, theBug) && !j.fixed:
		j.command, j.fixed = slices.Concat(j.command[:len(j.command)-len(j.fix)], j.fix), true
	case exit == 2 && strings.Contains(says, "no leader answers"): // Even in the calm, coordinators may be slow to come back.
	case j.inCalm:
		r.t.Fatalf("with no fault left, the client of %s ended with status %d:\n%s", j.output, exit, says)
	case exit == 1 && status.State == "failed": // judge looks into the cause
	case exit == 2 && strings.Contains(says, noSpace):
	default:
		r.t.Fatalf("the client of %s ended with status %d:\n%s", j.output, exit, says)
	}
	return false
}

// checkFinished wants the right parts and counters, and nothing else in the output.
func (r *run) checkFinished(j *expectedJob, counters map[string]int64) {
	r.look(j)
	var want map[string]int64
	var err error
	switch {
	case j.withFiles:
		err = checkFiles(j.input, j.place.Contents(j.output+"/"))
	case j.incremental:
		want, err = j.verify(r.keptParts(j))
	default:
		want, err = j.verify(j.place.Parts(j.output))
	}
	if err != nil {
		r.t.Fatalf("%s is wrong: %v", j.output, err)
	}
	if !maps.Equal(counters, want) {
		r.t.Fatalf("%s has the counters %v, want %v", j.output, counters, want)
	}
}

func (j *expectedJob) verify(parts []string) (counters map[string]int64, err error) {
	if len(parts) != j.parts {
		return nil, fmt.Errorf("it has %d parts, not %d", len(parts), j.parts)
	}
	if j.tables != nil {
		if parts, err = parquetAsLines(parts); err != nil {
			return nil, err
		}
	}
	text, whole := strings.CutSuffix(strings.Join(parts, ""), "\n")
	if !whole {
		return nil, fmt.Errorf("it does not end with a whole line: %q", text)
	}
	return j.check(j.input, strings.Split(text, "\n"))
}

// look checks the parts whenever _SUCCESS has arrived, without waiting for any client to say so.
func (r *run) look(j *expectedJob) {
	arrived, _, err := j.watch.news()
	for arrived && err == nil {
		wrong := j.peek()
		var changed bool
		if arrived, changed, err = j.watch.news(); !changed && err == nil {
			err = wrong
		}
	}
	if err != nil {
		r.t.Fatalf("%s has %s, but %v", j.output, success, err)
	}
}

// peek checks a result whose job may not have cleaned up yet.
func (j *expectedJob) peek() error {
	if !j.withFiles {
		_, err := j.verify(j.place.peek(j.output, j.suffix()))
		return err
	}
	files := j.place.Contents(j.output + "/")
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, jobsDir) })
	return checkFiles(j.input, files)
}
