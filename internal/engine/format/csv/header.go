package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

// usualDelimiters are those that a header can tell.
const usualDelimiters = ",;\t|"

// A header is a row that may name the columns.
type header struct {
	shape
	delimiter string
}

// readHeader chooses the header and the delimiter, and moves past the header. A file with no rows has no columns.
func (r *reader) readHeader(own string) error {
	before, err := r.readPreamble()
	if err != nil {
		return err
	}
	r.keep = true
	defer func() { r.keep = false }()
	start := r.place()
	delimiters := r.delimitersToTry(own, before)
	names := nameSet{}
	for _, name := range r.file.Wanted.GetNamed() {
		names[row.Loose(name)] = true
	}

	var surveys []survey
	for _, delimiter := range delimiters {
		s, err := r.survey(start, delimiter, names)
		if err != nil {
			return err
		}
		if len(s.rows) == 0 {
			return r.expectNoRows(start, delimiter)
		}
		surveys = append(surveys, s)
		if first := s.rows[0]; first.names > 0 && first.used > 1 && s.misfits() == 0 {
			break // No other delimiter is worth the time.
		}
	}
	dropBlankRows(surveys)
	chosen, err := r.chooseHeader(surveys, len(names))
	if err != nil {
		return err
	}
	if err := r.readLayout(chosen); err != nil {
		return err
	}
	if chosen.names > 0 {
		return nil
	}
	return r.checkUnconfirmed(surveys, before)
}

// delimitersToTry lists the likeliest first.
func (r *reader) delimitersToTry(own string, before preamble) []string {
	if given := cmp.Or(r.file.Reading.GetDelimiter(), before.delimiter); given != "" {
		return []string{given}
	}
	if own == "," && r.decimalComma {
		own = ";"
	}
	return strings.Split(own+strings.Replace(usualDelimiters, own, "", 1), "")
}

// expectNoRows reads a file whose window has only blank rows to its end.
func (r *reader) expectNoRows(start place, delimiter string) error {
	r.keep = false
	r.restart(start, delimiter)
	for {
		err := r.scan()
		switch {
		case errors.Is(err, io.EOF):
			r.firstRow = r.offset()
			return nil
		case err != nil:
			return r.explain(err)
		case !isBlank(r.stored(), delimiter):
			return r.errorAt(r.firstLine, "the first row comes after more than %d MiB of empty ones: drop them with --header-lines", windowSize>>20)
		}
	}
}

// dropBlankRows starts all surveys at one line, since a row such as ;; is blank to only one delimiter.
func dropBlankRows(surveys []survey) {
	var first int64
	for _, s := range surveys {
		first = max(first, s.rows[0].line)
	}
	for i, s := range surveys {
		if blank := slices.IndexFunc(s.rows, func(found shape) bool { return found.line == first }); blank > 0 {
			surveys[i].rows = s.rows[blank:]
		}
	}
}

// chooseHeader takes the first row with the most of the job's names or, if none has any, the first row.
func (r *reader) chooseHeader(surveys []survey, names int) (header, error) {
	var best header
	for _, s := range surveys {
		for _, candidate := range s.rows {
			if candidate.names > 0 && isBetterHeader(candidate, best.shape) {
				best = header{candidate, s.delimiter}
			}
		}
	}
	plain := likeliest(surveys)
	first := header{plain.rows[0], plain.delimiter}
	// One cell of data can equal a name by chance, and so can a few of many names.
	isCertain := best.names == names && names > 1
	switch {
	case best.names == 0:
		return first, nil
	case best.line == first.line || isCertain || !plain.isTableDownTo(best.shape):
		return best, nil
	case first.names > 0 && slices.ContainsFunc(surveys, func(s survey) bool { return s.tableBelowTitles() == best.line }):
		return first, r.titleError(first, best)
	case first.names > 0:
		return first, nil
	}
	if err := r.readLayout(first); err != nil {
		return first, err
	}
	return first, r.errorAt(first.line, "%s. Line %d has such a cell, but looks like a row of data: if it is the header, give --header-lines %d",
		r.lacksNames(), best.line, best.line-1)
}

