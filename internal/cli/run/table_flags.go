package run

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// tableFlags say which columns a job reads and joins, and in which formats its tables are.
type tableFlags struct {
	columns, types, outputColumns, on, encoding flagtype.NonEmpty
	partitionBy                                 flagtype.NonEmpty
	join                                        []string
	how, format, inputFormat                    string
	delimiter                                   delimiter
	decimalComma                                bool
}

func (f *tableFlags) register(cmd *cobra.Command) {
	const listColumns = "list the columns in one, as in a,b"
	flags := cmd.Flags()
	flags.Var(once{&f.columns, listColumns}, "columns", "read only the columns in `LIST`, as in a,b.c")
	flags.Var(once{&f.types, listColumns}, "types", "convert the columns in `LIST` as they are read,\nas in a=int,b=decimal(12,2),c=date")
	flags.StringArrayVar(&f.join, "join", nil, "first join with the table at `PATH`; repeat it\nfor more files of that table")
	flags.Var(once{&f.on, listColumns}, "on", "join on the columns in `LIST`, as in day,user=id")
	app.ChoiceFlag(cmd, &f.how, "how", "the `KIND` of join: inner (the default), left or\nanti", "inner", "left", "anti")
	flags.Var(once{&f.outputColumns, listColumns}, "output-columns", "make rows of what the last command writes, with\nthe columns in `LIST`")
	app.FormatFlag(cmd, &f.format, "format", "write rows as `NAME`: %s\n(default: like the first input)")
	flags.Var(once{&f.partitionBy, listColumns}, "partition-by", "sort rows into directories such as lang=en, by\nthe columns in `LIST`")
	app.FormatFlag(cmd, &f.inputFormat, "input-format", "read rows as `NAME`: %s\n(default: as each file's suffix says)")
	flags.Var(&f.delimiter, "delimiter", "the `CHARACTER` between a CSV file's cells, or tab")
	flags.Var(&f.encoding, "encoding", "read CSV in the encoding `NAME`, as in latin1")
	flags.BoolVar(&f.decimalComma, "decimal-comma", false, "read 1.234,5 in a CSV file as 1234.5")

	app.CompleteFlag(cmd, cobra.NoFileCompletions, "columns", "types", "on", "output-columns", "partition-by")
	app.CompleteFlag(cmd, app.Words(",", ";", "|", "tab"), "delimiter")
	app.CompleteFlag(cmd, app.Words("utf-8", "utf-16le", "utf-16be", "windows-1252", "latin1"), "encoding")
}

func (f *tableFlags) step() plan.TableFlags {
	return plan.TableFlags{
		Columns: string(f.columns), Types: string(f.types), OutputColumns: string(f.outputColumns),
		Join: f.join, On: string(f.on), How: f.how,
	}
}

// addTo says in reading how tables are read.
func (f *tableFlags) addTo(reading *model.Reading) {
	reading.InputFormat = f.inputFormat
	reading.Delimiter = string(f.delimiter)
	reading.Encoding = string(f.encoding)
	reading.DecimalComma = f.decimalComma
}

// delimiter is a flag for one character. A tab is hard to type in a shell, so it has two other spellings.
type delimiter string

func (d *delimiter) Type() string   { return "string" }
func (d *delimiter) String() string { return string(*d) }

func (d *delimiter) Set(text string) error {
	if text == `\t` || text == "tab" {
		text = "\t"
	}
	switch {
	case utf8.RuneCountInString(text) != 1:
		return errors.New("want one character, such as ';', or the word tab")
	case strings.ContainsAny(text, "\"\r\n"):
		return errors.New("a quote or a line ending cannot separate cells")
	}
	*d = delimiter(text)
	return nil
}
