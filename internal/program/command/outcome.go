package command

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Statuses that bash gives a meaning.
const (
	cannotExecute = 126
	notFound      = 127
	signalled     = 128 // plus the signal's number
	brokenPipe    = signalled + int(syscall.SIGPIPE)
)

const sigpipeAdvice = "if that is because the next program stopped reading, as head does, " +
	"let this one die of SIGPIPE, or put `sed -n 1,10p` in the place of `head`"

const mayFailAdvice = "write `|| true` after a program that may fail"

// outcome is what is known of a run whose shell has ended.
type outcome struct {
	*Command
	dir     string
	reports *reports
	stderr  stderrHints
	// pathHint is set if the job has replaced the PATH.
	pathHint string
}

// failure is a program and its bad status. The zero program is the shell itself.
type failure struct {
	program
	status int
	// earlier is set outside the last pipeline.
	earlier bool
}

// problem says why the command failed, given the status of its shell. It returns nil if the command succeeded.
func (o outcome) problem(status int) error {
	failures, explained := o.failuresIn(wholeCommand, status)
	shellFailed := status != 0 && !explained
	stoppedShort := status == 0 && !o.script.singleProgram && o.endedEarly(wholeCommand)
	if shellFailed || stoppedShort {
		failures = []failure{{status: status}}
	}
	failures = append(o.earlierFailures(), failures...)
	if len(failures) == 0 {
		return nil
	}
	// One failure causes others: downstream by bad input, and upstream by a broken pipe.
	if o.stderr.brokenPipe {
		slices.Reverse(failures)
	}
	if i := slices.IndexFunc(failures, failure.didNotStart); i > 0 {
		failures[0], failures[i] = failures[i], failures[0]
	}
	var messages []string
	for _, f := range failures {
		messages = append(messages, o.describe(f))
	}
	if o.stderr.brokenPipe && len(failures) == 1 && failures[0].piped {
		messages[0] += ": " + sigpipeAdvice
	}
	if slices.ContainsFunc(failures, func(f failure) bool { return f.earlier && !f.didNotStart() }) {
		messages[len(messages)-1] += "; " + mayFailAdvice
	}
	return &model.Problem{
		Class: model.Problem_CLASS_FAILED, Command: o.text, Message: strings.Join(messages, "; also "),
		DidNotStart: failures[0].didNotStart(),
	}
}

// failuresIn returns the programs that failed in the last pipeline of a scope that ended with status. explained is
// false if the scope's report does not account for that status.
func (o outcome) failuresIn(scope, status int) (failures []failure, explained bool) {
	last := o.reports.last[scope]
	statuses, explained := last.programStatuses(status)
	for i, status := range statuses {
		p := last.programs[i]
		if p.scope != wholeCommand {
			if inner, explained := o.failuresIn(p.scope, status); explained {
				failures = append(failures, inner...)
				continue
			}
			if status == 0 && o.endedEarly(p.scope) {
				failures = append(failures, failure{program: p})
			}
		}
		if !o.succeeded(p, status) {
			failures = append(failures, failure{program: p, status: status})
		}
	}
	return failures, explained
}

// endedEarly reports whether a scope neither came to its end nor chose to leave before that.
func (o outcome) endedEarly(scope int) bool {
	if len(o.reports.last[scope].statuses) > 0 {
		return false
	}
	exits := o.reports.subshellExits
	if scope == wholeCommand {
		exits = o.reports.shellExits
	}
	// An error can also strike within a file that is sourced, or in the arguments of exec.
	return exits <= 0 || o.stderr.unbound
}

func (o outcome) succeeded(p program, status int) bool {
	if o.accepts != nil {
		return o.accepts(status) && (o.stderr.shellError == "" || !failure{status: status}.didNotStart())
	}
	if status == 0 || status == brokenPipe {
		return true
	}
	if o.mayBeFromShell(p, status) {
		return false
	}
	return status == 1 && p.isGrep() || slices.ContainsFunc(p.names, func(name string) bool {
		return o.okExits[okExit{name, status}] || o.okExits[okExit{path.Base(name), status}]
	})
}

// mayBeFromShell reports whether a status may be bash's own, for a program that it could not start.
func (o outcome) mayBeFromShell(p program, status int) bool {
	return status == 1 && p.mayNotStart && o.stderr.shellError != ""
}

// earlierFailures returns the first few failures outside the last pipeline.
func (o outcome) earlierFailures() []failure {
	const most = 3
	failures := slices.DeleteFunc(slices.Clone(o.reports.earlier), o.succeededEarlier)
	return failures[:min(len(failures), most)]
}

func (o outcome) succeededEarlier(f failure) bool {
	if f.status == 1 && f.isPredicate() {
		return !o.mayBeFromShell(f.program, f.status)
	}
	for ok := range o.okExits {
		if f.compound && ok.status == f.status {
			return true // The status may be that of any program within it.
		}
	}
	return o.succeeded(f.program, f.status)
}

func (f failure) didNotStart() bool { return f.status == cannotExecute || f.status == notFound }

func (o outcome) describe(f failure) string {
	message := fmt.Sprintf("exit status %d", f.status)
	if f.label != "" && (f.earlier || !o.script.singleProgram) {
		message += " from `" + f.label + "`"
	}
	if f.status == 0 {
		return message + ", but bash stopped before the end of the command"
	}
	if f.status > signalled {
		if name := unix.SignalName(syscall.Signal(f.status - signalled)); name != "" {
			message += ": killed by " + name
		}
	}
	// A flawed script may start all the same: `#!/usr/bin/awk -f` with a CR has awk look for a file of that name.
	why := cmp.Or(diagnoseFile(o.dir, f.name()), diagnoseShellScript(o.dir, f.shellScript))
	if f.didNotStart() {
		why = cmp.Or(why, o.diagnoseShellError(), o.diagnoseEnv())
	}
	if f.status == notFound {
		why = cmp.Or(why, o.pathHint) // A script may have called the missing program.
	}
	if why != "" {
		message += ": " + why
	}
	return message
}
