package command

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// stderrBuffer bounds what is held of one line. A longer line is passed on in parts.
const stderrBuffer = 8 << 10

// stderrHints is what stderr tells of why a command failed.
type stderrHints struct {
	// shellError is the last message from the shell itself.
	shellError string
	// envError is the first message from env(1), which finds the interpreter of many scripts.
	envError string
	// brokenPipe is set if a program that ignores SIGPIPE, as Python does, seems to have lost its reader.
	brokenPipe bool
	// unbound is set if `set -u` has ended a shell.
	unbound bool
}

// readStderr acts on the reporter: lines and passes the others on, until the end.
func (r Run) readStderr(stderr io.Reader) (hints stderrHints) {
	lines := bufio.NewReaderSize(stderr, stderrBuffer)
	atStart, reported := true, false
	for {
		part, err := lines.ReadSlice('\n')
		if atStart {
			reported = r.report(part)
			head := part[:min(len(part), model.MaxMessage/4)]
			switch {
			case bytes.HasPrefix(head, []byte(shellName+": ")):
				hints.shellError = string(head)
			case hints.envError == "" && bytes.HasPrefix(bytes.TrimPrefix(head, []byte("/usr/bin/")), []byte("env: ")):
				hints.envError = string(head)
			}
		}
		if !reported && len(part) > 0 {
			hints.brokenPipe = hints.brokenPipe || bytes.Contains(part, []byte("roken pipe")) || bytes.Contains(part, []byte("EPIPE"))
			hints.unbound = hints.unbound || bytes.HasSuffix(part, []byte(": unbound variable\n"))
			if r.Stderr != nil {
				_, _ = r.Stderr.Write(part) // a lost log must not fail the task
			}
		}
		atStart = err == nil
		if !atStart && !errors.Is(err, bufio.ErrBufferFull) {
			return hints
		}
	}
}

// report acts on a reporter: line. A malformed one counts as ordinary text, so that its author gets to see it.
func (r Run) report(line []byte) bool {
	if r.Report != nil {
		return r.Report(line)
	}
	if text, ok := bytes.CutPrefix(line, []byte("reporter:status:")); ok {
		if r.Status != nil {
			r.Status(string(bytes.TrimRight(text[:min(len(text), model.MaxMessage)], "\r\n")))
		}
		return true
	}
	text, ok := bytes.CutPrefix(line, []byte("reporter:counter:"))
	if !ok || len(line) == stderrBuffer {
		return false
	}
	group, rest, _ := strings.Cut(string(text), ",")
	comma := strings.LastIndexByte(rest, ',')
	n, err := strconv.ParseInt(strings.TrimSpace(rest[comma+1:]), 10, 64)
	if group == "" || comma <= 0 || err != nil {
		return false
	}
	if r.Count != nil {
		r.Count(group, rest[:comma], n)
	}
	return true
}
