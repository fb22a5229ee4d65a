package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// An Output is a result that the job publishes.
type Output struct {
	Result Result
	// Name is a directory of the job's output, or "" for the main result, which lies at the top.
	Name string
	// Format is for rows, and is not used for lines.
	Format format.TableInfo
	// Writing may be nil. Write chooses its format, columns and suffix.
	Writing *model.Writing
	// PartitionBy lists the columns whose values name the directories of the parts.
	PartitionBy []Name
	// OrLines says that the rows may be bare strings, which are then written as lines.
	OrLines bool
}

var outputName = lazy.Regexp(`^[\pL\pN][\pL\pN._-]{0,59}$`)

// CheckOutputName refuses a name for a result that readers would pass over, or take for a part or a partition.
func CheckOutputName(name string) error {
	if !outputName().MatchString(name) || model.IsReservedName(name) {
		return fmt.Errorf("%q cannot name a result: use up to 60 letters, digits and . _ -, starting with a letter or a digit, and not a part's name", name)
	}
	return nil
}

func checkOutputNames(outputs []Output) error {
	taken := map[string]bool{}
	for _, o := range outputs {
		if err := CheckOutputName(o.Name); err != nil && o.Name != "" {
			return err
		}
		folded := strings.ToLower(o.Name) // Some file systems ignore case.
		if taken[folded] {
			return fmt.Errorf("two results are named %q", o.Name)
		}
		taken[folded] = true
	}
	return nil
}

// Write ends the job with one result or more, which one commit publishes.
func (b *Builder) Write(outputs ...Output) (*Graph, error) {
	if err := checkOutputNames(outputs); err != nil {
		return nil, err
	}
	var ends []*Step
	uses := map[*Step]int{}
	for _, o := range outputs {
		for _, leaf := range o.Result.leaves() {
			ends = append(ends, leaf.step)
			uses[leaf.step]++
		}
	}
	computing := inOrder(ends)
	for _, s := range computing {
		for _, r := range s.from {
			uses[r.step]++
		}
	}
	g := &Graph{Writing: &model.Writing{}}
	var writers []*Step
	for _, o := range outputs {
		if o.Result.step != nil {
			b.Origin = o.Result.step.Origin
		}
		written, err := b.write(o, uses[o.Result.maker()] > 1)
		if err != nil {
			return nil, err
		}
		g.Outputs = append(g.Outputs, written)
		writers = append(writers, written.Result.step)
	}
	g.number(writers, computing)
	g.publish()
	omitDefaultSources(g.Steps)
	g.Warnings = b.warnings
	return g, nil
}

// write returns the output with its Writing complete, and with the result of a step that can write its parts.
// shared says that the result has other uses. A task writes one file, so the parts then need a step of their own.
func (b *Builder) write(o Output, shared bool) (_ Output, err error) {
	r, to := o.Result, o.Format
	switch {
	case len(o.PartitionBy) > 0:
		if r, err = b.partition(r, o.PartitionBy, shared); err != nil {
			return o, err
		}
	case !r.asStored() && r.maker() != nil && !shared && r.Known() >= to.Needs:
		r = r.maker().shapeOutput(r)
	// Rows that are only passed on are described where they are read, so that a conflict can name files and lines.
	case !r.asStored(), shared, r.rows && (r.step.lacksFormats || r.Known() < to.Needs && !r.step.passesRows):
		r = b.copyAs("write", r)
		for i, source := range r.step.Sources {
			source.Whole = r.step.from[i].step != nil
		}
	}
	w := proto.CloneOf(cmp.Or(o.Writing, &model.Writing{}))
	o.Result, o.Writing = r, w
	w.Format = ""
	w.OmitEmpty = w.OmitEmpty || len(o.PartitionBy) > 0 // Its parts are all in directories.
	if w.Compression != "" {
		if w.Suffix, err = compression.Suffix(w.Compression); err != nil {
			return o, err
		}
	}
	if !r.rows {
		return o, nil
	}
	if o.OrLines && len(o.PartitionBy) == 0 {
		w.OrLines, w.LinesSuffix = true, w.Suffix
	}
	if to.Binary { // It compresses within itself.
		w.Suffix = ""
	}
	w.Format, w.Suffix = to.Name, to.Suffixes[0]+w.Suffix
	needsTypes := to.Needs == format.ColumnTypes
	if r.Known() < to.Needs {
		r.step.columnsFrom = b.learn(r.step.first, needsTypes)
	} else if r.complete {
		w.Columns = r.schemaWith(needsTypes)
	}
	if to.NeedsUTF8 {
		requireUTF8(r.step, map[*Step]bool{})
	}
	return o, nil
}

// publish tells the steps which of them write parts, and which columns their results are expected to have.
func (g *Graph) publish() {
	for _, o := range g.Outputs {
		s := o.Result.step
		output := &model.Output{Name: o.Name, Writing: o.Writing, PartitionBy: s.partitionBy}
		if o.Name == "" {
			g.Writing, output.Writing = o.Writing, nil
		}
		// A lone main result goes without saying.
		if len(g.Outputs) > 1 || proto.Size(output) > 0 {
			s.Output = output
		}
	}
	for _, s := range g.Steps {
		// What a reducer writes to the parts is left out, so that a change to --output-columns keeps the maps.
		if s.Reducer == "" || !slices.ContainsFunc(g.Outputs, func(o Output) bool { return o.Result.step == s }) {
			s.expect(s.result)
		}
	}
}

// requireUTF8 has text checked where it is read, which is where an error can name its place. It stops at the user's
// code, which may well convert the text.
func requireUTF8(s *Step, done map[*Step]bool) {
	if s == nil || s.RunsProgram || done[s] {
		return
	}
	done[s] = true
	for i, r := range s.from {
		if r.rows && (r.input != nil || r.step.RunsProgram) {
			s.Sources[i].Rows.NeedsUtf8 = true
		}
		requireUTF8(r.step, done)
	}
	requireUTF8(s.keyed, done)
	requireUTF8(s.columnsFrom, done)
}
