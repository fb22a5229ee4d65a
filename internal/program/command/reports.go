package command

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The first word of each line that a script writes to reportFD. Numbers follow it.
const (
	// reportLast has the number of a scope's last pipeline, $? and PIPESTATUS.
	reportLast = "last"
	// reportEarlier has the same for a pipeline that is not the last.
	reportEarlier = "earlier"
	// reportMayEnd comes before a command that may end its shell on purpose, and reportDidNotEnd after one that did not.
	// Both have BASH_SUBSHELL.
	reportMayEnd    = "may-end"
	reportDidNotEnd = "went-on"
)

// reports collects the lines that a run's shell and subshells wrote to reportFD.
type reports struct {
	// last holds each scope's last pipeline.
	last map[int]report
	// earlier holds the programs of other pipelines that did not exit 0, once for each status.
	earlier []failure
	// These count the commands that could end the outermost shell or a subshell, and have not returned.
	shellExits, subshellExits int
}

// report says how a scope ended.
type report struct {
	programs []program
	// statuses holds $? and then PIPESTATUS. It is empty if the one program took the shell's place.
	statuses []int
}

// readReports reads to the end in bounded memory, since a loop may report with every turn.
func (c *Command) readReports(from io.Reader) (*reports, error) {
	r := &reports{last: map[int]report{}}
	if c.script.singleProgram {
		r.last[wholeCommand] = report{programs: c.script.pipelines[0].programs}
	}
	lines := bufio.NewScanner(from)
	for lines.Scan() {
		kind, numbers := parseReport(lines.Text())
		if len(numbers) > 0 {
			r.add(c, kind, numbers[0], numbers[1:])
		}
	}
	return r, lines.Err()
}

func parseReport(line string) (kind string, numbers []int) {
	kind, rest, _ := strings.Cut(line, " ")
	for word := range strings.FieldsSeq(rest) {
		if n, err := strconv.Atoi(word); err == nil {
			numbers = append(numbers, n)
		}
	}
	return kind, numbers
}

func (r *reports) add(c *Command, kind string, number int, statuses []int) {
	exits := &r.shellExits
	if number > 0 {
		exits = &r.subshellExits
	}
	switch {
	case kind == reportMayEnd:
		*exits++
	case kind == reportDidNotEnd:
		*exits--
	case number < 0 || number >= len(c.script.pipelines):
		// `set -e` ended the shell before its last statement.
	case kind == reportEarlier:
		r.addEarlier(c.script.pipelines[number], statuses)
	case kind == reportLast:
		// A second report of a scope comes from the trap, and holds the status of the first report's own command.
		last := c.script.pipelines[number]
		if _, seen := r.last[last.scope]; !seen {
			r.last[last.scope] = report{last.programs, statuses}
		}
	}
}

func (r *reports) addEarlier(earlier pipeline, reported []int) {
	if len(reported) == 0 {
		return
	}
	statuses, _ := report{earlier.programs, reported}.programStatuses(reported[0])
	for i, status := range statuses {
		f := failure{program: earlier.programs[i], status: status, earlier: true}
		isSame := func(other failure) bool { return other.label == f.label && other.status == status }
		if status != 0 && !f.mayFail && !slices.ContainsFunc(r.earlier, isSame) {
			r.earlier = append(r.earlier, f)
		}
	}
}

// programStatuses returns each program's status, if the report accounts for the status that its scope ended with.
func (r report) programStatuses(status int) (statuses []int, ok bool) {
	switch {
	case len(r.statuses) > 0 && r.statuses[0] != status:
		return nil, false
	case len(r.programs) == 1: // after a loop, PIPESTATUS is about something inside it
		return []int{status}, true
	case len(r.statuses) == 1+len(r.programs):
		return r.statuses[1:], true
	}
	return nil, false
}
