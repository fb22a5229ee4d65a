package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A rejectedList counts and lists the records that an attempt sets aside. Only the map of a job with --max-bad-records
// has one. set_aside.go says how they are found.
type rejectedList struct {
	a      *Attempt
	counts model.BadRecords
	// earlier says what earlier steps have listed of this task's source.
	earlier model.EarlierReaders
	// pending holds the latest entries of the current piece, so that they can be put in order.
	pending     []rejectedEntry
	pendingSize int
	file        *spool
}

// A rejectedEntry is a line of the list. It holds nothing that may differ between attempts.
type rejectedEntry struct {
	File string `json:"file"`
	// Line counts rows in a format that has no lines, and is null for a whole file.
	Line   *int64 `json:"line"`
	Record string `json:"record"`
	// Bytes is set if the record is not UTF-8, which JSON cannot hold.
	Bytes []byte `json:"record_base64,omitempty"`
	Error string `json:"error"`

	at format.Position
}

func (a *Attempt) newRejectedList() *rejectedList {
	return &rejectedList{a: a, file: a.newSpool(), earlier: a.task.Spec.EarlierReadersOf(a.Stage(), a.source().Source)}
}

// isFinal is false in a task whose records a later one reads again, and lists.
func (l *rejectedList) isFinal() bool {
	return l.a.Stage().Kind == model.Stage_KIND_MAP && l.a.Step().Describing == nil
}

// noteRead counts the records of a piece, good or bad. piece is nil for the output of a step.
func (l *rejectedList) noteRead(piece *model.Piece, records int64) {
	l.counts.Records += records
	if piece != nil && !l.earlier.Any {
		l.counts.InputRecords += records
		l.counts.InputBytes += piece.Length
	}
}

func (l *rejectedList) addUnreadable(in *Piece, bad format.Unreadable) error {
	in.unreadable++
	if l.earlier.Alike || l.earlier.Any && !bad.Parsed {
		return nil
	}
	return l.add(in, bad.At, bad.Text, bad.Cause.Error(), "")
}

// add fails once the task alone is past the job's limit. detail is only for messages, so it may vary.
func (l *rejectedList) add(in *Piece, at format.Position, record []byte, cause, detail string) error {
	const mostPending = 4 << 20
	entry := rejectedEntry{File: in.Path, Record: string(record), Error: l.a.withoutScratchPaths(cause), at: at}
	if !utf8.Valid(record) {
		entry.Bytes = slices.Clone(record)
	}
	l.counts.Count++
	if l.counts.Example == "" {
		if err := l.describe(in, entry, detail); err != nil {
			return err
		}
	}
	if l.isFinal() {
		l.pending = append(l.pending, entry)
		l.pendingSize += len(entry.Record) + len(entry.Error)
	}
	if l.pendingSize > mostPending {
		if err := l.flush(in); err != nil {
			return err
		}
	}
	return l.a.task.Spec.CheckBadRecordsSoFar(&model.BadRecords{Count: l.counts.Count, Example: l.counts.Example})
}

func (l *rejectedList) describe(in *Piece, entry rejectedEntry, detail string) (err error) {
	const longest = 400 // The result of every map is stored.
	var line *int64
	if l.a.Stage().Kind == model.Stage_KIND_MAP {
		if line, err = in.lineInFile(entry.at); err != nil {
			return err
		}
	}
	text := entry.File
	if line != nil {
		text += fmt.Sprintf(":%d", *line)
	}
	text += ": " + entry.Error
	if detail != "" {
		text += ": " + detail
	}
	l.counts.Example = text[:min(len(text), len(entry.File)+longest, model.MaxMessage)]
	return nil
}

// flush writes the pending entries, which are of this piece.
func (l *rejectedList) flush(in *Piece) (err error) {
	slices.SortStableFunc(l.pending, func(a, b rejectedEntry) int {
		return cmp.Or(cmp.Compare(a.at.Line, b.at.Line), cmp.Compare(a.at.Row, b.at.Row))
	})
	encoder := json.NewEncoder(l.file)
	encoder.SetEscapeHTML(false)
	for _, entry := range l.pending {
		if entry.Line, err = in.lineInFile(entry.at); err != nil {
			return err
		}
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	l.pending, l.pendingSize = nil, 0
	return nil
}

// publish leaves the list in the output directory, and returns the counts for the attempt's result.
func (l *rejectedList) publish() (*model.BadRecords, error) {
	if !l.isFinal() {
		return nil, nil
	}
	if l.file.size() == 0 || l.a.OutputDir() == "" || l.a.task.Spec.Policy.GetPrintsResult() {
		return &l.counts, nil
	}
	dir := filepath.Join(l.a.OutputDir(), model.RejectedDir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, runDirError(err)
	}
	file, err := os.Create(filepath.Join(dir, l.a.RunName()+".jsonl"))
	if err != nil {
		return nil, runDirError(err)
	}
	l.counts.ListBytes, err = io.Copy(file, io.NewSectionReader(l.file, 0, l.file.size()))
	return &l.counts, runDirError(cmp.Or(err, file.Close()))
}

// lineIndex outlasts an attempt, since a child's next task is likely to be further on in the same file.
var lineIndex struct {
	sync.Mutex
	format.LineIndex
}

// lineInFile turns a position in the piece into a line of its file, or a row if that has no lines.
func (p *Piece) lineInFile(at format.Position) (*int64, error) {
	switch {
	case at.Line == 0 && at.Row == 0:
		return nil, nil
	case at.Line == 0:
		return &at.Row, nil
	case p.piece == nil:
		return &at.Line, nil
	}
	file := p.a.task.Files[p.piece.File]
	newlinesBefore := func(offset int64) (int64, error) {
		lineIndex.Lock()
		defer lineIndex.Unlock()
		return lineIndex.Before(p.a.opener(p.piece), file, offset)
	}
	if p.HasRows() {
		before, err := newlinesBefore(at.From)
		return new(before + at.Line), err
	}
	if p.Start == 0 {
		return new(file.HeaderLines + at.Line), nil
	}
	// The piece's first line follows the first newline from Start-1 on, unless the header goes further.
	before, err := newlinesBefore(p.Start - 1)
	return new(max(before+1, file.HeaderLines) + at.Line), err
}

// scratchEntry matches the name of a directory in scratch, once the path of that is gone.
var scratchEntry = regexp.MustCompile("\x00(/[^/\\s:\"']*)?")

// withoutScratchPaths replaces the attempt's private directories in a message, since each attempt has others.
func (a *Attempt) withoutScratchPaths(message string) string {
	if a.task.Scratch == "" || !strings.Contains(message, a.task.Scratch) {
		return message
	}
	return scratchEntry.ReplaceAllString(strings.ReplaceAll(message, a.task.Scratch, "\x00"), ".")
}
