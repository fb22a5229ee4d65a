// Package display writes what people read: plans, progress, summaries and reports.
// All of it passes through terminal.Escape, so no text of a job or its user can drive the terminal.
// It only formats the records that it is given, and never calls a coordinator or reads a job's files.
package display

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// A Printer writes to one stream. It drops write errors, since a job goes on when nobody reads its messages.
type Printer struct {
	// SpoolDir is the directory that holds the outputs which go to stdout.
	SpoolDir string
	// OmitKeepHint stops failure reports from suggesting --keep-finished and --max-bad-records, for a command that lacks them.
	OmitKeepHint bool
	// OutputIsTemporary says that the result goes to stdout, and the rest of the job's output is deleted.
	OutputIsTemporary bool

	w        io.Writer
	terminal bool
	// workDir matches the current directory at the start of a path.
	workDir *regexp.Regexp
	// cluster says that jobs run on a cluster. clusterFlag is added to the commands that messages suggest.
	cluster     bool
	clusterFlag string
	// slurm says that the job runs in an allocation.
	slurm bool
	// bars is set while a job's progress is drawn.
	bars atomic.Pointer[bars]
}

// New returns a Printer that shows paths relative to the current directory.
func New(w io.Writer) *Printer {
	p := &Printer{w: w}
	if f, ok := w.(*os.File); ok {
		p.terminal = term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	}
	if dir, err := os.Getwd(); err == nil && utf8.ValidString(dir) {
		p.workDir = regexp.MustCompile(`(^|\s)` + regexp.QuoteMeta(dir+"/") + `(\S)`)
	}
	return p
}

// Linef writes one line.
func (p *Printer) Linef(format string, args ...any) {
	_, _ = io.WriteString(p.w, terminal.Escape(fmt.Sprintf(format, args...))+"\n")
}

// OnCluster says that jobs run on a cluster. file is what --cluster named, or "" if the environment did.
func (p *Printer) OnCluster(file string) {
	p.cluster = true
	if file != "" {
		p.clusterFlag = " --cluster " + p.Argument(file)
	}
}

// OnSlurm says that the job runs in an allocation.
func (p *Printer) OnSlurm() { p.slurm = true }

// Hintf writes a line that suggests a command.
func (p *Printer) Hintf(format string, args ...any) {
	p.Linef("%s", p.addClusterFlag(fmt.Sprintf(format, args...)))
}

var jobCommand = regexp.MustCompile("`sheaf (cluster status|jobs|status|wait|logs|cancel|retry|replay)\\b[^`]*")

// addClusterFlag adds the user's --cluster to each command that text suggests, so that it works when pasted.
func (p *Printer) addClusterFlag(text string) string {
	return jobCommand.ReplaceAllStringFunc(text, func(command string) string {
		if p.slurm && strings.HasPrefix(command, "`sheaf retry") { // Otherwise it would run the job on the login node.
			return command + " --slurm"
		}
		return command + p.clusterFlag
	})
}

// Error writes why a command ended.
func (p *Printer) Error(err error) {
	if p.terminal {
		_, _ = io.WriteString(p.w, "\r") // over the echo of a Ctrl-C
	}
	p.block("sheaf: ", p.addClusterFlag(p.relative(err.Error())))
}

// Warning writes a warning of any number of lines.
func (p *Printer) Warning(text string) {
	for _, line := range lines("Warning: " + text) {
		p.Notef("%s", line)
	}
}

// block writes text after a label, and lines up its later lines with the first.
func (p *Printer) block(label, text string) {
	for _, line := range lines(text) {
		p.Linef("%s", strings.TrimRight(label+line, " "))
		label = strings.Repeat(" ", len(label))
	}
}

// andMore ends a list with the number of its entries that were not shown, if there are any.
func (p *Printer) andMore(indent string, total int64, shown int) {
	if more := total - int64(shown); more > 0 {
		p.Linef("%sand %s more", indent, humanize.Comma(more))
	}
}

// relative shortens the paths in text that lie under the current directory.
func (p *Printer) relative(text string) string {
	if p.workDir == nil {
		return text
	}
	return p.workDir.ReplaceAllString(text, "$1$2")
}

var plainWord = lazy.Regexp(`^[\pL\pN_./:@%+=,-]+$`)

// Argument is a path or a job's id as it must be typed in a shell, in the current directory.
func (p *Printer) Argument(path string) string {
	path = p.relative(path)
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return ShellWord(path)
}

// ShellWord quotes text, unless a shell would take it as it is.
func ShellWord(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func lines(text string) []string {
	return strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

// excerpt keeps at most the first head and the last tail lines of text.
func excerpt(text string, head, tail int) string {
	all := lines(text)
	if len(all) > head+tail+1 {
		all = append(append(all[:head:head], "…"), all[len(all)-tail:]...)
	}
	return strings.Join(all, "\n")
}

// Count is a number with its noun, as in "1 file" and "20,000 files".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// duration rounds to what a person can use: "40ms", "1.2s", "3m20s".
func duration(d time.Duration) string {
	d = max(d, time.Millisecond)
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// series joins words, as in "a, b and c".
func series(words []string) string {
	if len(words) == 0 {
		return "nothing"
	}
	return english.WordSeries(words, "and")
}
