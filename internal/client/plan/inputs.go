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
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// maxListLine is far more than any path, and stops a file that is no list.
const maxListLine = 16 << 20

// A listLine is where an input was named.
type listLine struct {
	list string
	line int
}

// findInput returns the files of the request, ready to be cut.
func (p *Planned) findInput(ctx context.Context, r Request) (files []*model.File, err error) {
	listing := ctx
	if r.Unsigned {
		listing = s3.Unsigned(ctx)
	}
	if r.Listed != nil {
		files = r.Listed.Files
	} else if files, err = listInput(listing, r, p.Spec.Output); err != nil {
		return nil, err
	}
	if files, err = r.steps()[0].addInputs(listing, files, r.Headers, p.Spec.Output); err != nil {
		return nil, err
	}
	if err := p.spoolStreams(ctx, r, files); err != nil {
		return nil, err
	}
	return files, p.heads(ctx).refuseArchives(files, p.Spec.Reading)
}

func listInput(ctx context.Context, r Request, output string) ([]*model.File, error) {
	inputs, places := slices.Clone(r.Inputs), make([]listLine, len(r.Inputs))
	for _, list := range r.InputLists {
		if list == "-" && slices.Contains(r.Inputs, "-") {
			return nil, errors.New("stdin cannot be both the input and the list of inputs")
		}
		lines, err := readList(ctx, list)
		if err != nil {
			return nil, fmt.Errorf("--input-list: %w", err)
		}
		before := len(inputs)
		for i, line := range lines {
			if name := nameIn(line); name != "" {
				inputs, places = append(inputs, name), append(places, listLine{list, i + 1})
			}
		}
		if len(inputs) == before {
			return nil, fmt.Errorf("--input-list: %s names no input", list)
		}
	}
	files, err := inputfile.List(ctx, inputs, output)
	if bad, ok := errors.AsType[*inputfile.ListError](err); ok && places[bad.Index].line > 0 {
		err = fmt.Errorf("%s, line %d: %w", places[bad.Index].list, places[bad.Index].line, err)
	}
	return files, err
}

// readList reads a list as any input is read, or else as find -print0 writes it.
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
	reader, err := format.Open(func(int64) (io.ReadCloser, error) { return fromStart(saved), nil },
		&model.File{Path: path, Size: size}, &model.Piece{Length: size}, format.Options{MaxRecord: maxListLine})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var text strings.Builder
	for err == nil {
		var block []byte
		block, err = reader.Next()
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