func isBetterHeader(a, b shape) bool {
	switch {
	case a.names != b.names:
		return a.names > b.names
	case a.line != b.line && a.isTitle() != b.isTitle():
		return b.isTitle()
	}
	return a.line < b.line
}

// isTableDownTo reports whether the first row is a proper header, with rows that fit it as far as a certain one.
func (s survey) isTableDownTo(last shape) bool {
	first := s.rows[0]
	if first.hasGaps || first.isTitle() && last.used > 1 && last.names > first.names {
		return false
	}
	return !slices.ContainsFunc(s.rows, func(below shape) bool { return below.line <= last.line && !first.fits(below) })
}

// likeliest returns the survey whose delimiter cuts the first row, and suits the rows below it best.
func likeliest(surveys []survey) survey {
	best := surveys[0]
	for _, s := range surveys[1:] {
		if s.splits() && (!best.splits() || s.misfits() < best.misfits()) {
			best = s
		}
	}
	return best
}

func (r *reader) lacksNames() string {
	return fmt.Sprintf("the header has none of the columns that the job names (%s), but only %s",
		row.ListNames(r.file.Wanted.GetNamed()), row.ListNames(r.names))
}

// checkUnconfirmed refuses a header that has none of the job's names, if it may well be the wrong one.
func (r *reader) checkUnconfirmed(surveys []survey, before preamble) error {
	const aboveHeader = "--header-lines counts only the lines above the header, and not the header itself"
	chosen := likeliest(surveys)
	hasRows := len(chosen.rows) > 1
	switch hasNames := len(r.file.Wanted.GetNamed()) > 0; {
	case hasNames && r.file.HeaderLines > 0:
		return r.errorAt(r.headerLine, "%s: %s", r.lacksNames(), aboveHeader)
	case hasNames && hasRows:
		return r.errorAt(r.headerLine, "%s. If the header is below the first %d rows, give --header-lines; if cells are not separated by %q, give --delimiter",
			r.lacksNames(), windowRows, r.delimiter)
	case r.looksLikeDataBelow(before.lastDropped):
		return r.errorAt(r.headerLine, "this looks like a row of data, and the line above it like the header: %s. "+
			"If this is the header, name its columns with --columns", aboveHeader)
	}
	for _, other := range surveys {
		switch {
		case other.delimiter == chosen.delimiter || !hasRows:
		case other.splits() && other.misfits() == 0 && chosen.delimiter != "\t":
			return r.errorAt(r.headerLine, "cells could be separated by %q or by %q: say which with --delimiter", chosen.delimiter, other.delimiter)
		case !chosen.splits() && other.tableBelowTitles() > 0:
			below := header{shape{place: place{line: other.tableBelowTitles()}}, other.delimiter}
			return r.titleError(header{chosen.rows[0], chosen.delimiter}, below)
		}
	}
	return nil
}

// titleError refuses a file that could have one column, or else a title above a table.
func (r *reader) titleError(first, below header) error {
	return r.errorAt(first.line, "this row has one cell, but those from line %d on are separated by %q: if that line is the header, "+
		"give --header-lines %d; if the file has one column, give --delimiter %q", below.line, below.delimiter, below.line-1, first.delimiter)
}

// tableBelowTitles returns the line at which rows of one cell give way to a longer series of equally wide rows, or 0.
func (s survey) tableBelowTitles() int64 {
	titles := slices.IndexFunc(s.rows, func(found shape) bool { return found.cells > 1 })
	if titles < 0 {
		return 0
	}
	table := survey{rows: s.rows[titles:]}
	if len(table.rows) < max(titles, 2) || table.misfits() > 0 {
		return 0
	}
	return table.rows[0].line
}

// looksLikeDataBelow reports whether the header has a number, and the line above it as many cells, all of them words.
func (r *reader) looksLikeDataBelow(above []byte) bool {
	cells := bytes.Split(above, []byte(r.delimiter))
	if len(above) == 0 || len(cells) != r.headerWidth || !slices.ContainsFunc(r.names, isNumber) {
		return false
	}
	return !slices.ContainsFunc(cells, func(cell []byte) bool {
		text := string(bytes.Trim(cell, "\" \r\n"))
		return text == "" || isNumber(text)
	})
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return err == nil && strings.ContainsAny(text, "0123456789")
}
