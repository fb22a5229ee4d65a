package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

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

// findInput returns the files of the request, ready to be cut. A file that is named for two mappers is read by both.
func (p *Planned) findInput(ctx context.Context, r Request) ([]*model.File, error) {
	listCtx := ctx
	if r.Unsigned {
		listCtx = s3.Unsigned(ctx)
	}
	inputs := r.Steps[0].Inputs
	var files []*model.File
	for mapper, in := range inputs {
		listed, err := in.list(listCtx, p.Spec.Output)
		if err != nil {
			return nil, errorAt(in.Position, err)
		}
		for _, file := range listed {
			if file.Size == inputfile.StreamSize && slices.ContainsFunc(files, func(f *model.File) bool { return f.Path == file.Path }) {
				return nil, errorAt(in.Position, fmt.Errorf("%s can be read only once, and is named twice", file.Path))
			}
			file.Mapper = int32(mapper)
		}
		files = append(files, listed...)
	}
	if err := setHeaderLines(files, r.Headers); err != nil {
		return nil, err
	}
	for _, file := range files {
		if lines := inputs[file.Mapper].HeaderLines; lines != nil {
			file.HeaderLines = *lines
		}
	}
	if err := p.spoolStreams(ctx, r, files); err != nil {
		return nil, err
	}
	return files, split.Splitter{Files: files, Format: format.For(p.Spec, nil), Open: p.opener(ctx)}.Check()
}

// list returns the input's files, without any that lie in the job's output.
func (in Input) list(ctx context.Context, output string) ([]*model.File, error) {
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
	files, err := inputfile.List(ctx, paths, output)
	if bad, ok := errors.AsType[*inputfile.ListError](err); ok && positions[bad.Index].line > 0 {
		err = fmt.Errorf("%s, line %d: %w", positions[bad.Index].list, positions[bad.Index].line, err)
	}
	return append(files, in.Files...), err
}

// readList returns the lines of a list, which is decoded like any input. If the list holds NUL bytes, as find -print0
// writes it, those end the lines.
func readList(ctx context.Context, path string) ([]string, error) {
	if path == "-" {
		path = inputfile.Stdin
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
