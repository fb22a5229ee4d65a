package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // It fills format.Tables.
	"github.com/sheaf-mr/sheaf/internal/model"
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
