package streaming

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/command"
)

// A commandRun is one run of the command that a property holds.
type commandRun struct {
	property string
	// name is $SHEAF_RUN.
	name    string
	framing framing
	feed    func(*inputWriter) error
	emit    emitter
	out     *task.Output
	// discardOutput throws the command's output and counters away.
	discardOutput bool
}

func (a *attempt) run(p commandRun) error {
	return a.InRunDir(func(outputDir string) error { return a.runWith(p, outputDir) })
}

func (a *attempt) runWith(p commandRun, outputDir string) error {
	text := a.properties.Command(p.property)
	failed := func(message string) error {
		return &model.Problem{Class: model.Problem_CLASS_FAILED, Command: text, Message: message}
	}
	words, err := argv(text, a.Task().Directory)
	if err != nil {
		return failed(err.Error())
	}
	if err := os.MkdirAll(tempDir(a.Task()), 0o700); err != nil {
		return model.AsProblem(err, model.Problem_CLASS_UNFIT)
	}
	var w inputWriter
	run := command.Run{
		Dir: a.Task().Directory, Env: a.environment(p.name, outputDir), Stderr: os.Stderr,
		Report: func(line []byte) bool { return a.report(string(line), p.discardOutput) },
		Feed: func(stdin io.Writer) error {
			w.stdin = stdin
			if err := p.feed(&w); err != nil {
				return err
			}
			return w.flush()
		},
	}
	if p.property == Mapper {
		run.Consumed = func(bytes int64) { a.unread += w.offered - bytes }
	}
	if !p.discardOutput {
		run.Drain = func(stdout io.Reader) error { return a.drain(stdout, p) }
	}
	accepts := func(status int) bool { return status == 0 || a.ignoreExitStatus }
	if err := command.Direct(text, words, accepts).Run(a.Context(), run); err != nil {
		return err
	}
	if w.leftTooMuch() {
		return failed("broken pipe: it ended with much of its input unread, which Hadoop Streaming takes for a failure")
	}
	return nil
}

func (a *attempt) drain(stdout io.Reader, p commandRun) error {
	lines := format.NewLineReader(stdout, "the output of "+a.properties.Command(p.property), format.Options{
		MaxRecord: a.Task().Spec.MaxRecord, Reading: &model.Reading{Endings: model.Reading_ENDINGS_ANY},
	})
	defer lines.Close()
	return lines.EachBlock(func(block []byte) error {
		for line := range bytes.Lines(block) {
			if err := p.emit(p.framing.cut(line[:len(line)-1])); err != nil {
				return err
			}
		}
		return p.out.Err()
	})
}

// report acts on a line of stderr. A malformed report stays in the log, where its author gets to see it.
func (a *attempt) report(line string, discardCounters bool) bool {
	progress.Note() // To Hadoop, any line is progress.
	line, ok := strings.CutPrefix(line, a.reporterPrefix)
	if !ok {
		return false
	}
	if status, ok := strings.CutPrefix(line, "status:"); ok {
		a.Status(strings.TrimSpace(status))
		return true
	}
	line, ok = strings.CutPrefix(line, "counter:")
	columns := strings.Split(strings.TrimRight(strings.TrimSpace(line), ","), ",")
	if !ok || len(columns) != 3 {
		return false
	}
	n, err := strconv.ParseInt(columns[2], 10, 64)
	if err == nil && !discardCounters {
		a.Count(strings.ReplaceAll(columns[0], ".", ","), columns[1], n)
	}
	return err == nil
}

// SplitCounter takes a counter's GROUP.NAME apart. A dot in a group is stored as a comma, which no group can hold.
func SplitCounter(counter string) (group, name string) {
	group, name, _ = strings.Cut(counter, ".")
	return strings.ReplaceAll(group, ",", "."), name
}
