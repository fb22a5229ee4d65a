// Package mrtest runs a job in a unit test: in this process, one task after another, with input and output in memory.
// It has the planner and the engine of `sheaf run`, so it cuts, sorts, combines and refuses in the same way, but it tries
// each task once.
package mrtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/mr"
)

// Config stands for the flags of `sheaf run`. Every field may be left out.
type Config struct {
	// Input holds each file's content by name. Files are read in the order of their names, and a name is passed
	// as it is in [mr.Record.File]. A name such as "sales.csv" tells a table's format.
	Input map[string]string
	// HeaderLines is --header-lines, for every file.
	HeaderLines int
	// NoSplit, WholeFiles and Raw are --no-split, --whole-files and --raw.
	NoSplit, WholeFiles, Raw bool
	// Params is --param.
	Params map[string]string
	// Files is --file: the content of each shipped file, by its relative path.
	Files map[string]string

	// Reducers is the number of parts. Zero means the step's own choice, or else 1.
	Reducers int
	// MapOnly is --reducers 0.
	MapOnly bool
	// Key and ThenBy are --key and --then-by.
	Key, ThenBy string
	// TotalOrder is --total-order.
	TotalOrder bool

	// Columns, Types, Aggregate and OutputColumns are --columns, --types, --aggregate and --output-columns.
	Columns, Types, Aggregate, OutputColumns string
	// Top is --top.
	Top int
	// Format is --format. Without it, a result of rows is CSV.
	Format string

	// SplitSize is the bytes of input for each map task, and Memory the bytes that a task may hold before it spills
	// to a temporary file. Zero means 64 MiB. Tiny values show whether a job depends on how its input is cut, or on
	// how often its combiner runs.
	SplitSize, Memory int64
}

// Result is what a job produced.
type Result struct {
	// Parts holds the content of part-00000 and so on.
	Parts []string
	// Files holds the content of what the tasks left in [mr.Task.OutputDir], by relative path.
	Files map[string]string
	// Counters holds the totals by "GROUP.NAME".
	Counters map[string]int64
	// CountersDropped says that some were past the limits of [mr.Task.Count].
	CountersDropped bool

	hasHeaders bool
}

// Output returns the parts, joined. Of CSV or TSV, only the first keeps its header. Parquet files cannot be joined.
func (r *Result) Output() string {
	var joined strings.Builder
	for _, part := range r.Parts {
		if r.hasHeaders && joined.Len() > 0 {
			part = withoutHeader(part)
		}
		joined.WriteString(part)
	}
	return joined.String()
}

// withoutHeader drops the text up to the first newline that is not between quotes.
func withoutHeader(part string) string {
	for quotes := 0; part != ""; {
		var line string
		line, part, _ = strings.Cut(part, "\n")
		quotes += strings.Count(line, `"`)
		if quotes%2 == 0 {
			break
		}
	}
	return part
}

// Run runs job to its end or its first error. errors.Is and errors.As find in that error the one that the job returned.
func Run(ctx context.Context, job mr.Job, config Config) (*Result, error) {
	switch {
	case config.Reducers < 0 || config.Reducers > model.MaxReducers:
		return nil, fmt.Errorf("mrtest: Reducers must be from 0 to %d", model.MaxReducers)
	case config.SplitSize < 0 || config.Memory < 0 || config.HeaderLines < 0:
		return nil, errors.New("mrtest: SplitSize, Memory and HeaderLines cannot be negative")
	case config.MapOnly && (config.Reducers > 0 || config.TotalOrder):
		return nil, errors.New("mrtest: MapOnly excludes Reducers and TotalOrder")
	}
	directory, err := os.MkdirTemp("", "mrtest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	if err := ship(directory, config.Files); err != nil {
		return nil, fmt.Errorf("mrtest: Files: %w", err)
	}
	planned, err := config.plan(task.GoProgram(job))
	if err != nil {
		return nil, err
	}
	planned.Directory = directory
	if planned.OutputDir, err = os.MkdirTemp("", "mrtest"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(planned.OutputDir)
	stages, err := planned.Run(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	if result.Files, err = readTree(os.DirFS(planned.OutputDir)); err != nil {
		return nil, err
	}
	if table := format.TableNamed(planned.Spec.Writing.Format); table != nil {
		result.hasHeaders = table.Info().HasHeader
	}
	var counters model.Counters
	for i, outputs := range stages {
		for _, output := range outputs {
			counters.Merge(output.Result.Counters, output.Result.CountersDropped)
			if i == len(stages)-1 {
				result.Parts = append(result.Parts, string(output.Data))
			}
		}
	}
	result.Counters, result.CountersDropped = counters.Totals()
	return result, nil
}

func readTree(tree fs.FS) (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		files[name] = string(content)
		return err
	})
	return files, err
}

func ship(directory string, files map[string]string) error {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := root.WriteFile(name, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
