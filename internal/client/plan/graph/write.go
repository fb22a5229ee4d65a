package graph

import "github.com/sheaf-mr/sheaf/internal/engine/format"

// Write ends the job with a result. The format is for rows, and is not used for lines.
func (b *Builder) Write(r Result, to format.TableInfo) *Graph {
	if !r.asStored() {
		r = b.Copy(r)
	}
	g := &Graph{}
	if r.rows {
		unknown := r.Known() < to.Needs
		// Rows that are only passed on are described where they are read, so that a conflict can name files and lines.
		if r.step.lacksFormats || unknown && !r.step.passesRows {
			r.step.Uncut = true
			r = b.copyAs("write", r)
		}
		needsTypes := to.Needs == format.ColumnTypes
		if unknown {
			r.step.columnsFrom = b.learn(r.step.from[0], needsTypes)
		} else if r.complete {
			g.Columns = r.schemaWith(needsTypes)
		}
		if to.NeedsUTF8 {
			requireUTF8(r.step, map[*Step]bool{})
		}
	}
	g.Steps, g.Result, g.Warnings = number(r.step), r, b.warnings
	for _, s := range g.Steps {
		// What a reducer writes to the parts is left out, so that a change to --output-columns keeps the maps.
		if s != r.step || s.Reducer == "" {
			s.expect(s.result)
		}
	}
	omitDefaultSources(g.Steps)
	return g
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
	requireUTF8(s.columnsFrom, done)
}
