package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// maxListLine is far more than any path, and stops a file that is no list.
const maxListLine = 16 << 20

// A listLine is the line of an --input-list that named an input.
type listLine struct {
	list string
	line int
}

// An input is files that are read together: the first step's, or a table that a step joins with.
type input struct {
	*graph.Input
	// step is the request's step that names it, and joined says that it is only a table to join with.
	step   int
	joined bool
	// given is its paths as the user wrote them.
	given []string
	// splitter holds the files.
	splitter split.Splitter
	// table is the format of the first file that tells one.
	table format.Table
	// splits is empty unless they are chosen already: by the request, or for an excerpt.
	splits  []*model.Split
	excerpt *Excerpt
}

// size is how many bytes of the input are read.
func (in *input) size() (bytes int64) {
	if in.excerpt != nil {
		for _, piece := range in.excerpt.pieces {
			bytes += min(piece.Length, in.splitter.Files[piece.File].Size)
		}
		return bytes
	}
	for _, file := range in.splitter.Files {
		bytes += file.Size
	}
	return bytes
}

// measure sets the size of each input, and of all in the spec.
func (p *Planned) measure(inputs []*input) {
	p.Spec.InputFiles, p.Spec.InputBytes = 0, 0
	for _, in := range inputs {
		p.Spec.InputFiles += int64(len(in.splitter.Files))
		in.Bytes = in.size()
		p.Spec.InputBytes += in.Bytes
	}
}

// findInputs lists the first step's input, and then each joined table. A file that is named for two of them, or for two
// mappers, is read by both.
func (p *Planned) findInputs(ctx context.Context, r Request) ([]*input, error) {
	var all []*model.File
	add := func(to *input, from Input, mapper int) (err error) {
		all, err = p.addFiles(ctx, r, to, from, mapper, all)
		return err
	}
	first := &input{Input: &graph.Input{Name: "the input"}, splits: r.Splits}
	inputs := []*input{first}
	for mapper, from := range r.Steps[0].Inputs {
		if err := add(first, from, mapper); err != nil {
			return nil, err
		}
	}
	for i, step := range r.Steps {
		if paths := step.Table.Join; len(paths) > 0 {
			joined := &input{Input: &graph.Input{Name: strings.Join(paths, " ")}, step: i, joined: true}
			if err := add(joined, Input{Paths: paths, Position: step.Position}, 0); err != nil {
				return nil, err
			}
			inputs = append(inputs, joined)
		}
	}
	if err := setHeaderLines(all, first.splitter.Files, r.Headers); err != nil {
		return nil, err
	}
	for _, file := range first.splitter.Files {
		if lines := r.Steps[0].Inputs[file.Mapper].HeaderLines; lines != nil {
			file.HeaderLines = *lines
		}
	}
	return inputs, p.spoolStreams(ctx, r, all)
}

// addFiles lists files for an input, and appends them to those of all the inputs so far.
func (p *Planned) addFiles(ctx context.Context, r Request, to *input, from Input, mapper int, all []*model.File) ([]*model.File, error) {
	if r.Unsigned {
		ctx = s3.Unsigned(ctx)
	}
	listed, err := from.list(ctx, p.Spec.Output, to.Paths || p.Spec.Reading.GetFilePaths())
	if err != nil {
		return nil, errorAt(from.Position, err)
	}
	for _, file := range listed {
		if file.Size == inputfile.StreamSize && slices.ContainsFunc(all, func(f *model.File) bool { return f.Path == file.Path }) {
			return nil, errorAt(from.Position, fmt.Errorf("%s can be read only once, and is named twice", file.Path))
		}
		file.Mapper = int32(mapper)
	}
	to.splitter.Files = append(to.splitter.Files, listed...)
	to.given = slices.Concat(to.given, from.Paths, from.Lists)
	return append(all, listed...), nil
}

// list returns the input's files, without any that lie in the job's output. named is for files that are each a record.
func (in Input) list(ctx context.Context, output string, named bool) ([]*model.File, error) {
	paths := slices.Clone(in.Paths)
	positions := make([]listLine, len(paths))
	for _, list := range in.Lists {
		if list == "-" && slices.Contains(in.Paths, "-") {
			return nil, errors.New("stdin cannot be both the input and the list of inputs")
		}
		lines, err := readList(ctx, list)
		if err != nil {
			return nil, fmt.Errorf("--input-list: %w", err)
		}
		before := len(paths)
		for i, line := range lines {
			if name := nameIn(line); name != "" {
				paths = append(paths, name)
				positions = append(positions, listLine{list, i + 1})
			}
		}
		if len(paths) == before {
			return nil, fmt.Errorf("--input-list: %s names no input", list)
		}
	}
	listFiles := inputfile.ListTables
	if named {
		listFiles = inputfile.ListNamed
	}
	files, err := listFiles(ctx, paths, output)
	if bad, ok := errors.AsType[*inputfile.ListError](err); ok && positions[bad.Index].line > 0 {
		err = fmt.Errorf("%s, line %d: %w", positions[bad.Index].list, positions[bad.Index].line, err)
	}
	return append(files, in.Files...), err
}

// readList returns the lines of a list, which is decoded like any input. If the list holds NUL bytes, as find -print0
// writes it, those end the lines.
func readList(ctx context.Context, path string) ([]string, error) {
	if path == "-" {
		path = model.StdinDevice
	} else if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, fmt.Errorf("%s is a directory: give it to -i", path)
	}
	saved, err := spool(ctx, path)
	if err != nil {
		return nil, err
	}
	defer saved.Close()
	size, err := saved.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	reader, err := format.Lines{MaxRecord: maxListLine}.Open(func(_, _ int64) (io.ReadCloser, error) { return fromStart(saved), nil },
		&model.File{Path: path, Size: size}, &model.Piece{Length: size})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var text strings.Builder
	for err == nil {
		var block []byte
		block, err = reader.NextBytes()
		text.Write(block)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if strings.Contains(text.String(), "\x00") {
		return strings.Split(text.String(), "\x00"), nil
	}
	return strings.Split(text.String(), "\n"), nil
}

// nameIn drops blanks, quotes and a comment, unless the line as it stands is a file's name.
func nameIn(line string) string {
	name := strings.TrimSpace(line)
	if n := len(name); n > 1 && name[0] == name[n-1] && (name[0] == '"' || name[0] == '\'') {
		name = name[1 : n-1]
	} else if strings.HasPrefix(name, "#") {
		name = ""
	}
	if name != line {
		if _, err := os.Lstat(line); err == nil {
			return line
		}
	}
	return name
}
