package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // It fills format.Tables.
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/parallel"
)

const (
	// maxInspected is how many of an input's tables are opened to find their columns.
	maxInspected = 1000
	// inspectedAtOnce hides the storage's round trips.
	inspectedAtOnce = 16
)

// inspect finds out what the inputs hold, and makes them ready to be cut.
func (p *Planned) inspect(ctx context.Context, r Request, c *chain.Chain, inputs []*input) error {
	if err := checkReading(p.Spec.Reading, c); err != nil {
		return err
	}
	if err := p.allowGrowth(ctx, r, inputs); err != nil {
		return err
	}
	for _, in := range inputs {
		step, because := c.Steps[in.step], c.RowsBecause
		if in.joined {
			in.Rows, in.Named = true, step.JoinNamed()
			step.Joined, because = in.Input, "--join"
		} else {
			in.Rows, in.Named = because != "", c.Named()
		}
		if err := p.inspectInput(ctx, r, in, because); err != nil {
			return err
		}
	}
	return nil
}

// inspectInput is inspect for one input. because is what asks for rows, if the input has them.
func (p *Planned) inspectInput(ctx context.Context, r Request, in *input, because string) error {
	in.splitter.Open, in.splitter.NoSplit = p.opener(ctx), r.NoSplit
	switch {
	case in.Rows:
		most := maxInspected
		if p.Spec.Incremental {
			most = split.MostWithOwnTasks // Past either number the tasks change, so one is better than two.
		}
		return in.inspectTables(format.For(p.Spec, &model.RowReading{AllColumns: true, Named: in.Named}).(format.Rows), most, because)
	case in.Paths:
		return in.checkLines(format.FilePaths{}, false)
	}
	return in.checkLines(format.For(p.Spec, nil), r.SplitSize != 0)
}

func (in *input) checkLines(f format.Format, splitCSV bool) error {
	for _, file := range in.splitter.Files {
		file.Partitions = nil
	}
	in.splitter.Format, in.splitter.SplitCSV = f, splitCSV
	return in.splitter.Check()
}

// inspectTables reads the header or the footer of each of the first files, up to most. because is the flag that asks for rows.
func (in *input) inspectTables(rows format.Rows, most int, because string) error {
	files := slices.DeleteFunc(slices.Clone(in.splitter.Files), func(file *model.File) bool { return file.Size == 0 })
	in.Uninspected = len(files) > most
	files = files[:min(len(files), most)]
	if len(files) == 0 {
		files = in.splitter.Files[:min(len(in.splitter.Files), 1)] // Its name may still tell the format.
	}
	tables, found := make([]format.Table, len(files)), make([]*format.Inspection, len(files))
	err := parallel.For(len(files), inspectedAtOnce, func(i int) (err error) {
		tables[i], found[i], err = rows.Inspect(in.splitter.Open(files[i]), files[i])
		if err != nil && !namedAsTable(rows, files[i]) { // The flag may be the mistake, and not the file.
			return fmt.Errorf("%s reads rows, but %w", because, err)
		}
		return err
	})
	if err != nil {
		return err
	}
	inspected := inspectedRows{Rows: rows, cuts: map[*model.File]format.Cuts{}}
	for i, file := range files {
		inspected.cuts[file] = found[i].Cuts
		// A file of blank lines, or of nothing once it is decompressed, has only the columns of its directories.
		if found[i].Known == format.NoColumns || len(found[i].Schema.GetColumns()) > len(file.Partitions) {
			in.Files = append(in.Files, graph.File{Path: file.Path, Inspection: found[i]})
		}
	}
	in.table = cmp.Or(tables...)
	in.splitter.Format, in.splitter.SplitCSV = inspected, true
	return nil
}

// namedAsTable reports whether a file's name, or --input-format, tells its format.
func namedAsTable(rows format.Rows, file *model.File) bool {
	table, _, _ := rows.Inspect(nil, &model.File{Path: file.Path}) // An empty file is not opened, and has no error.
	return table != nil
}

// inspectedRows saves opening a file again to ask whether it may be cut.
type inspectedRows struct {
	format.Rows
	cuts map[*model.File]format.Cuts
}

func (r inspectedRows) Cuts(open format.Opener, file *model.File) (format.Cuts, error) {
	if cuts, known := r.cuts[file]; known {
		return cuts, nil
	}
	return r.Rows.Cuts(open, file)
}
