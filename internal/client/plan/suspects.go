package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// This file warns of input that can be read, but probably not as the user expects.

// warnOfEmptyCompressed is for what a failed download or a full disk leaves. Even nothing, once compressed, has some bytes.
func (p *Planned) warnOfEmptyCompressed(inputs []*input) {
	if p.Spec.Reading.FilePaths || p.Spec.Reading.Formats == model.Reading_FORMATS_NONE {
		return
	}
	var empty []string
	for _, in := range inputs {
		for _, file := range in.splitter.Files {
			if file.Size == 0 && !in.Paths && compression.NamedCompressed(file.Path) {
				empty = append(empty, file.Path)
			}
		}
	}
	if len(empty) == 0 {
		return
	}
	warning := fmt.Sprintf("%s has 0 bytes, which no whole %s file has, and is read as empty: its download or copy may have failed",
		empty[0], path.Ext(empty[0]))
	if len(empty) > 1 {
		warning += fmt.Sprintf(". The input has %d such files", len(empty))
	}
	p.Warnings = append(p.Warnings, warning)
}

// warnOfCSVAsLines is for a job that names no column, and so looks for tabs in a CSV file and takes its header for data.
func (p *Planned) warnOfCSVAsLines(in *input) {
	step := p.Spec.Steps[0]
	usesFields := step.Key != "" && step.Key != "0" || step.ThenBy != "" || slices.Contains([]string{"sum", "min", "max"}, step.Aggregate)
	if in.Rows || !usesFields || step.Mapper+step.Binary != "" {
		return
	}
	for _, file := range in.splitter.Files {
		if file.Mapper == 0 && strings.Contains(strings.ToLower(path.Base(file.Path))+".", ".csv.") {
			p.Warnings = append(p.Warnings, file.Path+" is read as lines of tab-separated fields, since the job names no column: "+
				"to read it as a table, name its columns, as in --key region --aggregate 'sum(amount)'")
			return
		}
	}
}
