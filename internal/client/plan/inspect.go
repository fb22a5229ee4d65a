package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // It fills format.Tables.
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxInspected is how many of an input's tables are opened to find their columns.
	maxInspected = 1000
	// inspectedAtOnce hides the storage's round trips.
	inspectedAtOnce = 16
)

// checkFormats refuses a format or a compression that there is not.
func (r Request) checkFormats() error {
	for _, f := range [][2]string{{"--input-format", r.Reading.GetInputFormat()}, {"--format", r.Writing.GetFormat()}} {
		if flag, name := f[0], f[1]; name != "" && format.TableNamed(name) == nil {
			return fmt.Errorf("%s %q is unknown: use one of %s", flag, name, strings.Join(format.TableNames(), ", "))
		}
	}
	if err := checkCompression(r.Writing.GetCompression()); err != nil {
		return err
	}
	for _, step := range r.Steps {
		if err := r.checkOutputFlags(step.Output); err != nil {
			return errorAt(step.Position, err)
		}
	}
	return nil
}

func checkCompression(codec string) (err error) {
	if codec != "" {
		_, err = compression.Suffix(codec)
	}
	return err
}

func (r Request) checkOutputFlags(o OutputFlags) error {
	printed := r.Output == "" && !r.DryRun
	switch {
	case printed && o.Name != "":
		return errors.New(`"publish" needs -o, since it makes a directory`)
	case printed && o.PartitionBy != "":
		return errors.New("--partition-by needs -o, since it makes directories")
	case o.Format != "" && format.TableNamed(o.Format) == nil:
		return fmt.Errorf("the format %q is unknown: use one of %s", o.Format, strings.Join(format.TableNames(), ", "))
	case o.Compression == "none":
		return nil
	}
	return checkCompression(o.Compression)
}

// checkReading refuses the flags for lines in a job that reads tables, and those for tables in one that reads none.
func checkReading(reading *model.Reading, c *chain.Chain) error {
	because := c.RowsBecause
	if slices.ContainsFunc(c.Steps, func(s *chain.Step) bool { return len(s.Table.Join) > 0 }) {
		because = cmp.Or(because, "--join")
	}
	switch {
	case because != "" && reading.WholeFiles:
		return fmt.Errorf("%s reads rows, so it cannot go with --whole-files", because)
	case because != "" && reading.Formats == model.Reading_FORMATS_NONE:
		return fmt.Errorf("%s reads rows, so it cannot go with --raw", because)
	case because == "" && (reading.Delimiter != "" || reading.Encoding != "" || reading.DecimalComma):
		return errors.New("--delimiter, --encoding and --decimal-comma are for tables, and this job reads lines: " +
			"to read rows, name a column or add --input-format")
	}
	return nil
}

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
	tables, found, errs := make([]format.Table, len(files)), make([]*format.Inspection, len(files)), make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(inspectedAtOnce)
	for i, file := range files {
		group.Go(func() error {
			tables[i], found[i], errs[i] = rows.Inspect(in.splitter.Open(file), file)
			if errs[i] != nil && !namedAsTable(rows, file) { // The flag may be the mistake, and not the file.
				errs[i] = fmt.Errorf("%s reads rows, but %w", because, errs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // The first file's error counts, not the quickest.
	if err := cmp.Or(errs...); err != nil {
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
