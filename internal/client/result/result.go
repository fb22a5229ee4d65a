// Package result prints a finished output as one stream: its lines in order, or one table with one header. Both
// `sheaf cat` and a job without -o use it. Start at Print.
package result

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // It fills format.Tables.
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// textFormat is what rows are printed as, if their parts are binary and no format is asked for.
const textFormat = "csv"

// ErrNotRows means that a format was asked for, and the output holds lines.
var ErrNotRows = errors.New("holds lines, and only rows have a --format")

// Options say how an output is printed. The zero Options print text.
type Options struct {
	// Format names a format of tables. By default, parts keep theirs unless it is binary.
	Format string
	// OrLines prints lines as they are, whatever Format says.
	OrLines bool
	// Compression is "", or the one that the parts were written with, to keep it.
	Compression string
	// AllowGaps is as for inputfile.ReadResult.
	AllowGaps bool
}

// Print writes the output's parts in order. It decodes no more of them than it must to make them one.
func Print(ctx context.Context, to io.Writer, output string, o Options) error {
	return inputfile.ReadResult(ctx, output, o.AllowGaps, func(parts []*model.File) error {
		if len(parts) == 0 {
			return nil
		}
		stored, err := tableOf(parts)
		if err != nil {
			return err
		}
		var info format.TableInfo
		if stored != nil {
			info = stored.Info()
		}
		wanted := o.Format
		if wanted == "" || stored == nil && o.OrLines {
			wanted = info.Name
			if info.Binary {
				wanted = textFormat
			}
		}
		p := printer{ctx: ctx, parts: parts, stored: info, compression: o.Compression}
		switch {
		case wanted != info.Name && stored == nil:
			return fmt.Errorf("%s %w", output, ErrNotRows)
		case wanted != info.Name || info.Binary && len(parts) > 1 || stored != nil && slices.ContainsFunc(parts, inPartition):
			return p.convert(to, format.TableNamed(wanted))
		case info.Binary || o.Compression != "" && !info.HasHeader:
			// Archives that are joined are one archive.
			return p.copyStored(to)
		}
		return p.compressed(to, p.copyText)
	})
}

// tableOf returns the format that the parts' names tell, or nil for lines.
func tableOf(parts []*model.File) (format.Table, error) {
	first := tableNamedBy(parts[0].Path)
	for _, part := range parts {
		if tableNamedBy(part.Path) != first {
			return nil, fmt.Errorf("it has %d files, and %s and %s are of different formats, so they are not one result",
				len(parts), parts[0].Path, path.Base(part.Path))
		}
	}
	return format.TableNamed(first), nil
}

// tableNamedBy returns the format whose parts have a file's suffix, under any compression. It is "" if there is none.
func tableNamedBy(file string) string {
	if compression.NamedCompressed(file) {
		file = strings.TrimSuffix(file, path.Ext(file))
	}
	for _, table := range format.Tables {
		if info := table.Info(); info.Suffixes[0] == path.Ext(file) {
			return info.Name
		}
	}
	return ""
}

// inPartition reports whether some of a part's columns are in the names of its directories.
func inPartition(part *model.File) bool { return len(part.Partitions) > 0 }

// A printer prints the parts of one output.
type printer struct {
	ctx   context.Context
	parts []*model.File
	// stored describes the parts' format. It is zero for lines.
	stored      format.TableInfo
	compression string
}

func (p printer) opener(part *model.File) format.Opener {
	return func(offset, length int64) (io.ReadCloser, error) { return inputfile.Read(p.ctx, part, offset, length) }
}

// compressed compresses what write writes, if that is asked for.
func (p printer) compressed(to io.Writer, write func(io.Writer) error) error {
	if p.compression == "" {
		return write(to)
	}
	archive, err := compression.NewWriter(p.compression, to)
	if err != nil {
		return err
	}
	// After an error the archive gets no end, so that it cannot pass for a whole one.
	if err := write(archive); err != nil {
		return err
	}
	return archive.Close()
}
