package run

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// inputFlags say how a job reads its input, and stores its parts.
type inputFlags struct {
	lists                                  []string
	headers                                headers
	noSplit, wholeFiles, raw, skipBadFiles bool
	unsigned, upload                       bool
	compress                               string
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.lists, "input-list", nil, "read the inputs that `FILE` names, one a line")
	flags.Var(&f.headers, "header-lines", "drop the first `[GLOB=]N` lines of each file;\nrepeatable")
	flags.BoolVar(&f.noSplit, "no-split", false, "never cut a file")
	flags.BoolVar(&f.wholeFiles, "whole-files", false, "make each file one record")
	flags.BoolVar(&f.raw, "raw", false, "touch no byte: no decompression, CRLF or BOM")
	flags.BoolVar(&f.skipBadFiles, "skip-bad-files", false, "leave out corrupt files, and list them")
	flags.BoolVar(&f.unsigned, "no-sign-request", false, "read input on S3 without credentials")
	flags.BoolVar(&f.upload, "upload", false, "copy local input to where a cluster's workers\ncan read it, in the output")
	app.ChoiceFlag(cmd, &f.compress, "compress", "compress the parts with `NAME`: gzip or zstd", "gzip", "zstd")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "header-lines")
}

func (f *inputFlags) reading() *model.Reading {
	reading := new(model.Reading)
	if f.raw {
		reading = format.Raw()
	}
	reading.WholeFiles = f.wholeFiles
	reading.SkipBadFiles = f.skipBadFiles
	return reading
}

// headers is a repeated flag such as *.csv=1.
type headers []plan.Header

func (h *headers) Type() string   { return "string" }
func (h *headers) String() string { return "" }

func (h *headers) Set(text string) error {
	i := strings.LastIndexByte(text, '=')
	lines, err := strconv.ParseInt(text[i+1:], 10, 64)
	if err != nil || lines < 0 || i == 0 {
		return errors.New("want a number of lines, such as 1 or '*.csv=1'")
	}
	*h = append(*h, plan.Header{Glob: text[:max(i, 0)], Lines: lines})
	return nil
}
